"""Where no sandbox can be made, nothing starts, and the cure is named."""

import os
import sys

import pytest
from support.machine import write
from support.talker import through

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]


@pytest.mark.parametrize(
    ("complaint", "cure"),
    [
        (None, "apt install bubblewrap"),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser"),
        ("setting up uid map: Permission denied", "bwrap-userns-restrict"),
        ("No permissions to create a new namespace", "user namespaces"),
    ],
)
def test_with_bubblewrap_missing_or_failing_nothing_starts(mcpctl, plain, complaint, cure):
    server, programs = plain("a", flags="--sandbox"), mcpctl.base / "bin"
    os.environ["PATH"] = str(programs)
    if complaint:
        write(programs / "bwrap", f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n").chmod(0o755)
    for command in ("check", "tools a", "call a echo", "lock", "doctor"):
        assert cure in mcpctl.spawn(*command.split(), code=1).text
    for command in (["run", "a"], ["serve"]):
        with through(*command) as talker:
            assert not [each for each in talker.tools() if "echo" in each]
        assert cure in talker.stderr
    assert not server.log.exists()
