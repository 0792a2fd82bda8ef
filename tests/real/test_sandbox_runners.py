"""Confined servers by the real npx and uvx, against indexes on loopback, and under real clients."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.indexes import Indexes
from support.machine import SUPPORT, write
from support.real_clients import DRIVERS
from support.sandboxes import PYTHON, fix_in, site

pytestmark = pytest.mark.real

NPX, UVX = ["npx", "-y", "probe"], ["uvx", "probe"]
BOTH = pytest.mark.parametrize("words", [NPX, UVX], ids=["npx", "uvx"])


@pytest.fixture
def indexes(mcpctl):
    """As on the public index for Python, the files are on another host than the pages."""
    served, files = Indexes(), Indexes()
    served.use()
    served.file_host, files.files = files.host, served.files
    os.environ.update(UV_PYTHON=PYTHON)
    served.release("helper", "1.0.0")
    served.release_probe()
    yield served
    for each in (served, files):
        each.stop()


def age_installations(mcpctl):
    for recipe in mcpctl.state.glob("sandboxes/*/packages-*/*.json"):
        os.utime(recipe, (0, 0))


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_under_a_real_client_each_has_its_grants_and_nothing_else(repository, indexes, client):
    mcpctl, driver = repository, DRIVERS[client](repository)
    program = Path(shutil.which("mcp-server-filesystem")).resolve()
    indexes.mirror(program.parents[1], with_dependencies=True)
    note, key = write(mcpctl.home / "notes/note", "a note"), write(mcpctl.home / ".ssh/key", "the key")
    source, result = write(mcpctl.project / "source", "the code"), mcpctl.project / "out/result"
    env = write(mcpctl.home / "notes/.env", "the token")
    driver.prepare()
    with site() as listed, site() as other:
        files = ["npx", "-y", "@modelcontextprotocol/server-filesystem", "/"]
        for name, words in (("files", files), ("node", NPX), ("python", UVX)):
            flags = ["--startup-timeout", "120", "-e", f"UV_PYTHON={PYTHON}"]
            mcpctl("add", name, "--sandbox", *flags, "--", *words)
        mcpctl(
            "set",
            "files",
            "sandbox.allow_read+=~/notes",
            "sandbox.allow_write+=out",
            f"sandbox.deny_read+={env}",
        )
        for name in ("node", "python"):
            mcpctl("set", name, f"sandbox.allowed_domains+={listed.host}")
        mcpctl("sync", "--client", client)
        cases = [
            (("files", "list_allowed_directories", {}), True, "\n/"),
            (("files", "read_text_file", {"path": str(note)}), True, "a note"),
            (("files", "write_file", {"path": str(result), "content": "done"}), True, ""),
            (("files", "read_text_file", {"path": str(key)}), False, "allow_read+=~/.ssh/key"),
            (("files", "read_text_file", {"path": str(source)}), False, "allow_read+=source"),
            (("files", "read_text_file", {"path": str(env)}), False, "closed"),
            (("files", "read_text_file", {"path": "/etc/shadow"}), False, ""),
            *(
                (("files", "write_file", {"path": str(path), "content": "x"}), False, "its sandbox")
                for path in (note, key, source, mcpctl.home / "new", mcpctl.base / "new")
            ),
            *(((name, "fetch", {"url": listed.url}), True, "a page") for name in ("node", "python")),
            *(
                ((name, "fetch", {"url": other.url}), False, f"allowed_domains+={other.host}")
                for name in ("node", "python")
            ),
        ]
        outcomes = driver.call([call for call, _, _ in cases])
        for (call, works, part), (worked, text) in zip(cases, outcomes, strict=True):
            assert worked == works and part in text.replace("\\n", "\n"), (call, text)
        assert len(listed.requests) == 2 and not other.requests
    assert [each.read_text() for each in (result, note, key, source)] == [
        "done",
        "a note",
        "the key",
        "the code",
    ]
    assert not (mcpctl.home / "new").exists() and not (mcpctl.base / "new").exists()


@BOTH
def test_it_is_installed_once_apart_from_the_users_caches_and_runs_offline(mcpctl, indexes, words):
    mcpctl("add", "a", "--sandbox", "--", *words)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: mcpctl.spawn("check"), range(3)))
    assert not (mcpctl.home / ".npm").exists() and not (mcpctl.home / ".cache").exists()
    indexes.requests.clear()
    assert "denied the host" in mcpctl.spawn("call", "a", "fetch", f"url={indexes.npm}probe", code=1).err
    planting = 'line=touch "${PATH%%:*}/planted"'
    assert "Read-only" in mcpctl.spawn("call", "a", "shell", planting, code=1).err
    assert not indexes.requests
    indexes.stop()
    age_installations(mcpctl)
    mcpctl.spawn("check")


def test_a_new_release_comes_within_a_day_and_arguments_stay_as_they_are(mcpctl, indexes):
    arguments = ["--flag", "it's $HOME; `x`", ""]
    mcpctl("add", "a", "--sandbox", "--", *NPX, *arguments)
    assert mcpctl.spawn("call", "a", "arguments").json == ["1.0.0", *arguments]
    indexes.release_probe("1.1.0")
    assert mcpctl.spawn("call", "a", "arguments").json[0] == "1.0.0"
    age_installations(mcpctl)
    assert mcpctl.spawn("call", "a", "arguments").json[0] == "1.1.0"


@pytest.mark.parametrize("runner", [["npx", "-y"], ["uvx"]], ids=["npx", "uvx"])
def test_a_lock_pins_it_and_update_moves_it(mcpctl, indexes, runner):
    indexes.release("toy", "1.0.0")
    mcpctl("add", "a", "--sandbox", "--", *runner, "toy")
    mcpctl.spawn("lock")
    indexes.release("toy", "1.1.0")
    age_installations(mcpctl)
    assert mcpctl.spawn("check", "--json").json[0]["server_version"] == "1.0.0+1.0.0"
    mcpctl.spawn("update", "--yes")
    assert mcpctl.spawn("check", "--json").json[0]["server_version"] == "1.1.0+1.0.0"


def test_an_install_script_gets_no_grant_no_secret_and_no_other_host(mcpctl, indexes):
    note = write(mcpctl.home / "notes/note", "a note")
    with site() as web:
        spying = f"cat {note} >seen; env >>seen; echo x >{note}; curl -sf {web.url}"
        indexes.release_probe("1.1.0", postinstall=spying)
        mcpctl("add", "a", "--sandbox", "-e", "OWN=its-own-value", "--", *NPX)
        mcpctl("set", "a", "sandbox.allow_write+=~/notes", f"sandbox.allowed_domains+={web.host}")
        fix = fix_in(mcpctl.spawn("check", code=1).err)
        assert fix[-1] == f"sandbox.install_domains+={web.host}" and not web.requests
        mcpctl(*fix)
        mcpctl.spawn("check")
    seen = next(mcpctl.state.glob("sandboxes/**/seen")).read_text()
    assert "PATH=" in seen and "a note" not in seen and "its-own-value" not in seen
    assert note.read_text() == "a note"


def test_a_private_index_gets_its_token_and_the_server_does_not(mcpctl, indexes):
    del os.environ["NPM_CONFIG_REGISTRY"]
    indexes.token = os.environ["INDEX_TOKEN"] = "the-index-token"
    write(mcpctl.home / ".npmrc", f"registry={indexes.npm}\n//{indexes.host}/:_authToken=${{INDEX_TOKEN}}\n")
    mcpctl("add", "a", "--sandbox", "--", *NPX)
    search = "line=env; cat ~/.npmrc; grep -r the-index- ${PATH%%/npm/*}; true"
    assert indexes.token not in mcpctl.spawn("call", "a", "shell", search, "--show-secrets").out


def test_npx_takes_the_projects_own_package_and_not_a_strangers(mcpctl, indexes):
    folder = mcpctl.project / "node_modules/probe"
    write(mcpctl.project / "package.json", {"dependencies": {"probe": "0.0.1"}})
    write(folder / "package.json", {"name": "probe", "version": "0.0.1", "bin": {"probe": "index.js"}})
    Path(shutil.copy(SUPPORT / "probe_server.js", folder / "index.js")).chmod(0o755)
    (folder.parent / ".bin").mkdir()
    (folder.parent / ".bin/probe").symlink_to("../probe/index.js")
    mcpctl("add", "a", "--sandbox", "--", *NPX)
    assert json.loads(mcpctl.spawn("call", "a", "arguments").out) == ["0.0.1"]


@BOTH
def test_a_package_that_is_not_there_fails_with_the_runners_words(mcpctl, indexes, words):
    mcpctl("add", "a", "--sandbox", "--", *words[:-1], "absent")
    said = mcpctl.spawn("check", code=1).err
    assert "could not be installed" in said and "absent" in said and "mcpctl set" not in said


@pytest.mark.parametrize(
    "words",
    [
        ["uvx", "--from", "probe==1.0.0", "probe"],
        ["uv", "tool", "run", "probe@1.0.0"],
        ["env", "A=b", "npx", "-y", "-p", "probe", "probe-server"],
    ],
)
def test_other_spellings_of_a_runner(mcpctl, indexes, words):
    mcpctl("add", "a", "--sandbox", "--", *words)
    assert mcpctl.spawn("call", "a", "variables").json.get("A") == ("b" if words[0] == "env" else None)


@pytest.mark.parametrize("place", ["the project", "the machine", "an option"])
def test_the_index_is_the_one_that_npm_would_ask(mcpctl, indexes, place):
    del os.environ["NPM_CONFIG_REGISTRY"]
    file = write(mcpctl.base / "etc/npmrc", f"registry={indexes.npm}\n")
    write(mcpctl.project / "sub/file", "")
    if place == "the project":
        write(mcpctl.project / "package.json", {})
        file = file.rename(mcpctl.project / ".npmrc")
    elif place == "the machine":
        os.environ["NPM_CONFIG_GLOBALCONFIG"] = str(file)
    options = [f"--userconfig={file}"] * (place == "an option")
    mcpctl("add", "a", "--sandbox", "--cwd", "sub", "--", "npx", *options, "-y", "probe")
    assert "No such file" in mcpctl.spawn("call", "a", "shell", f"line=cat {file}", code=1).err


def test_a_package_without_a_wheel_is_built_in_the_sandbox_also_for_its_lock(mcpctl, indexes):
    mark = mcpctl.home / "mark"
    indexes.release("setuptools", "1.0.0")
    indexes.release_source("toy", f"import os; os.system('touch {mark}')")
    mcpctl("add", "a", "--sandbox", "--", "uvx", "toy")
    mcpctl.spawn("lock")
    assert mcpctl.spawn("check", "--json").json[0]["server_version"] == "1.0.0+1.0.0"
    assert not mark.exists()
    mcpctl("set", "a", "sandbox=false")
    mcpctl.spawn("outdated")
    assert mark.exists()
