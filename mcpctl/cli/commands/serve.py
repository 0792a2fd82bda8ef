from mcpctl.cli import options
from mcpctl.cli.connecting import about, chosen_entry, preparer_in_a_client, serve_on_stdio
from mcpctl.cli.invocation import warn_of_what_is_unused
from mcpctl.cli.options import Context, option, switch
from mcpctl.config.scopes import Scope
from mcpctl.connect.environment import take_variables_from_client
from mcpctl.connect.prepare import refuse_a_loop
from mcpctl.errors import BadUsage, McpctlError, NotFound, Refused
from mcpctl.gateway.live_config import Chosen, LiveConfig
from mcpctl.gateway.role import Role
from mcpctl.state.logs import Subject, log_if_possible
from mcpctl.state.state import State

_NAME = "mcpctl-serve"  # In the log, for a failure that is no server's.


def main(
    ctx: Context,
    servers: options.ServerNames = None,
    scope: options.ReadScope = None,
    search: bool = switch("--search", "List three tools that find and call the others."),
    for_client: str | None = option("--for CLIENT", "Run this client's servers that its own files lack."),
    local_for: str | None = option("CLIENT", "Run only the local ones of those."),
    client_env: options.ClientEnv = False,
    path: options.ProgramFolders = None,
) -> None:
    """Run all active servers as one, on stdio.

    Tools are named SERVER__TOOL. A server that fails is left out, unless it is required.

    Examples:
      mcpctl serve
      mcpctl serve github time
      mcpctl serve --search --profile work
    """
    take_variables_from_client(path or [], from_its_process=client_env)
    if client := for_client or local_for:
        if servers or scope or (for_client and local_for):
            raise BadUsage("--for and --local-for take no names and no --scope, and not each other")
        from mcpctl.cli.serving_a_client import serve_client

        serve_client(
            ctx.obj, client, Role(True, is_launcher=True, searches=search), only_local=not for_client
        )
        return

    def choose(state: State) -> dict[str, Chosen]:
        preparer = preparer_in_a_client(state, scope)
        if servers:
            return {name: chosen_entry(preparer, name, scope) for name in servers}
        return {entry.name: (entry, preparer) for entry in state.entries_to_serve(scope)}

    config = LiveConfig(_NAME, ctx.obj.reader(servers if scope is not Scope.user else None), choose)
    try:
        _require_a_start(ctx, config, scope, is_named=bool(servers))
    except McpctlError as error:
        subject = Subject(error.problem.server or _NAME)
        log_if_possible(config.state_folder, subject.record("refusal", error.problem.in_full))
        raise
    serve_on_stdio(config, Role(merged=True, is_launcher=False, searches=search))


def _require_a_start(ctx: Context, config: LiveConfig, scope: Scope | None, *, is_named: bool) -> None:
    """Later on, none of these faults ends it."""
    state, _, error = config.reading
    if state:
        warn_of_what_is_unused(ctx.obj, state)
    if error or state is None:
        raise error or NotFound("no config was found")
    for entry in [] if config.servers else filter(state.is_in_use, state.entries(scope)):
        if refusal := state.forbidding_entry(entry, scope or Scope.local):  # Else it is only left out.
            raise refusal.about(entry.name)
    for name, (_, setup, declared) in config.servers.items():
        if isinstance(setup, McpctlError) and declared is None:
            raise setup
        with about(name):
            if is_named and isinstance(setup, Refused):
                raise setup
            if declared:
                refuse_a_loop(declared)
