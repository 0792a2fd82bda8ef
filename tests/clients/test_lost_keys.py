"""After an import, a change and a sync, a client's entry has lost only what mcpctl holds, or has named."""

import contextlib
import copy
import random

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write

from mcpctl.clients import convert
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.clients.variables import Inexpressible
from mcpctl.errors import McpctlError
from mcpctl.formats.values import MISSING, flattened, lookup, with_value

GOOSE = "extensions:\n  db:\n    enabled: true\n    type: stdio\n    name: db\n    cmd: db\n"
# These say what an entry means without them, or which kind of entry it is.
DEFAULTS = {"enabled": True, "disabled": False, "tools": ["*"], "oauth.enabled": True}
KINDS = ("type", "transport", "transportType", "name", "source")


def is_accounted_for(client, entry, path):
    """By the reading alone: a key is carried if the entry means something else without it."""
    value = lookup(entry, path)
    if value in (None, "", [], {}) or path[-1] in KINDS or DEFAULTS.get(".".join(path), MISSING) == value:
        return True
    with contextlib.suppress(Inexpressible):
        return (
            convert.read_all(client, with_value(entry, path, MISSING)).config
            != convert.read_all(client, entry).config
        )
    return True


def test_no_file_of_other_people_loses_a_key(mcpctl, samples):
    files = changed = 0
    for file in sorted((samples / "corpus").glob("*/*")):
        client = client_named(file.parent.name)
        target = write(user_file(client.id), file.read_bytes())
        try:
            before = entries(client.id)
        except McpctlError:
            mcpctl("import", "--client", client.id, code=5)
            assert target.read_bytes() == file.read_bytes()
            continue
        said = (
            mcpctl("import", "--client", client.id).err + mcpctl("sync", "--client", client.id, code=None).err
        )
        for name, entry in (servers_in(mcpctl.user_file) if mcpctl.user_file.exists() else {}).items():
            change = "args+=--changed" if "command" in entry else "http_headers.X-Changed=1"
            said += mcpctl("set", name, change, code=None).err
        said += mcpctl("sync", "--client", client.id, code=None).err
        after = entries(client.id)
        for name, entry in before.items():
            changed += after.get(name) != entry
            for path in flattened(entry) if isinstance(entry, dict) else ():
                is_gone = lookup(after, (name, *path)) is MISSING
                assert not is_gone or is_accounted_for(client, entry, path) or ".".join(path) in said, (
                    file.name,
                    name,
                    path,
                )
        files += 1
        mcpctl.user_file.unlink(missing_ok=True)
        for each in (target, *mcpctl.state.rglob("*")):
            if each.is_file():
                each.unlink()
    assert files > 40 and changed > 100


PARTS = {
    **{key: f"{key}-word" for key in ("command", "cmd", "cwd", "envFile", "description", "headersHelper")},
    **{key: f"https://{key.lower()}" for key in ("url", "uri", "serverUrl", "httpUrl")},
    **{key: {key.upper(): "1"} for key in ("env", "envs", "environment", "headers", "http_headers")},
    **{
        key: [key]
        for key in ("args", "env_keys", "tools", "disabledTools", "includeTools", "available_tools")
    },
    "timeout": 3000,
    "startup_timeout_ms": 4000,
    "startup_timeout_sec": 5,
    "disabled": True,
    "enabled": False,
    "oauth": {"enabled": False, "audience": "a"},
    "auth": {"type": "static", "headers": {"AUTH": "1"}, "other": 1},
    "transport": {"command": "inner", "env": {"INNER": "1"}, "other": 1},
}


@pytest.mark.parametrize("client", all_clients(), ids=lambda client: client.id)
def test_no_adapter_takes_a_key_that_it_does_not_use(client):
    """Sync deletes only what a reading calls carried."""
    chance, read = random.Random(client.id), 0
    for _ in range(300):
        entry = copy.deepcopy(dict(chance.sample(sorted(PARTS.items()), chance.randint(2, 9))))
        entry.pop("enabled" if "disabled" in entry else "", None)  # Either would stand in for the other.
        with contextlib.suppress(Inexpressible):
            reading = convert.read_all(client, entry)
            if convert.check_config(reading.config)[0]:
                read += 1
                lost = [
                    path for path in flattened(reading.carried) if not is_accounted_for(client, entry, path)
                ]
                assert not lost, f"{lost} of {entry}"
    assert read > 30


def test_an_alias_is_carried_and_gives_way_to_the_main_key(mcpctl):
    write(user_file("goose"), GOOSE + "    env:\n      READ_ONLY: 'true'\n")
    mcpctl("import", "--client", "goose")
    mcpctl("sync", "--client", "goose")
    mcpctl("set", "db", "args+=-v")
    entry = entries("goose")["db"]
    assert (entry["envs"], entry["args"]) == ({"READ_ONLY": "true"}, ["-v"]) and "env" not in entry


@pytest.mark.parametrize("flag", ["--prune", "--adopt", "--force"])
@pytest.mark.parametrize("name", ["memory", "Memory"])
def test_a_built_in_is_never_replaced(mcpctl, name, flag):
    text = "extensions:\n  memory:\n    enabled: true\n    type: builtin\n    name: memory\n"
    file = write(user_file("goose"), text)
    mcpctl("add", name, "-s", "user", "--", "npx", "memory")
    said = mcpctl("sync", "--client", "goose", flag).text
    assert "a built-in of the client has that name" in said and "--adopt" not in said
    assert file.read_text() == text


def test_a_name_that_claude_code_reserves_is_blocked(mcpctl):
    mcpctl("add", "workspace", "-s", "user", "--", "true")
    mcpctl("sync", "--client", "claude-code", code=None)
    [row] = mcpctl("status", "--client", "claude-code", "--json").json["servers"]
    assert "a built-in of the client" in row["blocked"]
