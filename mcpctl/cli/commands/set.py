from mcpctl.cli import options
from mcpctl.cli.options import argument, option
from mcpctl.cli.writing import Writer, changes_servers
from mcpctl.config.scopes import Scope
from mcpctl.edit.set import set_keys
from mcpctl.errors import BadUsage
from mcpctl.shell import mcpctl


@changes_servers
def main(
    writer: Writer,
    server: options.ServerName,
    changes: list[str] | None = argument("[KEY=VALUE]...", None),
    unset: list[str] | None = option("KEY", "Remove this key."),
    scope: Scope | None = option(
        "--scope -s", "Write to this scope's file. Default: the one that declares it."
    ),
) -> None:
    """Change some keys of a server, and keep the rest.

    KEY+=ITEM and KEY-=ITEM change a list. With a higher --scope than the server's own, that file gets a
    patch: an entry that holds only the changed keys.

    Examples:
      mcpctl set db env.DEBUG=1 tool_timeout_sec=90
      mcpctl set db args+=--read-only --unset env.DEBUG
      mcpctl set db env.DB_HOST=localhost --scope local
    """
    if not (changes or unset):
        raise BadUsage(
            "give KEY=VALUE or --unset KEY", "For example:", fix=mcpctl("set", server, "env.DEBUG=1")
        )
    writer.open(None if scope else [server])
    writer.write(lambda edit: set_keys(edit, server, scope, changes or [], unset or []), named=[server])
