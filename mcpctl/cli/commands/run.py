import os

from mcpctl.cli import options
from mcpctl.cli.connecting import about, enabled_entry, open_preparer, serve_on_stdio
from mcpctl.cli.options import Context, option, switch
from mcpctl.connect.environment import read_variables_of_client, take_variables_from_client
from mcpctl.system.processes import become


def main(
    ctx: Context,
    server: options.ServerName,
    scope: options.ReadScope = None,
    client_env: bool = switch("--client-env", "Read the variables of a client that passes none on."),
    path: list[str] | None = option("DIR", "Look for programs here first."),
) -> None:
    """Run one server on stdio, for a client.

    mcpctl fills in the entry's references, uses its login and applies its tool rules, so the client need
    not support them. `mcpctl sync` writes this command, the launcher, where a client needs it.

    Examples:
      mcpctl run github
      mcpctl run github --scope user
    """
    if client_env:
        read_variables_of_client()
    take_variables_from_client()
    if path:
        os.environ["PATH"] = os.pathsep.join([*path, *os.get_exec_path()])
    preparer = open_preparer(ctx, [server], scope)
    entry = enabled_entry(preparer, server, scope)
    if entry.transport == "stdio" and not (preparer.rules(entry).need_a_bridge or entry.is_guarded):
        with about(server):
            prepared = preparer.prepare(entry)
            try:
                become(prepared.start())
            except OSError as error:
                raise prepared.cannot_start(error) from None
    serve_on_stdio(preparer, [entry], merged=False)
