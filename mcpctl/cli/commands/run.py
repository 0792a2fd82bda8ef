import os
from dataclasses import replace

from mcpctl.cli import options
from mcpctl.cli.connecting import about, fail_in_the_client, open_preparer, require_enabled, serve_on_stdio
from mcpctl.cli.invocation import open_state
from mcpctl.cli.options import Context, option, switch
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.connect.environment import take_variables_from_client
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import McpctlError
from mcpctl.policy.restrictions import has_a_say_here
from mcpctl.system.processes import become


def main(
    ctx: Context,
    server: options.ServerName,
    scope: options.ReadScope = None,
    patched: bool = switch(
        "--patched", "Run your user server with what this project changes, if that is trusted."
    ),
    client_env: options.ClientEnv = False,
    path: list[str] | None = option("DIR", "Look for programs here first."),
) -> None:
    """Run one server on stdio, for a client.

    mcpctl fills in the entry's references, uses its login and applies its tool rules, so the client need
    not support them. `mcpctl sync` writes this command, the launcher, where a client needs it.

    Examples:
      mcpctl run github
      mcpctl run github --scope user
    """
    take_variables_from_client(from_its_process=client_env)
    if path:
        os.environ["PATH"] = os.pathsep.join([*path, *os.get_exec_path()])
    entry = None
    try:
        if patched:
            scope = None if has_a_say_here(open_state(ctx, [server]), server) else Scope.user
        preparer = open_preparer(ctx, [server], scope)
        preparer.is_in_a_client = True
        preparer.state.remember_locks()
        entry = preparer.state.entry(server, scope)
        if patched and not preparer.state.is_active(entry):
            entry = replace(entry, is_held_off=True)
        require_enabled(entry, scope)
        with about(server):
            _start(preparer, entry)
    except McpctlError as error:
        if entry and entry.enabled and entry.config.get("required"):  # The client must not go on without it.
            raise
        fail_in_the_client(error, ctx.obj.directory or ".", is_news=entry is None or entry.enabled)
    serve_on_stdio(preparer, [entry], merged=False)


def _start(preparer: Preparer, entry: Entry) -> None:
    """It returns only for a server that mcpctl must relay, once nothing that it needs is missing."""
    if entry.transport != "stdio" or preparer.rules(entry).need_a_bridge or entry.is_guarded:
        preparer.prepare(entry, config=entry.pinned_config)
        return
    prepared = preparer.prepare(entry)
    try:
        become(prepared.start())
    except OSError as error:
        raise prepared.cannot_start(error) from None
