import os

import pytest


@pytest.fixture
def drop_ins(mcpctl):
    return mcpctl.user_file.with_name("conf.d")


@pytest.fixture
def system(mcpctl):
    """The system's config file, in a folder of the test's own."""
    os.environ["MCPCTL_SYSTEM_CONFIG"] = str(file := mcpctl.base / "etc" / "config.toml")
    return file
