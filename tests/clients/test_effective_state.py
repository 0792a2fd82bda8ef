"""What an import brings along from outside a server's entry."""

import json

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write

TOY = {"command": "toy"}
OPENCODE = {"mcp": {"toy": {"type": "local", "command": ["toy"]}}}
ZED = {"context_servers": {"toy": TOY}}
USUAL = {"mcpServers": {"toy": TOY}}
WIPE = {"disabled_tools": ["wipe"]}


def zed(in_use, **profile):
    profiles = {"safe": profile | {"context_servers": {"toy": {"tools": {"look": True, "wipe": False}}}}}
    return ZED | {"agent": {"default_profile": in_use, "profiles": profiles}}


def claude_denies(folder, *rules, file="settings.json", action="deny"):
    write(folder / ".claude" / file, {"permissions": {action: list(rules)}})


@pytest.mark.parametrize(
    ("client", "content", "keys", "told"),
    [
        ("opencode", OPENCODE | {"permission": {"toy_wipe": "deny", "bash": "deny"}}, WIPE, "now holds"),
        ("opencode", OPENCODE | {"tools": {"toy_wipe": False}}, WIPE, "now holds"),
        (
            "opencode",
            OPENCODE | {"permission": {"*": "deny", "toy_look": "allow"}},
            {"enabled_tools": ["look"]},
            "now holds",
        ),
        ("opencode", OPENCODE | {"permission": {"toy_wipe": "deny", "toy_*": "allow"}}, {}, ""),
        ("opencode", OPENCODE | {"permission": {"*": "ask", "toys_*": "deny"}}, {}, ""),
        ("opencode", OPENCODE | {"permission": {"toy_wipe": "ask"}}, {}, "toy_wipe in permission"),
        ("opencode", OPENCODE | {"permission": {"toy_del*": "deny"}}, {"clients": ["opencode"]}, "toy_del*"),
        ("opencode", OPENCODE | {"tools": {"toy*": False}}, {"clients": ["opencode"]}, "--unset clients"),
        (
            "opencode",
            OPENCODE | {"tools": {"toy_wipe": False}, "agent": {"admin": {"tools": {"toy_wipe": True}}}},
            {"clients": ["opencode"]},
            "the agent admin",
        ),
        ("opencode", OPENCODE | {"agent": {"plan": {"permission": {"toy_*": "deny"}}}}, {}, "the agent plan"),
        ("opencode", OPENCODE | {"mode": {"build": {"tools": {"toy_wipe": False}}}}, WIPE, "now holds"),
        ("zed", ZED | {"agent": {"default_profile": "minimal"}}, {}, "the profile minimal"),
        (
            "zed",
            ZED | {"agent": {"tool_permissions": {"default": "deny"}}},
            {"clients": ["zed"]},
            "tool_permissions",
        ),
        ("kilo", OPENCODE | {"permission": {"toy_wipe": {"*": "deny"}}}, WIPE, "now holds"),
        ("zed", zed("safe"), WIPE | {"enabled_tools": ["look"]}, "the profile safe"),
        ("zed", zed("safe", enable_all_context_servers=True), WIPE, "the profile safe"),
        ("zed", zed("write"), {}, "(the profile safe) that is not carried"),
        (
            "zed",
            ZED | {"agent": {"tool_permissions": {"tools": {"mcp:toy:wipe": {"default": "deny"}}}}},
            WIPE,
            "now holds",
        ),
        ("qwen", USUAL | {"permissions": {"deny": ["mcp__toy__wipe"]}}, WIPE, "now holds"),
        ("gemini", USUAL | {"tools": {"exclude": ["mcp_toy_wipe"]}}, WIPE, "now holds"),
        ("amp", {"amp.mcpServers": {"toy": TOY}, "amp.tools.disable": ["mcp__toy__wipe"]}, WIPE, "now holds"),
        (
            "vibe",
            'disabled_tools = ["toy_wipe"]\n[[mcp_servers]]\n'
            'name = "toy"\ntransport = "stdio"\ncommand = "toy"\n',
            WIPE,
            "now holds",
        ),
    ],
    ids=range(22),
)
def test_a_rule_is_carried_or_named(mcpctl, client, content, keys, told):
    write(user_file(client), content)
    said = mcpctl("import", "--client", client).err
    assert servers_in(mcpctl.user_file) == {"toy": TOY | keys}
    assert told in said if told else "settings" not in said
    mcpctl("sync", "--client", f"{client},codex")
    assert ("toy" in entries("codex")) == ("clients" not in keys)
    settled = mcpctl.files()
    assert mcpctl("import", "--client", client).err == ""
    assert mcpctl.files() == settled


def test_a_denied_tool_is_offered_to_no_other_client(mcpctl, plain):
    command, *args = plain("probe").command
    write(user_file("claude-code"), {"mcpServers": {"my.toy": {"command": command, "args": args}}})
    write(user_file("cursor"), {"mcpServers": {"my.toy": {"command": command, "args": args}}})
    claude_denies(mcpctl.home, "mcp__my_toy__report", "Bash(rm *)")
    mcpctl("import", "--all", "--scope", "user")
    mcpctl("sync", "--client", "codex")
    assert entries("codex")["my-toy"]["disabled_tools"] == ["report"]
    assert "withheld" in mcpctl("call", "my-toy", "report", code=4).err


@pytest.mark.parametrize(
    "settings", [{"permissions": {"deny": ["mcp__toy"]}}, {"deniedMcpServers": [{"serverName": "toy"}]}]
)
def test_a_denied_server_stays_in_its_client_until_the_printed_command_is_run(mcpctl, settings):
    write(user_file("claude-code"), USUAL)
    write(mcpctl.home / ".claude/settings.json", settings)
    said = mcpctl("import", "--all").err
    assert servers_in(mcpctl.user_file) == {"toy": TOY | {"clients": ["claude-code"]}}
    mcpctl(*said.partition("For all clients: mcpctl ")[2].splitlines()[0].split())
    assert servers_in(mcpctl.user_file) == {"toy": TOY}


def test_a_second_name_lifts_no_denial(mcpctl):
    write(user_file("codex"), '[mcp_servers.toy]\ncommand = "other"\n')
    write(user_file("claude-code"), USUAL)
    claude_denies(mcpctl.home, "mcp__toy__w*")
    assert "only under its former name" in mcpctl("import", "--all", "--on-conflict", "both").err
    assert servers_in(mcpctl.user_file)["toy-claude-code"]["enabled"] is False


def test_a_switch_that_codex_does_not_read_yet_is_waiting(mcpctl):
    mcpctl("add", "toy", "-s", "user", "--", "true")
    mcpctl("disable", "toy", "-s", "local")
    mcpctl("sync", "--client", "codex")
    assert "has not trusted this folder" in mcpctl("doctor", code=None).text


def test_a_limit_reaches_no_other_project_and_no_teammate(mcpctl):
    write(user_file("claude-code"), {"mcpServers": {"mine": TOY, "off": {"command": "off"}}})
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"team": {"command": "team"}}})
    claude_denies(mcpctl.home, "mcp__mine__a", "mcp__team__a")
    claude_denies(mcpctl.project, "mcp__mine__b", "mcp__team__b", "mcp__off")
    claude_denies(mcpctl.project, "mcp__mine__c", file="settings.local.json")
    before = mcpctl.files()
    mcpctl("import", "--all", "--scope", "user")
    assert not mcpctl.local_file.exists()
    mcpctl("undo")
    mcpctl("import", "--all")
    assert servers_in(mcpctl.user_file)["mine"]["disabled_tools"] == ["a"]
    assert servers_in(mcpctl.project_file)["team"]["disabled_tools"] == ["b"]
    local = servers_in(mcpctl.local_file)
    assert {name: sorted(each.get("disabled_tools", each.items())) for name, each in local.items()} == {
        "mine": ["a", "b", "c"],
        "team": ["a", "b"],
        "off": [("enabled", False)],
    }
    assert {each["name"] for each in mcpctl("trust", "--dry-run", "--json").json} == {"team"}
    mcpctl("undo")
    assert mcpctl.files() == before


def test_a_server_that_is_off_in_this_project_stays_off_here(mcpctl):
    section = {"disabledMcpServers": ["toy"], "disabledMcpjsonServers": ["team"]}
    write(user_file("claude-code"), USUAL | {"projects": {str(mcpctl.project): section}})
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"team": {"command": "team"}}})
    mcpctl("import", "--all")
    assert servers_in(mcpctl.user_file) == {"toy": TOY}
    assert servers_in(mcpctl.local_file) == {name: {"enabled": False} for name in ("toy", "team")}


def test_a_rule_that_an_earlier_import_missed_is_brought_by_the_next(mcpctl):
    write(user_file("claude-code"), USUAL)
    mcpctl("import", "--all")
    claude_denies(mcpctl.home, "mcp__toy__wipe")
    mcpctl("import", "--all")
    assert servers_in(mcpctl.user_file) == {"toy": TOY | WIPE}


def test_a_snippet_has_its_own_rules_and_none_of_this_machine(mcpctl):
    claude_denies(mcpctl.home, "mcp__toy__look")
    mcpctl("import", "-", "--client", "claude-code", stdin=json.dumps(USUAL))
    mcpctl("import", "-", "-s", "user", stdin=json.dumps(OPENCODE | {"tools": {"toy_wipe": False}}))
    assert [servers_in(file)["toy"] for file in (mcpctl.local_file, mcpctl.user_file)] == [TOY, TOY | WIPE]


def test_settings_that_cannot_be_read_are_named(mcpctl):
    write(user_file("claude-code"), USUAL)
    write(mcpctl.home / ".claude/settings.json", '{"permissions": {"deny": ["mcp__toy__wipe"')
    assert "no rule of this file is carried over" in mcpctl("import", "--all").err


@pytest.mark.parametrize("is_tracked", [False, True])
@pytest.mark.parametrize(
    ("client", "users", "file", "partial"),
    [
        ("opencode", OPENCODE, "opencode.json", {"mcp": {"toy": {"enabled": False}}}),
        (
            "codex",
            '[mcp_servers.toy]\ncommand = "toy"\n',
            ".codex/config.toml",
            "[mcp_servers.toy]\nenabled = false\n",
        ),
    ],
)
def test_a_partial_entry_becomes_a_patch(repository, client, users, file, partial, is_tracked):
    write(user_file(client), users)
    file = write(repository.project / file, partial)
    if is_tracked:
        repository.git("add", str(file))
    assert "skipped" not in repository("import", "--all").text
    assert servers_in(repository.project_file) == {"toy": {"enabled": False}}
    repository("trust", "--yes")
    repository("sync", "--client", client)
    assert entries(client, file)["toy"]["enabled"] is False
    settled = repository.files()
    repository("import", "--all")
    repository("sync", "--client", client)
    assert repository.files() == settled


def test_a_repositorys_partial_entry_changes_nothing_that_runs_before_trust(mcpctl):
    write(user_file("codex"), '[mcp_servers.toy]\ncommand = "toy"\n')
    write(
        mcpctl.project / ".codex/config.toml",
        '[mcp_servers.toy.env]\nA = "1"\n[mcp_servers.other]\nenabled = false\n',
    )
    assert "no patch of a lower scope's server" in mcpctl("import", "--all").err
    assert servers_in(mcpctl.project_file) == {"toy": {"env": {"A": "1"}}}
    assert "trust" in mcpctl("tools", "toy", code=4).err
