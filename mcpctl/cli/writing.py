"""How every writing command goes: plan, ask, commit, report."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import typer

from mcpctl.cli import output, prompts
from mcpctl.cli.invocation import open_state
from mcpctl.cli.report import Reporter, sentence
from mcpctl.config.paths import OVERLAY_NAMES
from mcpctl.edit.changes import Report
from mcpctl.edit.exposure import readable_secrets
from mcpctl.secrets.mask import MASK, shown_arguments
from mcpctl.store.commit import commit
from mcpctl.store.history import Command, History
from mcpctl.store.ownership import Claim, Subject
from mcpctl.store.transaction import Transaction

Work = Callable[[Transaction, Claim], Report]  # It only plans, and may be called more than once.


class Writer:
    def __init__(self, ctx: typer.Context, reporter: Reporter, names: list[str] | None = None) -> None:
        """With `names`, it works in the project that declares them."""
        self.state = open_state(ctx, names)
        self._reporter, self._argv = reporter, ctx.obj.argv

    @property
    def may_ask(self) -> bool:
        return prompts.can_ask() and not (self._reporter.dry_run or self._reporter.as_json)

    def keep_out_of_history(self, secrets: Iterable[str]) -> None:
        """For those on the command line that neither their name nor their shape gives away."""
        for secret in secrets:
            self._argv = [
                word.removesuffix(secret) + MASK if word.endswith(secret) else word for word in self._argv
            ]

    def write(self, work: Work, claim: Claim, *, drift_fails: bool = False) -> Report:
        transaction = self._transaction()
        report = work(transaction, claim)

        def plan_again() -> Transaction:
            nonlocal transaction, report
            self.state.forget_files()
            transaction = self._transaction()
            report = work(transaction, claim)
            return transaction

        if consent := self._ask(report):
            claim = replace(claim, consent=consent)
            plan_again()
        self._warn_of_a_project_at_home(transaction)
        exposed = list(readable_secrets(transaction.plans))
        if not self._reporter.dry_run:
            outcome = commit(transaction, plan_again, History(self.state.paths.state_folder))
            report.warnings += outcome.warnings
            report.errors += outcome.errors.values()
            report.changes = [
                change
                for change in report.changes
                if not (change.is_write and change.path in outcome.unwritten)
            ]
        report.warnings += exposed
        self._reporter.finish(report, transaction.plans, drift_fails=drift_fails)
        return report

    def _transaction(self) -> Transaction:
        line = output.command_line(["mcpctl", *shown_arguments(self._argv)])
        return Transaction(Command(line, str(self.state.paths.root)))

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
