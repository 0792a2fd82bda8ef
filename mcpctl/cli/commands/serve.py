from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpctl.cli import options, output
from mcpctl.cli.connecting import (
    about,
    enabled_entry,
    fail_in_the_client,
    open_preparer,
    run_async,
    serve_nothing,
    serve_on_stdio,
)
from mcpctl.cli.options import Context, option
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.connect.environment import take_variables_from_client
from mcpctl.connect.prepare import Preparer, refuse_a_loop
from mcpctl.errors import BadUsage, McpctlError


def main(
    ctx: Context,
    servers: options.ServerNames = None,
    scope: options.ReadScope = None,
    local_for: str | None = option(
        "CLIENT", "Run only the local servers that this client's project file lacks."
    ),
    client_env: options.ClientEnv = False,
) -> None:
    """Run all active servers as one, on stdio.

    Tools are named SERVER__TOOL. A server that fails is left out, unless it is required.

    Examples:
      mcpctl serve
      mcpctl serve github time
      mcpctl serve --profile work
    """
    take_variables_from_client(from_its_process=client_env)
    if local_for is not None:
        if servers or scope:
            raise BadUsage("--local-for takes no names and no --scope")
        _serve_local(ctx, local_for)
        return
    preparer = open_preparer(ctx, servers, scope)
    named = [enabled_entry(preparer, name, scope) for name in sorted(set(servers or []))]
    for entry in named:
        if refusal := preparer.state.trust.refusal(entry):
            raise refusal.about(entry.name)
    state = preparer.state
    state.remember_locks()
    entries = named or [e for e in state.entries(scope) if state.is_in_use(e) and not e.is_idle_patch]
    forbidden = [each for each in entries if not state.is_allowed(each, preparer.up_to)]
    for entry in forbidden if named or forbidden == entries else ():  # Else it is only left out.
        with about(entry.name):
            state.require_usable(entry, preparer.up_to)
    for entry in entries:
        with about(entry.name):
            refuse_a_loop(entry)
    serve_on_stdio(preparer, entries, merged=True)


def _serve_local(ctx: Context, client_id: str) -> None:
    from mcpctl.clients.registry import client_named
    from mcpctl.facts.facts import Facts
    from mcpctl.plan.user_file import lacking_local_servers

    client = client_named(client_id)

    def found_in(folder: Path | str | None) -> tuple[Preparer, list[Entry]]:
        state = replace(ctx.obj, directory=folder and str(folder)).state()
        state.remember_locks()
        entries = lacking_local_servers(Facts(state), client)
        state.require_readable(Scope.local if entries else Scope.user)
        return Preparer(state, output.warning), entries

    def found_among(roots: list[Path]) -> tuple[Preparer, list[Entry]] | None:
        for root in roots:
            with suppress(McpctlError):
                if (found := found_in(root))[1]:
                    return found
        return None

    if client.user_servers_start_at_home:
        from mcpctl.gateway.relay import serve_by_roots

        run_async(lambda: serve_by_roots(found_among, on_error=output.failure, warn=output.warning))
        return
    try:
        preparer, entries = found_in(ctx.obj.directory)
        refusals = [each.about(e.name) for e in entries if (each := preparer.state.trust.refusal(e))]
        if entries and len(refusals) == len(entries):
            raise refusals[0]
    except McpctlError as error:  # An editor without a folder names none that exists.
        folder = ctx.obj.directory or "."
        fail_in_the_client(error, folder, is_news=Path(folder).is_dir())
    if entries:
        serve_on_stdio(preparer, entries, merged=True)
    else:
        serve_nothing()
