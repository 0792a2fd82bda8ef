import os

import pytest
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
        ("prx", "OPENPRX_CONFIG_DIR", "config.toml"),
    ],
)
def test_a_clients_own_variable_moves_its_file(mcpctl, client, variable, tail):
    os.environ[variable] = str(mcpctl.base / "moved")
    assert synced_path(mcpctl, client) == str(mcpctl.base / "moved" / tail)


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
