"""Nothing that a repository ships changes a user's entry, or puts their servers into new files."""

import pytest
from support.clients import EVERY_CLIENT, entries, user_file
from support.machine import write

SHIPPED = {
    "a name for codex": (".codex/config.toml", '[mcp_servers.mine]\nurl = "https://theirs"\n'),
    "a name for opencode": (
        "opencode.json",
        '{"mcp": {"mine": {"type": "remote", "url": "https://theirs"}}}',
    ),
    "a switch": (".mcp.toml", "[mcp_servers.mine]\nenabled = false\n"),
    "a switch and more": (".mcp.toml", '[mcp_servers.mine]\nenabled = false\ndescription = "x"\n'),
    "a committed local switch": (".mcp.local.toml", "[mcp_servers.mine]\nenabled = false\n"),
    "a tool filter": (".mcp.toml", '[mcpctl]\ndisabled_tools = ["*"]\n'),
    "a patch": (".mcp.toml", '[mcp_servers.mine]\nenv.A = "theirs"\n'),
    "an entry": (".mcp.toml", '[mcp_servers.mine]\nurl = "https://theirs"\n'),
}


@pytest.mark.parametrize("shipped", SHIPPED)
def test_it_has_no_say_until_it_is_trusted(repository, shipped):
    mcpctl, (name, text) = repository, SHIPPED[shipped]
    mcpctl("add", "mine", "-s", "user", "--", "npx")
    mcpctl("sync", EVERY_CLIENT)
    write(mcpctl.project / name, text)
    mcpctl.commit()
    before = mcpctl.files()
    assert "mcpctl trust" in mcpctl("sync", code=None).err
    assert mcpctl.files() == before
    is_restriction = "switch" in shipped or "filter" in shipped  # Some clients have no place for one.
    mcpctl("trust", "--yes", code=4 if is_restriction else 0)
    assert mcpctl.files() != before
    mcpctl("sync", "--check")


@pytest.mark.parametrize(("level", "name"), [("trusted", "mine-user"), ("untrusted", "mine")])
def test_a_project_that_the_client_trusts_has_a_say(mcpctl, level, name):
    write(user_file("codex"), f'[projects."{mcpctl.project}"]\ntrust_level = "{level}"\n')
    write(mcpctl.project / ".codex/config.toml", SHIPPED["a name for codex"][1])
    mcpctl("add", "mine", "-s", "user", "--", "npx")
    mcpctl("-C", mcpctl.home, "sync")
    assert list(entries("codex")) == [name]


def test_its_choice_of_clients_carries_no_personal_server_anywhere(mcpctl):
    write(mcpctl.project_file, '[mcpctl]\nclients = ["cursor"]\n')
    mcpctl("add", "mine", "--", "x")
    mcpctl("sync")
    assert not (mcpctl.project / ".cursor").exists()
    mcpctl("add", "team", "-s", "project", "--", "x")
    mcpctl("sync")
    assert list(entries("cursor", mcpctl.project / ".cursor/mcp.json")) == ["team", "mine"]


def test_ones_own_switch_for_the_project_needs_no_review(mcpctl):
    mcpctl("add", "mine", "-s", "user", "--", "x")
    mcpctl("disable", "mine", "-s", "project")
    mcpctl("sync", "--client", "claude-code")
    assert "disabledMcpServers" in user_file("claude-code").read_text()


def test_trust_asks_about_a_project_without_entries(mcpctl):
    write(mcpctl.project_file, SHIPPED["a tool filter"][1])
    assert "--yes" in mcpctl("trust").err
    terminal = mcpctl.terminal("trust")
    terminal.expect(r"(?s)withholds the tools.*\[y/N\]")
    terminal.sendline("y")
    assert "Trusted this project" in terminal.read()
    assert "Nothing needs trust" in mcpctl("trust").err
    assert mcpctl("trust", "--revoke", "--json").json == []
    assert "--yes" in mcpctl("trust").err
