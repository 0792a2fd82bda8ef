from contextlib import suppress
from pathlib import Path

from mcpctl.cli import options
from mcpctl.cli.connecting import chosen_entry, is_watched, preparer_in_a_client, serve_on_stdio
from mcpctl.cli.invocation import warn_of_what_is_unused
from mcpctl.cli.options import Context, switch
from mcpctl.config.scopes import Scope
from mcpctl.connect.environment import take_variables_from_client
from mcpctl.errors import McpctlError, NotFound
from mcpctl.gateway.live_config import Chosen, LiveConfig, Setup, SwitchedOff, Wanted
from mcpctl.gateway.role import Role
from mcpctl.policy.restrictions import has_a_say_here
from mcpctl.shell import mcpctl
from mcpctl.state.logs import log_if_possible
from mcpctl.state.state import State
from mcpctl.system.processes import become


def main(
    ctx: Context,
    server: options.ServerName,
    scope: options.ReadScope = None,
    patched: bool = switch(
        "--patched", "Run your user server with what this project changes, if that is trusted."
    ),
    client_env: options.ClientEnv = False,
    path: options.ProgramFolders = None,
) -> None:
    """Run one server on stdio, for a client.

    mcpctl fills in the entry's references, uses its login and applies its tool rules, so the client need
    not support them. `mcpctl sync` writes this command, the launcher, where a client needs it.

    Examples:
      mcpctl run github
      mcpctl run github --scope user
    """
    take_variables_from_client(path or [], from_its_process=client_env)
    reader = ctx.obj.reader(None if patched or scope is Scope.user else [server])

    def read() -> State:
        try:
            state: State = reader()
        except NotFound:
            message = f"its project is no longer in {ctx.obj.directory or 'the current folder'}"
            raise NotFound(message, "In its new folder, run:", fix=mcpctl("trust")) from None
        return state

    def choose(state: State) -> dict[str, Chosen]:
        chosen_scope = scope
        if patched:
            here = state.declaring([server])
            state, chosen_scope = (here, None) if has_a_say_here(here, server) else (state, Scope.user)
        chosen = chosen_entry(preparer_in_a_client(state, chosen_scope), server, chosen_scope)
        if patched and isinstance(chosen, tuple) and not state.is_active(chosen[0]):
            chosen = SwitchedOff("none of its profiles is active")
        return {server: chosen}

    config = LiveConfig(server, read, choose)
    if state := config.reading.state:
        warn_of_what_is_unused(ctx.obj, state)
    _hand_over(config.servers[server], config.state_folder)
    serve_on_stdio(config, Role(merged=False, is_launcher=True, is_watched=is_watched()))


def _hand_over(wanted: Wanted, state_folder: Path) -> None:
    """It returns for a server that mcpctl must relay, and for one that cannot start: the relay says why."""
    if not isinstance(setup := wanted.setup, Setup) or setup.preparer.is_relayed(setup.entry):
        return
    with suppress(McpctlError, OSError):
        prepared = setup.preparer.prepare(setup.entry)
        start = prepared.start()
        log_if_possible(state_folder, wanted.subject.record("handover", prepared.label))
        become(start)
