from mcpctl.cli import options, output
from mcpctl.cli.options import switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.errors import BadUsage
from mcpctl.plan.planner import SyncOptions
from mcpctl.sync.sync import sync


@writes("owner", "adopt", "force", "show_secrets")
def main(
    writer: Writer,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    check: bool = switch("--check", "Write nothing, and exit 1 if a sync is needed."),
    strict: bool = switch("--strict", "With --check, fail on ignored keys and on what --prune would remove."),
    prune: bool = switch(
        "--prune", "Also remove entries whose config file is gone, and a project's undeclared ones."
    ),
) -> None:
    """Put the servers into the clients' own files.

    It adds, updates and removes only the entries that mcpctl wrote. It never changes your config: to take
    over what a client has, use `mcpctl import`.

    Examples:
      mcpctl sync
      mcpctl sync --client codex --client cursor --dry-run
      mcpctl sync --scope project --check --strict
    """
    if strict and not check:
        raise BadUsage("--strict goes with --check", "To remove what it would fail on, use --prune.")
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    if check:
        writer.reporter = writer.reporter._replace(dry_run=True, show_diff=writer.dry_run, check=True)
    report = writer.write(
        lambda edit: sync(edit, SyncOptions(edit.claim, clients, only, check, prune or strict), strict=strict)
    )
    if output.on_terminal() and not (writer.as_json or report.changes or writer.state.entries()):
        output.mention_no_servers()
