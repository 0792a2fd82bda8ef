import os

import pytest
from support import real_clients
from support.real_clients import CONNECTED, SYNC
from support.servers import Plain

pytestmark = pytest.mark.real

# Each as it is declared, and as the server must receive it.
HEADERS = {
    "variable": ("${SOURCE}", "value-of-source"),
    "default": ("${UNSET:-fallback}", "fallback"),
    "set-default": ("${SOURCE:-fallback}", "value-of-source"),
    "stored": ("${secret:k}", "value-of-secret"),
    "dollars": ("pa$$w", "pa$$w"),
    "escaped": ("$${SOURCE} {env:SOURCE}", "${SOURCE} {env:SOURCE}"),
}


@pytest.fixture
def mcpctl_with_clients(repository):
    del os.environ["MCPCTL_HOME"]  # The usual folders, which a client's child must find by itself.
    real_clients.prepare(repository)
    return repository


@pytest.mark.parametrize("scope", ["user", "project", "local"])
def test_each_client_uses_a_login_and_sends_headers_as_declared(mcpctl_with_clients, web, scope):
    mcpctl, remote, protected = mcpctl_with_clients, web("http"), web("oauth")
    os.environ["SOURCE"] = "value-of-source"
    mcpctl("secret", "set", "k", stdin="value-of-secret")
    where = ["--scope", scope, "--startup-timeout", "60", "--allow-inline-secrets"]
    for name, (text, _) in HEADERS.items():
        mcpctl("add", name, *where, *remote.flags, "-H", f"X-{name}: {text}")
    mcpctl("add", "protected", *where, *protected.flags)
    mcpctl.spawn("login", "protected")
    mcpctl(*SYNC)

    for client, connected in CONNECTED.items():
        for server in (remote, protected):
            server.log.write_text("")
        assert connected(mcpctl) == {*HEADERS, "protected"}, client
        for name, (_, value) in HEADERS.items():
            sent = {request["headers"].get(f"x-{name}") for request in remote.events("request")}
            assert sent - {None} == {value}, (client, name)
        assert any("authorization" in request["headers"] for request in protected.events("request")), client
        assert not protected.events("authorize")

    for path, content in mcpctl.snapshot().items():
        if content and path.parent != mcpctl.base and path.name != "credentials.json":
            assert b"value-of-" not in content, path


def test_all_scopes_at_once_with_one_name_in_several(mcpctl_with_clients, web, plain):
    mcpctl, users, projects = mcpctl_with_clients, web("http"), web("http")
    for scope in ("user", "project", "local"):
        plain(scope, flags=f"--scope {scope} --startup-timeout 60")
    off = plain("off", flags="--scope user --startup-timeout 60")
    for name in ("host", "transport"):
        mcpctl("add", name, "--scope", "user", *users.flags, "-H", "X-Private: for-my-host")
    mcpctl("add", "host", "--scope", "project", *projects.flags)
    as_stdio = plain("transport", flags="--scope project --startup-timeout 60")
    mcpctl("add", "mine", "--scope", "project", *users.flags)
    overriding = plain("mine", flags="--startup-timeout 60")
    mcpctl("disable", "off", "--scope", "local")
    mcpctl(*SYNC)
    for client, connected in CONNECTED.items():
        for server in (projects, as_stdio, overriding, off):
            server.log.write_text("")
        reached = connected(mcpctl)
        assert reached >= {"user", "project", "local", "host", "transport", "mine"}, client
        assert not off.events("start"), client
        assert as_stdio.events("start") and overriding.events("start") and projects.events("request"), client
        assert not any("x-private" in request["headers"] for request in projects.events("request")), client


@pytest.mark.parametrize("synced_in", ["the worktree", "both"])
def test_a_local_and_a_project_server_start_in_a_worktree(mcpctl_with_clients, synced_in):
    mcpctl, names = mcpctl_with_clients, ("team", "team-launched", "mine", "mine-launched", "own")
    servers = {name: Plain(mcpctl.base / f"{name}.log") for name in names}

    def declare(name, scope):
        flags = ["--scope", scope, "--startup-timeout", "60", *["--launcher"] * name.endswith("launched")]
        mcpctl("add", name, *flags, "--", *servers[name].command, name)

    for name in names[:4]:
        declare(name, "project" if name.startswith("team") else "local")
    linked = mcpctl.worktree()
    os.chdir(linked)
    declare("own", "local")
    for folder in [linked, mcpctl.project] if synced_in == "both" else [linked]:
        mcpctl("-C", folder, "sync", "--client", "claude-code,codex")
    for client in ("claude-code", "codex"):
        for server in servers.values():
            server.log.write_text("")
        assert CONNECTED[client](mcpctl) == set(names), client
        for name, server in servers.items():
            assert {start["cwd"] for start in server.events("start")} == {str(linked)}, (client, name)


def test_what_the_clients_added_themselves_runs_in_all_after_moving_in(mcpctl_with_clients):
    mcpctl = mcpctl_with_clients
    same, mine, theirs = (Plain(mcpctl.base / f"{name}.log") for name in ("same", "mine", "theirs"))
    os.environ["REGION"] = "north"
    for client, flags, other in (("codex", [], mine), ("claude", ["--scope", "user"], theirs)):
        variables = ["--env", "API_TOKEN=hunter2", "--env", "REGION=${REGION}"]
        mcpctl.execute([client, "mcp", "add", "same", *flags, *variables, "--", *same.command]).expect(0)
        mcpctl.execute([client, "mcp", "add", "differs", *flags, "--", *other.command]).expect(0)
    mcpctl("import", "--all", "--on-conflict", "both")
    for name in ("same", "differs", "differs-claude-code"):
        mcpctl("set", name, "startup_timeout_sec=60")
    mcpctl("rename", "same", "shared")
    mcpctl("add", "idle", "--scope", "user", "--profile", "work", "--", *same.command)
    mcpctl(*SYNC)

    own = {"codex": {"differs"}, "claude-code": {"differs-claude-code"}}
    for client, connected in CONNECTED.items():
        for server in (same, mine, theirs):
            server.log.write_text("")
        assert connected(mcpctl) == {"shared", *own.get(client, ())}, client
        seen = {(start["env"]["API_TOKEN"], start["env"]["REGION"]) for start in same.events("start")}
        assert seen == {("hunter2", "north")}, client
        started = bool(mine.events("start")), bool(theirs.events("start"))
        assert started == (client == "codex", client == "claude-code")
