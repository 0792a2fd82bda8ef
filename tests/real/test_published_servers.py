"""Real servers, installed and locked."""

import shutil
from pathlib import Path

import pytest
from support.indexes import Indexes
from support.locks import records_in
from support.talker import CAPABILITIES, through

pytestmark = pytest.mark.real


def test_playwright_is_installed_from_its_server_json_and_passes_check(mcpctl, samples):
    """The packages that `.ci/run` has installed are served to npx from loopback."""
    modules = next(
        up for up in Path(shutil.which("playwright-mcp")).resolve().parents if up.name == "node_modules"
    )
    indexes = Indexes()
    indexes.use()
    for name in ("@playwright/mcp", "playwright", "playwright-core"):
        indexes.mirror(modules / name)
    try:
        mcpctl("install", samples / "registry" / "microsoft__playwright-mcp.json", "--yes")
        [verdict] = mcpctl.spawn("check", "--json").json
        assert (verdict["name"], verdict["status"]) == ("playwright", "ok")
        assert any("@playwright" in path for path in indexes.requests)
        mcpctl.spawn("lock")
    finally:
        indexes.stop()
    record = records_in(mcpctl.project / ".mcp.local.lock")["playwright"]
    assert record["version"] == "0.0.79" and "browser_navigate" in record["tools"]
    assert mcpctl.spawn("check", "--json").json[0]["warnings"] == []


def test_tools_that_depend_on_what_the_client_can_do_are_locked_too(mcpctl):
    mcpctl("add", "all", "--", "mcp-server-everything", "stdio")
    for_a_plain_client = {tool["name"] for tool in mcpctl.spawn("tools", "all", "--json").json}
    mcpctl.spawn("lock")
    locked = set(records_in(mcpctl.project / ".mcp.local.lock")["all"]["tools"])
    assert locked > for_a_plain_client
    with through("run", "all", capabilities=CAPABILITIES) as client:
        assert {tool["name"] for tool in client.ask("tools/list")["tools"]} == locked
    assert mcpctl.spawn("check", "--json").json[0]["warnings"] == []
