"""The one path of every command that writes: plan with the clients, ask, commit, report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from inspect import Signature, signature
from pathlib import Path
from typing import Any

import typer

from mcpctl.cli import options, output, prompts
from mcpctl.cli.committing import commit_edit
from mcpctl.cli.invocation import Invocation, open_state
from mcpctl.cli.report import Reporter, Tell, sentence
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.edit.exposure import exposure_warnings, store_exposed
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table
from mcpctl.secrets.mask import MASK, shown_arguments
from mcpctl.shell import SYNC
from mcpctl.state.state import State
from mcpctl.store.commit import Committed
from mcpctl.store.disk import Disk
from mcpctl.store.history import Command
from mcpctl.store.ownership import Subject
from mcpctl.store.transaction import StateUpdate, Transaction

Work = Callable[[Edit], Report]  # It only plans, and may be called more than once.


class Writer:
    def __init__(
        self,
        ctx: typer.Context,
        dry_run: options.DryRun = False,
        owner: options.Owner = None,
        adopt: options.Adopt = False,
        force: options.Force = False,
        allow_inline_secrets: options.AllowInlineSecrets = False,
        show_secrets: options.ShowSecrets = False,
        no_sync: options.NoSync = False,
        as_json: options.Json = False,
    ) -> None:
        self._ctx, self.argv = ctx, ctx.obj.argv
        self.dry_run, self.show_secrets, self.as_json = dry_run, show_secrets, as_json
        self.claim, self.allow_inline_secrets = options.claim_of(owner, adopt, force), allow_inline_secrets
        self.may_sync, self.stores_exposed_secrets = not no_sync, not allow_inline_secrets
        self.reporter = Reporter(as_json, dry_run, show_secrets)

    @cached_property
    def state(self) -> State:
        """After a write, it has what was written. After a dry run, what would have been."""
        return open_state(self._ctx)

    def open(self, names: list[str] | None, scope: Scope | None = None) -> State:
        """From here on it works in the project that declares these servers."""
        self.state = open_state(self._ctx, names, scope)
        return self.state

    @property
    def invocation(self) -> Invocation:
        invocation: Invocation = self._ctx.obj
        return invocation

    @property
    def may_ask(self) -> bool:
        return prompts.can_ask() and not (self.reporter.dry_run or self.as_json)

    def keep_out_of_history(self, secrets: Iterable[str]) -> None:
        """For those on the command line that neither their name nor their shape gives away."""
        for secret in secrets:
            self.argv = [
                word.removesuffix(secret) + MASK if word.endswith(secret) else word for word in self.argv
            ]

    def new_edit(self) -> Edit:
        line = output.command_line(["mcpctl", *shown_arguments(self.argv)])
        transaction = Transaction(self.state.disk, Command(line, str(self.state.paths.root)))
        return Edit(self.state, transaction, self.claim, self.allow_inline_secrets, self.may_sync)

    def write(
        self,
        work: Work,
        *,
        named: Sequence[str] = (),
        tell: Tell | None = None,
        ask_first: Callable[[], bool] = lambda: False,
    ) -> Report:
        """The `named` servers reach the clients even if they are as before. `tell` replaces the rows.

        `ask_first` may put a question about the plan, and says whether the answer changes it.
        """
        report = self._planned(work, edit := self.new_edit(), named)

        def plan_again() -> Transaction:
            nonlocal edit, report
            self.state = replace(self.state, disk=Disk())
            report = self._planned(work, edit := self.new_edit(), named)
            return edit.transaction

        if ask_first():
            plan_again()
        if consent := self._ask(report):
            self.claim = replace(self.claim, consent=consent)
            plan_again()
        self._warn_of_a_project_at_home(edit.transaction)
        exposed = list(exposure_warnings(edit.transaction.plans))
        if self.reporter.dry_run:
            report.changed = edit.transaction.changes_stored_state
        else:
            outcome = commit_edit(edit, report, plan_again)
            _correct(report, outcome)
        report.warnings += exposed
        report.changed |= any(change.is_write for change in (*report.changes, *report.in_clients))
        self.state = edit.state_after
        self.reporter.finish(report, edit.transaction.plans, self.state, tell)
        return report

    def change_logins(self, updates: list[StateUpdate], tell: Tell) -> None:
        """A provider has granted or revoked them, which no undo could take back."""

        def work(edit: Edit) -> Report:
            edit.transaction.updates += updates
            edit.transaction.can_be_undone = False
            return Report()

        self.write(work, tell=tell)

    def _planned(self, work: Work, edit: Edit, named: Sequence[str]) -> Report:
        report = work(edit)
        if self.stores_exposed_secrets:
            store_exposed(edit, report, output.note, partial(_is_read_by_a_client, edit.state))
        return _with_clients(report, edit, named)

    def _warn_of_a_project_at_home(self, transaction: Transaction) -> None:
        paths = self.state.paths
        for plan in transaction.plans if paths.root_is_home else ():
            is_made = plan.before.content is None and plan.after.content is not None
            if is_made and plan.target.path in map(paths.file, OVERLAY_NAMES):
                file = output.short_path(plan.target.path)
                output.warning(
                    f"{file} makes your home folder a project. For all your projects, use --scope user."
                )

    def _ask(self, report: Report) -> frozenset[Subject]:
        """On a terminal, a yes stands for --force on the entries that were shown."""
        conflicts = {change.subject: change for change in report.refusals if change.subject}
        if not (conflicts and self.may_ask):
            return frozenset()
        for change in conflicts.values():
            output.note(sentence(change) + ".")
        agrees = prompts.confirm("Change it anyway?" if len(conflicts) == 1 else "Change them all anyway?")
        return frozenset(conflicts if agrees else ())


def _is_read_by_a_client(state: State, file: Path) -> bool:
    from mcpctl.clients.locations import is_a_clients_file

    return is_a_clients_file(state, file)


def _with_clients(report: Report, edit: Edit, named: Sequence[str]) -> Report:
    transaction = edit.transaction
    if not (transaction.steps or transaction.updates or (named and not report.refusals)):
        return report
    report.needs_sync = True
    try:
        if edit.reaches_clients:
            from mcpctl.clients.consent import synced_clients

            report.needs_sync = not (synced_clients(edit.state) or synced_clients(edit.state_after))
            if not report.needs_sync or edit.changes_the_teams_files:
                from mcpctl.sync.follow import follow

                report.extend(follow(edit, named, report.settled_clients))
    except McpctlError as error:
        hint = "The clients are as before. Once that is mended:"
        report.errors.append(error.but(hint=f"{error.hint or ''} {hint}".strip(), fix=SYNC))
    return report


def _correct(report: Report, outcome: Committed) -> None:
    """For the clients whose files could not be written."""

    def is_lost(change: Change) -> bool:
        return change.is_write and change.path in outcome.unwritten

    def failed(change: Change) -> Change:
        error = outcome.errors.get(str(change.client)) or next(iter(outcome.errors.values()))
        problem, is_restricted = error.problem.left_to_a_sync(), change.name in report.restricted
        return replace(change, action="skipped", problem=problem, lifts_restriction=is_restricted)

    followed = {change.client for change in report.in_clients if is_lost(change)}
    lost = {change.path: change for change in report.changes if is_lost(change)}
    for error in [error for part, error in outcome.errors.items() if part not in followed]:
        row = lost.get(Path(error.problem.file or ""))
        if row or not report.in_clients:
            report.errors.append(error.but(scope=row.scope, client=row.client) if row else error)
    report.changes = [change for change in report.changes if not is_lost(change)]
    report.in_clients = [failed(change) if is_lost(change) else change for change in report.in_clients]
    report.warnings += outcome.warnings
    report.changed = outcome.changed_stored_state


def writes(*flags: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these of the `Writer`'s flags, with --dry-run and --json, and the `Writer` itself.

    One without --no-sync changes nothing that the clients would have to follow.
    """
    ctx, *shared = signature(Writer).parameters.values()
    shared = [each for each in shared if each.name in ("dry_run", *flags, "as_json")]

    def decorate(main: Callable[..., None]) -> Callable[..., None]:
        def command(ctx: typer.Context, **given: Any) -> None:
            chosen: Table = {"no_sync": True} | {each.name: given.pop(each.name) for each in shared}
            writer = Writer(ctx, **chosen)
            main(writer, **given)

        _, *own = signature(main).parameters.values()
        vars(command)["__signature__"] = Signature([ctx, *own, *shared])
        command.__doc__, command.__annotations__ = main.__doc__, {}
        return command

    return decorate


# For a command that declares new servers, and for one that changes those that are there.
adds_servers = writes("owner", "adopt", "force", "allow_inline_secrets", "show_secrets", "no_sync")
changes_servers = writes("owner", "force", "allow_inline_secrets", "show_secrets", "no_sync")
