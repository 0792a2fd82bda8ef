"""Where the files are on macOS. Only the platform's name is changed, which is all that decides it."""

import os
import sys

import pytest
from support.clients import entries
from support.machine import servers_in, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX paths and links")

# The standard library must see the true platform while it is loaded.
AS_ON_MACOS = """
import asyncio, sys, sysconfig, urllib.request, uuid, psutil
sysconfig.get_config_vars()
sys.platform = "darwin"
from mcpctl.__main__ import main
main()
"""


@pytest.fixture
def mac(mcpctl):
    def run(*args, stdin=b"", code=0):
        return mcpctl.execute([sys.executable, "-c", AS_ON_MACOS, *args], stdin=stdin).expect(code)

    del os.environ["MCPCTL_HOME"]
    run.library = mcpctl.home / "Library/Application Support/mcpctl"
    run.dotfiles = mcpctl.home / ".config/mcpctl"
    return run


@pytest.fixture
def earlier(mcpctl, mac):
    """An installation with everything in one folder, as 0.1.0 has it."""
    os.environ["MCPCTL_HOME"] = str(mac.library)
    mcpctl("secret", "set", "k", stdin="stored")
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "codex")
    del os.environ["MCPCTL_HOME"]


def test_a_new_installation_has_its_config_among_the_dotfiles_and_nothing_else(mac):
    mac("add", "a", "--scope", "user", "--", "x")
    mac("secret", "set", "k", stdin="stored")
    assert list(servers_in(mac.dotfiles / "config.toml")) == ["a"]
    assert [path.name for path in mac.dotfiles.iterdir() if "config.toml" not in path.name] == []
    assert "stored" in (mac.library / "credentials.json").read_text()


def assert_all_still_works(mac):
    assert mac("secret", "list", "--json").json[0]["name"] == "k"
    assert mac("set", "a", "command=y").err == ""
    mac("sync", "--client", "codex")
    assert entries("codex")["a"]["command"] == "y"
    mac("remove", "a", "--scope", "user")
    mac("sync", "--client", "codex")
    assert "a" not in entries("codex")


@pytest.mark.slow
def test_an_earlier_installation_goes_on_where_it_is(mac, earlier):
    mac.dotfiles.mkdir(parents=True)
    assert_all_still_works(mac)
    assert not any(mac.dotfiles.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("leaves_a_link", [False, True])
def test_its_config_can_be_moved_to_the_dotfiles(mac, earlier, leaves_a_link):
    mac.dotfiles.mkdir(parents=True)
    moved = (mac.library / "config.toml").rename(mac.dotfiles / "config.toml")
    if leaves_a_link:
        (mac.library / "config.toml").symlink_to(moved)
    assert_all_still_works(mac)


@pytest.mark.slow
def test_of_two_configs_the_dotfile_wins_and_the_warning_leads_to_one(mcpctl, mac, earlier):
    write(mac.dotfiles / "config.toml", '[mcp_servers.b]\ncommand = "z"\n')
    listed = mac("list", "--json")
    assert [each["name"] for each in listed.json] == ["b"]
    assert f"mcpctl add-toml '{mac.library}/config.toml' --scope user" in listed.err
    mac("add-toml", mac.library / "config.toml", "--scope", "user")
    (mac.library / "config.toml").unlink()
    assert_all_still_works(mac)


def test_the_xdg_variable_still_decides(mcpctl, mac):
    os.environ["XDG_CONFIG_HOME"] = str(mcpctl.base / "xdg")
    mac("add", "a", "--scope", "user", "--", "x")
    assert (mcpctl.base / "xdg/mcpctl/config.toml").exists() and not mac.dotfiles.exists()
