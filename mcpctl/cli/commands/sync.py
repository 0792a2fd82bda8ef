from mcpctl.cli import options, output
from mcpctl.cli.options import switch
from mcpctl.cli.takeover import Takeover
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.lock_merge import unite_locks
from mcpctl.plan.planner import SyncOptions
from mcpctl.sync.checks import checked_sync
from mcpctl.sync.gate import has_tracked_files


@writes("owner", "adopt", "force", "show_secrets")
def main(
    writer: Writer,
    client: options.Clients = None,
    scope: options.SyncScope = None,
    check: bool = switch("--check", "Write nothing, and exit 1 if a sync is needed."),
    strict: bool = switch("--strict", "Also fail on ignored keys, and on servers that nothing declares."),
    locked: bool = switch("--locked", "Also fail if the lock does not match the config."),
    prune: bool = switch(
        "--prune", "Also remove entries whose config file is gone, and a project's undeclared ones."
    ),
) -> None:
    """Put the servers into the clients' own files.

    It adds, updates and removes only the entries that mcpctl wrote. At a terminal, it offers to take over
    the servers that were added or edited in a client.

    With --scope project and --strict it is the team's gate, which sees only what git tracks. It validates
    .mcp.toml, covers the files of all clients, and needs no trust.

    Examples:
      mcpctl sync
      mcpctl sync --client codex --client cursor --dry-run
      mcpctl sync --scope project --check --strict --locked
    """
    clients, only = options.comma_separated(client) or [], Scope(scope) if scope else None
    if check:
        writer.reporter = writer.reporter._replace(dry_run=True, show_diff=writer.dry_run, check=True)
    is_gate = strict and only is Scope.project and _open_gate(writer, check)
    takeover = Takeover(writer)

    def work(edit: Edit) -> Report:
        merged = Report() if check else unite_locks(edit, {})
        taken, state = takeover.plan(edit.continued())
        chosen = SyncOptions(edit.claim, clients, only, check, prune or (strict and check), is_gate=is_gate)
        report, diagnosis = checked_sync(edit, state, chosen, strict=strict, locked=locked)
        takeover.strays = diagnosis.strays if writer.may_ask else []
        report.extend(Report.of([merged, taken]))
        return report

    report = writer.write(work, ask_first=takeover.offer)
    if output.on_terminal() and not (writer.as_json or report.changes or writer.state.entries()):
        output.mention_no_servers()


def _open_gate(writer: Writer, check: bool) -> bool:
    """A write needs the user's settings for its history. So does a --config that may be mistyped."""
    shared = writer.invocation.state(shared_part=True)
    if (is_gate := has_tracked_files(shared)) and check and not writer.invocation.config:
        writer.state = shared
    return is_gate
