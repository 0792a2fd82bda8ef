"""One set of servers, synced into each real client, which must give them exactly what was declared."""

import os
import random
import sys
from dataclasses import dataclass, field

import pytest
from support.machine import SUPPORT
from support.plain_web import running
from support.real_clients import DRIVERS, HEAVY_DRIVERS
from support.servers import Logged
from support.witness import TOOLS
from support.witness_web import WebWitness

from mcpctl.clients.registry import all_clients
from mcpctl.config.references import escape

# `w` is there to be found by a client that sees a reference in `pa$$w`.
VARIABLES = {"API_TOKEN": "value-of-token", "SOURCE": "value-of-source", "EMPTY": "", "w": "expanded"}
PIECES = ("$", "$$", "$w", "${w}", '"', "'", "\\", "\\n", " #", "{env:w}", "$&", "%w%", "`", "\n")
AWKWARD = "<{}>".format("a".join(random.Random(26).sample(PIECES, len(PIECES))))
QUOTED = "a\"b'c\\d\\n #e\nf"  # No client takes this for a reference.
ONE_LINE = AWKWARD.replace("\n", "")  # For a header.
VARIABLES |= {"ODD": AWKWARD, "ODD_LINE": ONE_LINE, "ODD_TOKEN": ONE_LINE.replace("{", "")}
# What a server must receive for a declared text. Any other text must arrive as it is.
MEANINGS = {
    "${API_TOKEN}": "value-of-token",
    "${SOURCE}": "value-of-source",
    "${SOURCE:-fallback}": "value-of-source",
    "${UNSET:-fallback}": "fallback",
    "${EMPTY:-fallback}": "fallback",
    "${secret:k}": "value-of-secret",
    "$${SOURCE} {env:SOURCE}": "${SOURCE} {env:SOURCE}",
    "${ODD}": AWKWARD,
    "${secret:odd}": AWKWARD,
    escape(AWKWARD): AWKWARD,
    "${ODD_LINE}": ONE_LINE,
    "Bearer ${ODD_TOKEN}": f"Bearer {VARIABLES['ODD_TOKEN']}",
}


@dataclass
class Server:
    args: tuple = ()
    env: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    flags: tuple = ()
    offers: tuple = TOOLS


# Whatever needs the launcher in some client has its own server, or it would hide the native form of the rest.
SERVERS = {
    "plain": Server(args=("a b", QUOTED), env={"SPACED": "a b", "BANG": "!echo ran", "QUOTED": QUOTED}),
    "tilde": Server(args=("~/x",)),
    "forwarded": Server(env={"API_TOKEN": "${API_TOKEN}", "ODD": "${ODD}"}),
    "renamed": Server(env={"VALUE": "${SOURCE}", "OTHER": "${ODD}"}),
    "argument": Server(args=("${SOURCE}", "${ODD}")),
    "defaults": Server(
        env={"A": "${UNSET:-fallback}", "B": "${EMPTY:-fallback}", "C": "${SOURCE:-fallback}"}
    ),
    "dollars": Server(args=("pa$$w",), env={"VALUE": "pa$$w"}),
    "escaped": Server(
        args=("$${SOURCE} {env:SOURCE}", escape(AWKWARD)),
        env={"VALUE": "$${SOURCE} {env:SOURCE}", "OTHER": escape(AWKWARD)},
    ),
    "stored": Server(args=("${secret:k}",), env={"STORED": "${secret:odd}", "VALUE": "${SOURCE}"}),
    "denying": Server(flags=("--disabled-tools", "erase"), offers=("read", "write")),
    "allowing": Server(flags=("--enabled-tools", "read"), offers=("read",)),
    "literal": Server(headers={"x-spaced": "a b", "x-bang": "!echo ran"}),
    "bearer": Server(headers={"authorization": "Bearer ${ODD_TOKEN}"}),
    "header": Server(headers={"x-odd": "${ODD_LINE}"}),
}
# Other clients read the project files of these two.
NEIGHBOURS = ("claude-code", "opencode")


def cases(drivers, mark):
    for client in drivers:
        for scope in ("user", "project", "local"):
            yield pytest.param(client, scope, NEIGHBOURS, marks=mark, id=f"{client}-{scope}")


@pytest.fixture
def remote(mcpctl):
    with running(WebWitness(mcpctl.base)) as witness:
        yield witness


def declare(mcpctl, name, server, scope, remote):
    flags = ["--scope", scope, "--allow-inline-secrets", *server.flags]
    flags += ["--startup-timeout", "100", "--tool-timeout", "100"]  # Some clients start within the latter.
    flags += [f"--env={key}={text}" for key, text in server.env.items()]
    flags += [f"--header={key}: {text}" for key, text in server.headers.items()]
    command = [sys.executable, SUPPORT / "witness.py", mcpctl.base / f"{name}.log", name, *server.args]
    mcpctl("add", name, *flags, *(["--url", f"{remote.base}/{name}"] if server.headers else ["--", *command]))


def meant(server):
    texts = [*server.args, *server.env.values(), *server.headers.values()]
    return {tuple(MEANINGS.get(text, text) for text in texts)}


def received(server, log):
    starts = {(*start["args"], *map(start["env"].get, server.env)) for start in log.events("start")}
    return starts | {tuple(map(request["headers"].get, server.headers)) for request in log.events("request")}


@pytest.mark.parametrize(
    ("client", "scope", "neighbours"),
    [
        *cases(DRIVERS, pytest.mark.real),
        pytest.param("copilot", "project", (), marks=pytest.mark.real, id="copilot-project-alone"),
        *cases(HEAVY_DRIVERS, pytest.mark.heavy),
        pytest.param("vscode", "user", ("copilot",), marks=pytest.mark.heavy, id="vscode-user-with-copilot"),
    ],
)
def test_the_servers_get_exactly_what_was_declared(repository, remote, client, scope, neighbours):
    mcpctl, driver = repository, (DRIVERS | HEAVY_DRIVERS)[client](repository)
    del os.environ["MCPCTL_HOME"]  # The usual folders, which a client's child must find by itself.
    os.environ.update(VARIABLES)
    driver.prepare()
    mcpctl("secret", "set", "k", stdin="value-of-secret")
    mcpctl("secret", "set", "odd", stdin=AWKWARD)
    for name, server in (SERVERS | {"off": Server()}).items():
        declare(mcpctl, name, server, scope, remote)
    mcpctl("disable", "off", "--scope", scope)
    sync = ["sync", "--client", ",".join(dict.fromkeys([client, *neighbours]))]
    synced = mcpctl(*sync)
    if client == "cline" and scope != "user":
        names = ", ".join(map(repr, sorted([*SERVERS, "off"])))
        assert f"skipped {names} for cline: there is no project file" in synced.err
        return
    holders = [path.name for path, content in mcpctl.files().items() if b"value-of-" in content]
    assert holders == ["credentials.json"]

    offered = driver.tools(awaited=list(SERVERS))

    logs = {name: Logged(mcpctl.base / f"{name}.log") for name in [*SERVERS, "off"]}
    assert {name: received(server, logs[name]) for name, server in SERVERS.items()} == {
        name: meant(server) for name, server in SERVERS.items()
    }
    assert not logs["off"].events("start")
    assert sorted(offered) == sorted(
        (name, tool) for name, server in SERVERS.items() for tool in server.offers
    )
    mcpctl(*sync, "--check")


def test_the_docs_claim_a_run_for_these_clients_alone():
    claimed = {client.id: client.evidence for client in all_clients() if client.evidence != "docs"}
    assert claimed == dict.fromkeys(DRIVERS, "ci") | dict.fromkeys(HEAVY_DRIVERS, "heavy")
