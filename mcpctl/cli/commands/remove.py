from mcpctl.cli import options, prompts
from mcpctl.cli.options import option, switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.remove import remove_servers
from mcpctl.errors import BadUsage


@writes("owner", "adopt", "force", "show_secrets", "no_sync")
def main(
    writer: Writer,
    servers: options.SomeServers,
    scope: Scope | None = option(
        "--scope -s", "Write to this scope's file. Default: local, or the one that you confirm."
    ),
    everywhere: bool = switch("--all", "Remove them from every scope."),
) -> None:
    """Remove servers.

    One that is absent is no error. They go from the synced clients too.

    Examples:
      mcpctl remove time
      mcpctl remove time fetch --all --dry-run
    """
    if everywhere and scope:
        raise BadUsage("give --all or --scope, not both")
    scopes = {name: scope or (None if everywhere else _offered_scope(writer, name)) for name in servers}
    writer.write(lambda edit: remove_servers(edit, scopes, everywhere=everywhere), named=servers)


def _offered_scope(writer: Writer, name: str) -> Scope | None:
    """For a name that only another scope than the default one has."""
    found = writer.state.scopes_with(name)
    is_provided = any(each.is_provided for each in writer.state.sources_with(name))
    if not (found and writer.may_ask) or Scope.local in found or is_provided:
        return None
    scope = found[-1]
    return (
        scope if prompts.confirm(f"'{name}' is in the {scope} scope. Remove it for {scope.whom}?") else None
    )
