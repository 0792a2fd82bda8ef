"""Each release, installed from this repository's history, used, and then upgraded in place."""

import json
import os
import re
import sys
import sysconfig
import venv

import pytest
from support.machine import CHECKOUT, write
from support.servers import Plain

pytestmark = pytest.mark.real

FIRST, LAST = "7ab549a", "2a32e7e"
CLIENTS = "codex claude-code gemini opencode claude-desktop cursor vscode windsurf zed cline copilot prx"
EVERY_CLIENT = "--client=" + CLIENTS.replace(" ", ",")

# What a sync writes after an upgrade from the first release, as (client, server). Each entry was wrong.
CORRECTIONS = {
    ("codex", "team"),  # The team's launcher is not `required`.
    # A launcher forwards the variables that its client would withhold.
    *(("codex", name) for name in ("stored", "protected", "off")),
    *(("gemini", name) for name in ("stored", "protected")),
    *(("cline", name) for name in ("stored", "protected", "filtered")),
    *(("copilot", name) for name in ("stored", "protected", "team")),
}
# What a sync writes after an upgrade from any release. Each entry was unsafe.
SAFER = {
    *((client, "owned") for client in CLIENTS.split()),  # It had a copy of a literal secret.
    *(("gemini", name) for name in ("stored", "protected", "team")),  # It may alter a variable's value.
    *((client, "off") for client in ("gemini", "cursor", "copilot")),  # It ran where it is disabled.
    ("copilot", "mine"),  # It did not reach Copilot beside `.mcp.json`.
}
# The same correction, as `export` prints it.
FORWARDING = re.compile(r"/export --client (codex|cline|copilot)/json/\w+/(stored|protected|team)/env")
GEMINIS_LAUNCHERS = re.compile(r"/export --client gemini/json/\w+/(owned|stored|protected|team)/")
# A launcher that has two reasons gives this one in some releases, and the other in the rest.
ONE_OF_TWO_REASONS = "a default, which it ignores for an empty variable"
# Copilot reads the team's `.mcp.json`, where a server cannot be off for one person.
NOT_RESTRICTED = "/disable team/code: 0 became 4"
# Sentences for people, inside JSON, that read otherwise now.
REWORDED = {
    "its command is no known launcher": "its command is not a known runner, such as npx or uvx",
    "a user's server cannot be off in one project there": (
        "the client cannot switch off a user-scope server in one project"
    ),
}

# Each is run with --json before and after the upgrade. Together they leave the machine as they found it.
SCRIPT = [
    "list",
    "list --raw --scope project",
    "list --show-secrets --scope user",
    "get team",
    "validate --strict",
    "check",
    "tools stored",
    "call stored echo n=1",
    "call protected add a=1",
    "call filtered erase",
    "get absent",
    "status",
    "sync --check",
    *(f"export --client {client}" for client in CLIENTS.split()),
    "import --client claude-code",
    "import snippet.json --dry-run",
    "add-toml snippet.toml --dry-run",
    "add new --url https://example.invalid/mcp --dry-run",
    "add owned --scope user --url https://example.invalid/mcp",
    "remove by-hand --scope project",
    "remove team --all --dry-run",
    "disable team",
    "enable team",
    "secret list",
    "secret set other",
    "secret remove other",
    "trust by-hand --revoke",
    "trust",
    "trust by-hand --yes",
    "logout protected",
    "login protected",
]
SCRIPT_OF_THE_LAST = [
    "doctor",
    "lock --check --scope user",
    "use",
    "history 3",
    "undo 3 --force --dry-run",
    "set stored args+=x --dry-run",
    "rename filtered other --dry-run",
    "move owned local --owner dotfiles --dry-run",
    "secret get k",
]


class Installation:
    """A virtual environment for mcpctl alone. It borrows the tests' libraries, so pip stays offline."""

    def __init__(self, machine):
        self.machine, self.folder = machine, machine.base / "venv"
        venv.create(self.folder)
        [packages] = self.folder.glob("lib/*/site-packages")
        write(packages / "libraries.pth", sysconfig.get_path("purelib"))
        os.environ["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def install(self, source):
        pip = [self.folder / "bin" / "python", "-m", "pip", "install", "--force-reinstall"]
        self.machine.execute([*pip, "--no-index", "--no-deps", "--no-build-isolation", source]).expect(0)

    def install_release(self, commit):
        archive = self.machine.base / "release.tar"
        self.machine.git(
            "-c", "safe.directory=*", "-C", CHECKOUT, "archive", "--prefix=mcpctl/", "-o", archive, commit
        )
        self.install(archive)

    def __call__(self, *args, stdin="stored-value", code=0):
        return self.machine.execute([self.folder / "bin" / "mcpctl", *args], stdin=stdin).expect(code)


@pytest.fixture
def installed(repository, plain_path):
    os.environ["PATH"] = plain_path  # The release does not look for clients there.
    del os.environ["MCPCTL_HOME"]  # The usual folders are part of the promise.
    return Installation(repository)


def losses(old, new, where=""):
    """Where `new` lacks or changes something of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from losses(old[key], new[key], f"{where}/{key}") if key in new else [f"{where}/{key}"]
    elif where.endswith("/diffs") and len(new) > len(old):  # Those of the clients come last.
        yield from losses(old, new[: len(old)], where)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{where}/{index}")
    elif REWORDED.get(str(old), old) != new and not (
        where.endswith("/duration_ms") and type(old) is type(new)
    ):
        yield f"{where}: {old!r} became {new!r}"


def surface(mcpctl, *command):
    """Each command, its flags, and their choices, as --help lists them."""
    rows = "".join(re.findall(r"(?m)^\S.*:\n((?:  .*\n)+)", mcpctl(*command, "--help").out))
    for usage in re.findall(r"(?m)^  (-.*?)(?:  |$)", rows):
        flags = re.findall(r"(?:^|, )(--?[\w-]+)", usage)
        choices = re.findall(r"[\w-]+(?=\|)|(?<=\|)[\w-]+", usage)
        yield from ((*command, flag, *choice) for flag in flags for choice in [(), *zip(choices)])
    for name in re.findall(r"(?m)^  (\w[\w-]*)", rows):
        yield from surface(mcpctl, *command, name)


def test_every_command_flag_and_config_key_stays(installed):
    def keys():
        schema = installed("schema").json
        tables = {"mcpctl": schema["properties"]["mcpctl"], **schema["$defs"]}
        return {(name, key) for name, table in tables.items() for key in table["properties"]}

    installed.install_release(LAST)
    released = {*surface(installed), *keys()}
    assert {("secret", "set", "--json"), ("add", "-s", "local"), ("Server", "deny_tools")} <= released
    installed.install(CHECKOUT)
    assert released - {*surface(installed), *keys()} == set()


def move_in(mcpctl, machine, protected):
    """Three scopes, two owners, trust, a secret, a login, an import, and twelve synced clients."""
    server = Plain(machine.base / "plain.log")
    claude = {"mcpServers": {"my.imported": {"command": sys.executable, "args": server.command[1:], "x": 1}}}
    write(machine.home / ".claude.json", claude)
    write(machine.project / "snippet.json", {"a b": {"command": "npx", "env": {"A": "${input:id}"}}})
    write(machine.project / "snippet.toml", '# Why.\n[mcp.servers.b]\ncommand = "npx"\ndeny_tools = ["x"]\n')
    command, args = json.dumps(server.command[0]), json.dumps(server.command[1:])
    by_hand = f"# Ours.\n[mcp_servers.by-hand]\ncommand = {command}\nargs = {args}\ntypo = 1\n"
    write(machine.project_file, by_hand)
    mcpctl("trust", "by-hand", "--yes")
    mcpctl("import", "--client", "claude-code")
    mcpctl("secret", "set", "k")
    for flags in (
        "stored --scope user -e V=${secret:k}",
        "owned --scope user --owner dotfiles -e API_TOKEN=literal-token --description mine",
        "filtered --scope user --disabled-tools erase --tool-timeout 60",
        "off --scope user",
        "team --scope project -e A=${A:-a} --env-var B --cwd . --required",
        "mine --scope local --startup-timeout 60",
    ):
        mcpctl("add", *flags.split(), "--", *server.command)
    mcpctl("add", "protected", "--scope", "user", *protected.flags)
    mcpctl("login", "protected")
    mcpctl("disable", "off")  # A local patch, which some clients cannot follow.
    synced = mcpctl("sync", EVERY_CLIENT, "--json").json["changes"]
    assert {change["client"] for change in synced if change["action"] == "added"} == set(CLIENTS.split())
    return server


def use_what_the_last_release_added(mcpctl):
    """A lock, a profile and a rename that the clients have followed."""
    mcpctl("set", "owned", "profiles=work", "--owner", "dotfiles")
    mcpctl("use", "work")
    mcpctl("rename", "my-imported", "renamed")
    mcpctl("lock", "--scope", "user")
    mcpctl("sync", EVERY_CLIENT)


def without_copilots_project(table):
    """Its servers there are told of `.mcp.json` now, which is the file that it reads."""
    rows = {key: table[key] for key in ("servers", "files", "changes") if isinstance(table.get(key), list)}
    return table | {
        key: [row for row in each if row.get("client") != "copilot" or row["scope"] == "user"]
        for key, each in rows.items()
    }


def without_the_safer(value):
    """Nor is there `doctor`'s advice to lock anew, or its word that Codex does not read a switch yet."""
    if isinstance(value, dict):
        return {key: without_the_safer(each) for key, each in value.items()}
    if not (isinstance(value, list) and all(isinstance(row, dict) for row in value)):
        return value
    rows = [row for row in value if (row.get("client"), row.get("name")) not in SAFER]
    rows = [row for row in rows if (row.get("name"), row.get("fix")) != ("off", "codex")]
    return [row for row in rows if row.get("fix") != "mcpctl lock"]


def answers(mcpctl, release):
    script = SCRIPT if release == FIRST else SCRIPT_OF_THE_LAST + SCRIPT
    results = {line: mcpctl(*line.split(), "--json", code=None) for line in script}
    hook = without_copilots_project if release == FIRST else None

    def read(text):
        return without_the_safer(json.loads(text, object_hook=hook))

    return {line: {"code": each.code, "json": each.out and read(each.out)} for line, each in results.items()}


def is_mcpctls_own(path):
    return path.suffix == ".bak" or not {".git", ".mcpctl", "state"}.isdisjoint(path.parts[-4:])


@pytest.mark.parametrize("release", [FIRST, LAST])
def test_what_a_release_stored_and_printed_stays(installed, repository, web, release):
    def files():
        folders = (repository.home, repository.project)
        return {path: path.read_bytes() for top in folders for path in top.rglob("*") if path.is_file()}

    protected = web("oauth")
    installed.install_release(release)
    if release == LAST:  # It does not make this file.
        write(repository.home / ".openprx/config.toml", "default_temperature = 0.7\n")
    server = move_in(installed, repository, protected)
    if release == LAST:
        use_what_the_last_release_added(installed)
    released = answers(installed, release)
    assert {answer["code"] for answer in released.values()} >= {0, 3, 4, 5}
    assert {verdict["status"] for verdict in released["check"]["json"]} == {"ok", "disabled"}

    installed.install(CHECKOUT)
    before = files()
    synced = installed("sync", EVERY_CLIENT, "--json", code=4)  # The releases only warned of that patch.
    assert set(re.findall(r"can still use (.*) as before", synced.err)) == {"'off'"}
    changes = synced.json["changes"]
    written = [change for change in changes if change["action"] not in ("unchanged", "skipped")]
    changed = {path for path, _ in files().items() ^ before.items()}
    corrected = SAFER | (CORRECTIONS if release == FIRST else set())
    assert {(change["client"], change["name"]) for change in written} == corrected
    assert {str(path) for path in changed if not is_mcpctls_own(path)} == {c["path"] for c in written}
    holders = {path.name for path, content in files().items() if b"literal-token" in content}
    assert holders == {"config.toml", "config.toml.bak"}

    server.log.write_text("")
    logins = len(protected.events("authorize"))
    lost = [
        loss for loss in losses(released, answers(installed, release)) if not GEMINIS_LAUNCHERS.match(loss)
    ]
    lost = [loss for loss in lost if ONE_OF_TWO_REASONS not in loss]
    if release == FIRST:
        lost = [loss for loss in lost if not FORWARDING.match(loss)]
    assert lost == [NOT_RESTRICTED]
    assert "stored-value" in [start["env"].get("V") for start in server.events("start")]
    assert len(protected.events("authorize")) == logins + 1  # The script's own, at its end.


@pytest.mark.parametrize("release", [FIRST, LAST])
def test_an_earlier_release_starts_nothing_that_is_to_be_confined(installed, release):
    mcpctl, server = installed.machine, Plain(installed.machine.base / "server.log")
    mcpctl("add", "added", "--scope", "user", "--sandbox", "--", *server.command)
    for name, scope in (("changed", "user"), ("patched", "local")):
        mcpctl("add", name, "--scope", "user", "--", *server.command)
        mcpctl("set", name, "--scope", scope, "sandbox.allow_read+=docs")
    mcpctl("history", "--clear")
    installed.install_release(release)
    for name in ("added", "changed", "patched"):
        for command in ("run", "tools"):
            assert "type must be" in installed(command, name, code=5).err
    installed("check", code=None)
    installed("serve", stdin="", code=None)
    assert "server.log" not in installed("export", "--client", "cursor", code=None).out
    assert not server.log.exists()
