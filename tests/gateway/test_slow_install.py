"""A runner that is still installing its package is not stopped, and holds up no other server."""

import os
import shlex

import pytest
from support.machine import finish, write
from support.servers import Plain, wait_for
from support.talker import through


@pytest.mark.slow
def test_an_installation_outlasts_the_usual_timeout(mcpctl):
    del os.environ["MCP_TIMEOUT"]
    slow = Plain(mcpctl.base / "slow.log", "late")
    write(mcpctl.base / "bin/npx", f"#!/bin/sh\nexec {shlex.join(slow.command)}\n").chmod(0o755)
    os.environ["PATH"] = f"{mcpctl.base}/bin:{os.environ['PATH']}"
    mcpctl("add", "slow", "--", "npx", "-y", "slow")
    check = mcpctl.start("check")
    wait_for(lambda: slow.events("start"))
    with through("serve") as client:
        assert client.tools() == ["mcpctl"]  # This answer comes when the usual timeout is over.
        assert '"starting"' in client.text("mcpctl", action="status")
        write(mcpctl.base / "slow.log.go", "")
        client.hear("notifications/tools/list_changed")
        assert "slow__echo" in client.tools()
    finish(check).expect(0)
    assert len(slow.events("start")) == 2
