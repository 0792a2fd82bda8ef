import json
import os
import re
import shlex
import subprocess
import threading

import pytest
from keyring.backends.Windows import WinVaultKeyring
from support.clients import entries, user_file
from support.machine import CHECKOUT, finish, servers_in, write
from support.servers import wait_for

pytestmark = pytest.mark.windows

SAVED_BY_NOTEPAD = "\ufeff# Café\r\n[mcp_servers.old]\r\ncommand = 'C:\\Outils\\é.exe' # mine\r\n".encode()


def test_the_readmes_story(mcpctl, batch_file):
    """Typed into cmd.exe, with the installed mcpctl.exe. Only uvx is a stand-in."""
    uvx = batch_file("uvx")
    everything = ["-y", "@modelcontextprotocol/server-everything"]
    mine = {"command": "cmd", "args": ["/c", "npx", *everything]}
    write(mcpctl.home / ".claude.json", {"mcpServers": {"mine": mine}})
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"team": {"command": "uvx"}}})
    [story] = re.findall(r"(?ms)^```sh\n(.*?)^```", (CHECKOUT / "README.md").read_text(encoding="utf-8"))

    for line in story.splitlines():
        result = mcpctl.execute(["cmd", "/c", *shlex.split(line, comments=True)]).expect(0)

    # Claude Code has not trusted the folder, so the project's two servers wait.
    assert [result.out.count(f"claude-code\t{word}") for word in ("in-sync", "waiting")] == [2, 2]
    assert "Europe/Oslo" in [start["env"].get("TZ") for start in uvx.events("start")]
    assert servers_in(mcpctl.user_file)["mine"] == {"command": "npx", "args": everything}
    assert entries("claude-code")["mine"] == mine
    assert entries("claude-code", mcpctl.project / ".mcp.json")["files"]["command"] == "mcpctl"


def test_the_usual_folder(mcpctl):
    del os.environ["MCPCTL_HOME"]
    os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = os.environ["LOCALAPPDATA"]  # Or Windows names the real one.
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert "a" in servers_in(mcpctl.home / "AppData/Local/mcpctl/config.toml")


def test_parallel_adds_lose_nothing(mcpctl):
    names = [f"server{number}" for number in range(8)]
    processes = [mcpctl.start("add", name, "--", "x", errors="replace") for name in names]
    for process in processes:
        finish(process).expect(0)
    assert sorted(servers_in(mcpctl.local_file)) == names
    assert len(mcpctl("history", "--json").json) == len(names)


def test_a_bom_and_crlf_are_kept_and_undo_gives_back_every_byte(mcpctl):
    write(mcpctl.user_file, SAVED_BY_NOTEPAD)
    theirs = write(user_file("vscode"), '\ufeff{\r\n  // Café\r\n  "servers": {}\r\n}\r\n')
    before = mcpctl.files()

    mcpctl.spawn("add", "new", "--scope", "user", "--", mcpctl.base / "sérver.exe", "a b\\")
    mcpctl.spawn("sync", "--client", "vscode")

    assert mcpctl.user_file.read_bytes().startswith(SAVED_BY_NOTEPAD)
    for content in (mcpctl.user_file.read_bytes(), theirs.read_bytes()):
        assert content.startswith(b"\xef\xbb\xbf") and content.count(b"\n") == content.count(b"\r\n")
    assert entries("vscode")["new"]["command"] == str(mcpctl.base / "sérver.exe")
    assert mcpctl.spawn("get", "new", "--json").json["config"]["args"] == ["a b\\"]
    mcpctl.spawn("undo")
    mcpctl.spawn("undo")
    assert mcpctl.files() == before


def test_a_file_that_another_program_has_open_is_waited_for(mcpctl):
    mcpctl("add", "a", "--", "x")
    with mcpctl.local_file.open() as held:

        def release():
            wait_for(lambda: any(mcpctl.project.glob(".mcp.local.toml*.mcpctl-tmp")))
            held.close()

        threading.Thread(target=release, daemon=True).start()
        mcpctl("add", "b", "--", "y")
    assert list(servers_in(mcpctl.local_file)) == ["a", "b"]


def test_a_file_that_stays_open_is_an_error_that_loses_nothing(mcpctl):
    mcpctl("add", "a", "--", "x")
    before = mcpctl.files()
    with mcpctl.local_file.open():
        assert ".mcp.local.toml" in mcpctl("add", "b", "--", "y", code=1).err
    assert mcpctl.files() == before and not any(mcpctl.project.glob("*.mcpctl-tmp"))


def test_nul_is_no_terminal(mcpctl):
    nul = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    assert subprocess.call(["mcpctl", "get", "absent"], **nul) == 3


def test_set_keeps_the_backslashes_of_a_path(mcpctl):
    mcpctl("add", "a", "--", "x")
    mcpctl("set", "a", r'args=C:\data "C:\my files"')
    assert servers_in(mcpctl.local_file)["a"]["args"] == [r"C:\data", r"C:\my files"]


def test_a_hint_can_be_pasted_into_cmd(mcpctl):
    write(mcpctl.user_file, '[mcp_servers."a b&c"]\ncommand = "x"\nenabled = false\n')
    hint = mcpctl.execute(["cmd", "/c", "mcpctl", "tools", "a b&c"]).expect(1).err.partition("on: ")[2]
    assert hint.strip() == 'mcpctl enable "a b&c"'
    subprocess.run(hint.strip(), shell=True, input=b"", capture_output=True, check=True)
    assert mcpctl("get", "a b&c", "--json").json["enabled"]


def test_the_credential_store_holds_the_key(mcpctl, batch_file):
    del os.environ["PYTHON_KEYRING_BACKEND"]
    server = batch_file("tool")
    mcpctl.spawn("secret", "set", "k", stdin="pässword\r\n")
    mcpctl("add", "a", "-e", "TOKEN=${secret:k}", "--", "tool")
    mcpctl.spawn("check")
    assert server.events("start")[0]["env"]["TOKEN"] == "pässword"

    stored = json.loads((mcpctl.state / "credentials.json").read_text())
    assert stored["protection"] == "keyring" and "ssword" not in json.dumps(stored)
    WinVaultKeyring().delete_password("mcpctl", f"credentials-{stored['key_id']}")
    assert "keyring" in mcpctl.spawn("check", code=1).text


def test_what_cmd_leaves_in_a_word_is_pointed_out(mcpctl):
    def typed(line):
        return subprocess.run(line, shell=True, input=b"", capture_output=True, check=True).stderr.decode()

    assert "use double ones" in typed("mcpctl add a -e 'K=v' -- x")
    assert "use double ones" not in typed('mcpctl add b -e "K=it\'s" -- x')
    assert "ends with a space" in mcpctl("secret", "set", "k", stdin="abc \r\n").err


def test_variables_may_be_written_as_on_windows(mcpctl):
    write(mcpctl.user_file, "[mcpctl]\nclient_paths.claude-desktop = '%APPDATA%\\there.json'\n")
    mcpctl("add", "a", "--scope", "user", "-e", "DATA=%APPDATA%", "-e", "WORD=%AB%x", "--", "x")
    assert servers_in(mcpctl.user_file)["a"]["env"] == {"DATA": "${APPDATA}", "WORD": "%AB%x"}
    assert "cannot pass on" not in mcpctl("sync", "--client", "claude-desktop").err
    assert "a" in entries("claude-desktop", mcpctl.home / "AppData/Roaming/there.json")


def test_a_server_with_a_sandbox_does_not_start(mcpctl, batch_file):
    uvx = batch_file("uvx")
    mcpctl("add", "a", "--sandbox", "--", "uvx", "package")
    for command in ("check", "doctor"):
        assert "no sandbox for this system" in mcpctl.spawn(command, code=1).text
    assert not uvx.events("start")
