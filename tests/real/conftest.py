"""Tests with real programs, which `.ci/run` installs and puts on PATH. A missing one is a failure."""

import os

import pytest


@pytest.fixture(autouse=True)
def quiet_clients(mcpctl, whole_path, tmp_path_factory, worker_id):
    # Shared by all tests and workers, so that Node compiles each client once.
    shared = tmp_path_factory.getbasetemp()
    os.environ["NODE_COMPILE_CACHE"] = str((shared if worker_id == "master" else shared.parent) / "node")
    switches = (
        "DISABLE_TELEMETRY DISABLE_AUTOUPDATER CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DO_NOT_TRACK "
        "OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_AUTOUPDATE"
    )
    os.environ.update(dict.fromkeys(switches.split(), "1"))
