from mcpctl.cli import options, output
from mcpctl.cli.options import switch
from mcpctl.cli.takeover import Takeover
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import BadUsage
from mcpctl.facts.facts import Facts
from mcpctl.plan.planner import SyncOptions
from mcpctl.problems.diagnosis import Diagnosis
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

    It adds, updates and removes only the entries that mcpctl wrote. At a terminal, it offers to take over
    the servers that were added or edited in a client.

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
    takeover = Takeover(writer)

    def work(edit: Edit) -> Report:
        taken, state = takeover.plan(edit)
        diagnosis = Diagnosis(Facts(state), SyncOptions(edit.claim, clients, only, check, prune or strict))
        takeover.strays = diagnosis.strays if writer.may_ask else []
        report = sync(edit, diagnosis, strict=strict)
        report.extend(taken)
        return report

    report = writer.write(work, ask_first=takeover.offer)
    if output.on_terminal() and not (writer.as_json or report.changes or writer.state.entries()):
        output.mention_no_servers()
