"""A secret is in one file, and not in a client's, a backup, the history or git."""

import importlib.resources
import json
import os
import re
import shutil

import pytest
from support.clients import EVERY_CLIENT, entries, set_up, user_file
from support.machine import SUPPORT, servers_in, write

from mcpctl.formats.values import digest_of_bytes

TOKEN = "ghp_aaaaBBBBccccDDDDeeeeFFFF000011112222"
ENTRY = {"command": "true", "env": {"GITHUB_TOKEN": TOKEN}}


def holders(mcpctl, value=TOKEN):
    return sorted(
        path.name for path, content in mcpctl.snapshot().items() if value.encode() in (content or b"")
    )


def test_a_typed_one_stays_in_the_private_file_alone(mcpctl):
    set_up("prx")
    mcpctl("add", "a", "-s", "user", "-e", f"GITHUB_TOKEN={TOKEN}", "--", "x")
    mcpctl("sync", EVERY_CLIENT)
    assert holders(mcpctl) == ["config.toml"]
    first = mcpctl.user_file.read_bytes()
    mcpctl("remove", "a", "-s", "user")
    assert holders(mcpctl) == ["config.toml.bak"]
    assert TOKEN not in mcpctl("history", 3).text and TOKEN in mcpctl("history", 3, "--show-secrets").out
    mcpctl("undo")
    assert mcpctl.user_file.read_bytes() == first


def test_moving_in_leaves_it_in_the_store_and_undo_gives_the_first_bytes_back(mcpctl):
    write(user_file("cursor"), {"mcpServers": {"a": ENTRY}})
    write(user_file("codex"), f"# Mine.\n[mcp_servers.a]\ncommand = \"true\"\nenv.GITHUB_TOKEN = '{TOKEN}'\n")
    own_backup = write(user_file("cursor").with_suffix(".json.bak"), "not by mcpctl")
    first = {client: user_file(client).read_bytes() for client in ("cursor", "codex")}
    mcpctl("import", "--all")
    mcpctl("sync")
    assert holders(mcpctl) == ["credentials.json"] and own_backup.read_text() == "not by mcpctl"
    backup = user_file("codex").with_suffix(".toml.bak")
    assert backup.read_bytes() == first["codex"].replace(TOKEN.encode(), b"${secret:a.GITHUB_TOKEN}")
    mcpctl("undo")
    assert {client: user_file(client).read_bytes() for client in first} == first
    assert not user_file("codex").with_suffix(".toml.mcpctl.bak").exists()  # The cleaned one is still ours.


@pytest.mark.parametrize("value", [TOKEN, "ordinary words"])
def test_storing_one_later_takes_it_out_of_all_other_files(mcpctl, value):
    for scope in ("user", "local"):
        mcpctl("add", "a", "-s", scope, "-e", f"V={value}", "--", "x")
    mcpctl("sync", "--client", "cursor")
    for scope in ("user", "local"):
        mcpctl("set", "a", "env.V=${secret:k}", "-s", scope)
    assert "config.toml.bak" in holders(mcpctl, value)
    mcpctl("secret", "set", "k", stdin=value)
    assert holders(mcpctl, value) == ["credentials.json"]
    assert servers_in(mcpctl.user_file.with_suffix(".toml.bak"))["a"]["env"] == {"V": "${secret:k}"}
    mcpctl("undo", 4)
    assert servers_in(mcpctl.user_file)["a"]["env"] == {"V": value}


@pytest.mark.parametrize("exposure", ["readable", "tracked", "untracked in a repository"])
@pytest.mark.parametrize("command", ["add", "set", "add-toml", "move", "edit"])
def test_it_is_stored_where_others_would_see_the_file(mcpctl, exposure, command):
    write(mcpctl.user_file, '# Mine.\n[mcp_servers.b]\ncommand = "x"\n').chmod(
        0o640 if exposure == "readable" else 0o600
    )
    if exposure != "readable":
        mcpctl.git("-C", mcpctl.state, "init", "-q")
    if exposure == "tracked":
        mcpctl.git("-C", mcpctl.state, "add", "config.toml")
    typed = f'# Why.\n[mcp_servers.a]\ncommand = "x"\nenv.API_KEY = "{TOKEN}"  # Rotate it.\n'
    os.environ["EDITOR"] = f"sh -c 'cat {write(mcpctl.base / 'typed', typed)} >> $0'"
    if command == "move":
        mcpctl("add", "a", "-e", f"API_KEY={TOKEN}", "--", "x")
    words, name = {
        "add": (["a", "-s", "user", "-e", f"API_KEY={TOKEN}", "--", "x"], "a"),
        "set": (["b", f"env.API_KEY={TOKEN}"], "b"),
        "add-toml": (["-", "-s", "user"], "a"),
        "move": (["a", "user"], "a"),
        "edit": (["-s", "user"], "a"),
    }[command]
    assert "is stored" in mcpctl(command, *words, stdin=typed).err
    assert servers_in(mcpctl.user_file)[name]["env"] == {"API_KEY": f"${{secret:{name}.API_KEY}}"}
    assert ("# Rotate it." in mcpctl.user_file.read_text()) == (command in ("add-toml", "edit"))
    assert set(holders(mcpctl)) - {"typed"} == {"credentials.json"}
    if command in ("add", "set"):
        before = mcpctl.snapshot()
        assert mcpctl(command, "--json", *words).outcomes == {name: ("unchanged", None)}
        assert mcpctl.snapshot() == before
        mcpctl("set", name, "env.API_KEY=another-token")
        assert mcpctl("secret", "list").out.count("\n") == 1
        assert mcpctl("secret", "get", f"{name}.API_KEY").out == "another-token\n"


def test_a_file_that_a_client_reads_itself_keeps_its_secret(mcpctl):
    file = write(user_file("codex"), "")
    file.chmod(0o644)
    said = mcpctl("--config", file, "add", "a", "-s", "user", "-e", f"API_KEY={TOKEN}", "--", "x").err
    assert "chmod 600" in said
    write(user_file("cursor"), {"mcpServers": {"b": ENTRY}})
    mcpctl("--config", file, "import", "--client", "cursor")
    assert [list(each["env"].values()) for each in entries("codex").values()] == [[TOKEN], [TOKEN]]


def test_doctor_finds_a_copy_and_sync_takes_it_out(mcpctl):
    write(user_file("cursor"), {"mcpServers": {"a": ENTRY}}).chmod(0o600)
    mcpctl("add", "a", "-s", "user", "-e", f"GITHUB_TOKEN={TOKEN}", "--", "true")
    [found] = mcpctl("doctor", "--json", code=1).json
    assert (found["code"], found["client"], found["fix"]) == ("exposed-secret", "cursor", "mcpctl sync")
    mcpctl("sync")
    assert holders(mcpctl) == ["config.toml"] and mcpctl("doctor", "--json").json == []


def test_a_history_of_the_first_format_is_sealed_and_can_still_be_undone(mcpctl):
    mcpctl("add", "a", "-s", "user", "-e", "API_KEY=not-yet-a-secret", "--", "x")
    first = mcpctl.user_file.read_text().replace("not-yet-a-secret", TOKEN)
    write(mcpctl.user_file, first.replace("API_KEY", "AAA_AAA").replace(TOKEN, "x" * len(TOKEN)))
    mcpctl("history", "--clear")
    mcpctl("remove", "a", "-s", "user", "--force")
    path = mcpctl.state / "history/1.json"
    record = json.loads(path.read_text().replace("AAA_AAA", "API_KEY").replace("x" * len(TOKEN), TOKEN))
    record["files"][0]["digest_before"] = digest_of_bytes(first.encode())
    write(path, record | {"version": 1})
    assert "1.json" in holders(mcpctl)
    mcpctl("add", "b", "--", "x")
    assert not holders(mcpctl)
    mcpctl("undo", 1)
    assert mcpctl.user_file.read_text() == first


def test_without_its_key_the_history_is_listed_and_an_undo_says_why_it_cannot(mcpctl):
    mcpctl("add", "a", "-e", f"API_KEY={TOKEN}", "--", "x")
    (mcpctl.state / "credentials.json").unlink()
    assert "mcpctl add a" in mcpctl("history").out
    assert "encrypted" in mcpctl("undo", code=5).err and "a" in servers_in(mcpctl.local_file)


@pytest.mark.slow
def test_a_keyring_that_says_no_stops_no_edit_and_leaves_no_plain_record(mcpctl):
    os.environ.update(PYTHONPATH=str(SUPPORT), PYTHON_KEYRING_BACKEND="denying_keyring.Keyring")
    assert "cannot be undone" in mcpctl.spawn("add", "a", "-e", f"API_KEY={TOKEN}", "--", "x").err
    assert holders(mcpctl) == [".mcp.local.toml"]


@pytest.mark.parametrize("repository_comes", ["first", "later", "with its own .gitignore"])
def test_git_sees_no_file_of_the_state(mcpctl, plain, repository_comes):
    mcpctl.state.mkdir()
    own = [write(mcpctl.state / ".gitignore", "*.swp\n").name] if "own" in repository_comes else []
    if repository_comes != "later":
        mcpctl.git("-C", mcpctl.state, "init", "-q")
    plain("a", flags="-s user --profile p")
    plain("b")
    for line in (
        "secret set k",
        "use p",
        "rename a c",
        "lock",
        "sync --client cursor",
        "call b echo",
        "run b",
    ):
        mcpctl(*line.split(), stdin="value")
    mcpctl.git("-C", mcpctl.state, "init", "-q")
    seen = mcpctl.git("-C", mcpctl.state, "ls-files", "--others", "--exclude-standard").split()
    assert [name for name in seen if not name.endswith(".bak")] == [*own, "config.lock", "config.toml"]
    assert all(any((mcpctl.state / each).iterdir()) for each in ("catalogs", "logs"))
    sources = importlib.resources.files("mcpctl").rglob("*.py")  # It may be installed apart from the tests.
    named = {each for path in sources for each in _state_files_in(path.read_text())}
    assert len(named) >= 7
    assert set(mcpctl.git("-C", mcpctl.state, "check-ignore", *named).split()) == named


def _state_files_in(source):
    return re.findall(r'state(?:_folder)? / "([\w.]+)"', source)


def test_nothing_is_stored_in_a_store_that_git_tracks(mcpctl):
    mcpctl("secret", "set", "k", stdin="first")
    for words in (["init", "-q"], ["add", "-f", "credentials.json"]):
        mcpctl.git("-C", mcpctl.state, *words)
    assert "rm --cached" in mcpctl("secret", "set", "k", stdin=TOKEN, code=4).err and not holders(mcpctl)


def test_a_failing_command_shows_no_secret_on_stderr(mcpctl):
    os.environ["BW_TOKEN"] = "session words"
    script = write(
        mcpctl.base / "fail.sh", 'echo "got x7Kp2Vq9Lm4Zt8Rw1 with $BW_TOKEN, vault is locked" >&2; exit 1'
    )
    mcpctl("secret", "set", "k", "--", shutil.which("sh"), script)
    assert "got *** with ***, vault is locked" in mcpctl("secret", "get", "k", code=1).err


@pytest.mark.parametrize(
    ("url", "is_secret"),
    [
        ("https://mcp.example.com/s/x7Kp2Vq9Lm4Zt8Rw1Nc3/mcp", True),
        ("https://mcp.example.com/3f2b8c1e-9d4a-4f6b-8a7c-5e1d2b3c4a9f/sse", True),
        ("https://mcp.example.com/v1/streamable-http-endpoint", False),
        ("https://mcp.example.com/2025-11-25-preview/mcp", False),
        ("https://mcp.example.com/tenants/3f2b8c1e-9d4a-4f6b-8a7c-5e1d2b3c4a9f/mcp", False),
        ("https://raw.githubusercontent.com/a/b/3f2b8c1e9d4a4f6b8a7c5e1d2b3c4a9f3f2b8c1e/mcp", False),
    ],
)
def test_a_key_in_the_path_of_a_url(mcpctl, url, is_secret):
    mcpctl("add", "a", url, "-s", "project", code=4 if is_secret else 0)
    mcpctl("add-json", "b", json.dumps({"url": url}))
    assert ("${secret:b." in servers_in(mcpctl.local_file)["b"]["url"]) == is_secret


def test_only_the_token_of_a_shell_script_is_stored(mcpctl):
    mcpctl("add-json", "a", json.dumps({"command": "sh", "args": ["-c", "API_KEY=hunter2 exec server x"]}))
    assert servers_in(mcpctl.local_file)["a"]["args"][1] == "API_KEY=${secret:a.API_KEY} exec server x"


def test_a_token_that_loses_a_conflict_is_left_in_no_backup(mcpctl):
    write(user_file("claude-code"), {"mcpServers": {"a": ENTRY | {"env": {"GITHUB_TOKEN": "the-winner"}}}})
    first = write(user_file("cursor"), {"mcpServers": {"a": ENTRY}}).read_bytes()
    mcpctl("import", "--all", "--on-conflict", "keep")
    mcpctl("sync")
    assert not holders(mcpctl)
    mcpctl("undo")
    assert user_file("cursor").read_bytes() == first


def test_another_projects_secret_does_not_look_unused(mcpctl):
    mcpctl("add-json", "a", json.dumps(ENTRY))
    os.chdir(mcpctl.home)
    assert mcpctl("secret", "list", "--json").json[0]["used_elsewhere"] == [
        {"name": "a", "project": str(mcpctl.project)}
    ]
    assert "these servers need it: a (" in mcpctl("secret", "remove", "a.GITHUB_TOKEN").err
