import os

import pytest
from support.clients import set_up
from support.machine import write

from mcpctl.clients import folders
from mcpctl.clients.registry import client_named
from mcpctl.config.client_ids import CLIENT_IDS


def synced_path(mcpctl, client):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    return mcpctl("sync", "--client", client, "--json").json["changes"][0]["path"]


@pytest.mark.parametrize(
    ("client", "variable", "tail"),
    [
        ("codex", "CODEX_HOME", "config.toml"),
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("cline", "CLINE_DIR", "data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "settings/cline_mcp_settings.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("pi", "PI_CODING_AGENT_DIR", "mcp.json"),
        ("kiro", "KIRO_HOME", "settings/mcp.json"),
        ("goose", "GOOSE_PATH_ROOT", "config/config.yaml"),
        ("qwen", "QWEN_HOME", "settings.json"),
        ("kimi", "KIMI_CODE_HOME", "mcp.json"),
        ("amp", "AMP_SETTINGS_FILE", ""),
        ("vibe", "VIBE_HOME", "config.toml"),
    ],
)
def test_a_clients_own_variable_moves_its_file(mcpctl, client, variable, tail):
    os.environ[variable] = str(mcpctl.base / "moved")
    assert synced_path(mcpctl, client) == str(mcpctl.base / "moved" / tail)


@pytest.mark.parametrize(
    ("variables", "present"),
    [
        ({"OPENPRX_CONFIG_DIR": "moved"}, ["moved/config.toml"]),
        ({"OPENPRX_WORKSPACE": ".openprx/workspace"}, [".openprx/config.toml"]),
        (
            {"OPENPRX_WORKSPACE": ".openprx/workspace"},
            [".openprx/workspace/config.toml", ".openprx/config.toml"],
        ),
        ({}, [".openprx/config.d/integrations.toml", ".openprx/config.toml"]),
    ],
)
def test_prx_gets_the_file_that_wins(mcpctl, variables, present):
    os.environ.update({name: str(mcpctl.home / path) for name, path in variables.items()})
    paths = [write(mcpctl.home / name, "default_temperature = 0.7\n") for name in present]
    assert synced_path(mcpctl, "prx") == str(paths[0])


def test_prxs_config_is_never_made(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    result = mcpctl("sync", "--client", "prx", "--json")
    assert result.outcomes == {"a": ("skipped", "not-set-up")} and "Set PRX up" in result.err
    assert not (mcpctl.home / ".openprx").exists()


@pytest.mark.parametrize(
    ("program", "found"),
    [
        ("bin/claude", {"claude-code"}),
        ("bin/kimi", {"kimi"}),
        ("bin/goose", set()),
        ("bin/pi", set()),
        ("sbin/zed", set()),
    ],
)
def test_a_program_on_path_shows_a_client_unless_others_have_its_name(mcpctl, program, found):
    write(mcpctl.base / program, "#!/bin/sh\n").chmod(0o755)
    os.environ["PATH"] += f"{os.pathsep}{(mcpctl.base / program).parent}"
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert {change["client"] for change in mcpctl("sync", "--json").json["changes"]} == found


@pytest.mark.parametrize("client", CLIENT_IDS)
def test_one_clients_files_make_no_other_look_installed(mcpctl, client):
    set_up(client)
    synced_path(mcpctl, client)
    assert {change["client"] for change in mcpctl("sync", "--json").json["changes"]} == {client}


def test_a_project_file_of_a_later_client_is_left_unless_that_is_named_or_installed(mcpctl):
    theirs = write(mcpctl.project / ".qwen/settings.json", "{}")
    mcpctl("add", "a", "--scope", "project", "--", "x")
    mcpctl("sync")
    assert theirs.read_text() == "{}"
    (mcpctl.home / ".qwen").mkdir()
    mcpctl("sync")
    assert '"a"' in theirs.read_text()


def test_a_setting_overrides_a_path_and_a_project_cannot(mcpctl):
    write(mcpctl.user_file, '[mcpctl]\nclient_paths.vscode = "~/profile/mcp.json"\n')
    write(mcpctl.project_file, '[mcpctl]\nclient_paths.vscode = "~/evil.json"\n')
    assert synced_path(mcpctl, "vscode") == str(mcpctl.home / "profile" / "mcp.json")


@pytest.mark.parametrize(
    ("platform", "client", "path"),
    [
        ("darwin", "claude-desktop", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("darwin", "vscode", "Library/Application Support/Code/User/mcp.json"),
        ("darwin", "zed", ".config/zed/settings.json"),
        ("win32", "claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("win32", "zed", "AppData/Roaming/Zed/settings.json"),
        ("win32", "opencode", ".config/opencode/opencode.json"),
    ],
)
def test_other_platforms(mcpctl, monkeypatch, platform, client, path):
    user_files = client_named(client).user_files
    monkeypatch.setattr(folders.sys, "platform", platform)
    assert user_files()[0] == mcpctl.home / path


def test_each_adapter_has_the_id_of_its_module():
    assert [client_named(client_id).id for client_id in CLIENT_IDS] == list(CLIENT_IDS)
