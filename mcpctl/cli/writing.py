"""The one path of every command that writes: plan, ask, commit, report."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from inspect import Signature, signature
from pathlib import Path
from typing import Any

import typer

from mcpctl.cli import options, output, prompts
from mcpctl.cli.invocation import open_state
from mcpctl.cli.report import Reporter, sentence
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.checks import readable_secrets
from mcpctl.secrets.mask import MASK, shown_arguments
from mcpctl.state.state import State
from mcpctl.store.commit import commit
from mcpctl.store.disk import Disk
from mcpctl.store.history import Command, History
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
        as_json: options.Json = False,
    ) -> None:
        self._ctx, self.argv = ctx, ctx.obj.argv
        self.dry_run, self.show_secrets, self.as_json = dry_run, show_secrets, as_json
        self.claim, self.allow_inline_secrets = options.claim_of(owner, adopt, force), allow_inline_secrets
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
        return Edit(self.state, transaction, self.claim, self.allow_inline_secrets)

    def write(self, work: Work, *, lists_changes: bool = True) -> Report:
        """Without `lists_changes` the command says itself what it did, which was to no server."""
        report = work(edit := self.new_edit())

        def plan_again() -> Transaction:
            nonlocal edit, report
            self.state = replace(self.state, disk=Disk())
            report = work(edit := self.new_edit())
            return edit.transaction

        if consent := self._ask(report):
            self.claim = replace(self.claim, consent=consent)
            plan_again()
        self._warn_of_a_project_at_home(edit.transaction)
        exposed = list(readable_secrets(edit.transaction.plans))
        if self.reporter.dry_run:
            report.changed = edit.transaction.changes_stored_state
        else:
            outcome = commit(edit.transaction, plan_again, History(self.state.paths.state_folder))
            report.warnings += outcome.warnings
            lost = {c.path: c for c in report.changes if c.is_write and c.path in outcome.unwritten}
            for error in outcome.errors.values():
                row = lost.get(Path(error.problem.file or ""))
                report.errors.append(error.but(scope=row.scope, client=row.client) if row else error)
            report.changes = [c for c in report.changes if not (c.is_write and c.path in lost)]
            report.changed = outcome.changed_stored_state
        report.warnings += exposed
        report.changed |= any(change.is_write for change in report.changes)
        self.state = self.state.after(edit.transaction)
        self.reporter.finish(report, edit.transaction.plans, lists_changes=lists_changes)
        return report

    def update(self, *updates: StateUpdate) -> bool:
        """For a command that changes no config file. Returns whether anything changed."""

        def work(edit: Edit) -> Report:
            edit.transaction.updates += updates
            return Report()

        return self.write(work, lists_changes=False).changed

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


def writes(*flags: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these of the `Writer`'s flags, with --dry-run and --json, and the `Writer` itself."""
    ctx, *shared = signature(Writer).parameters.values()
    shared = [each for each in shared if each.name in ("dry_run", *flags, "as_json")]

    def decorate(main: Callable[..., None]) -> Callable[..., None]:
        def command(ctx: typer.Context, **given: Any) -> None:
            writer = Writer(ctx, **{each.name: given.pop(each.name) for each in shared})
            main(writer, **given)

        _, *own = signature(main).parameters.values()
        vars(command)["__signature__"] = Signature([ctx, *own, *shared])
        command.__doc__, command.__annotations__ = main.__doc__, {}
        return command

    return decorate


# For a command that declares new servers, and for one that changes those that are there.
adds_servers = writes("owner", "adopt", "force", "allow_inline_secrets", "show_secrets")
changes_servers = writes("owner", "force", "allow_inline_secrets", "show_secrets")
