"""How every writing command reports and exits."""

from collections.abc import Iterator
from typing import NamedTuple

import typer

from mcpctl import shell
from mcpctl.cli import output
from mcpctl.cli.invocation import FAILED, REFUSED, exit_code
from mcpctl.edit.changes import OWNERSHIP_REASONS, Change, Remark, Report
from mcpctl.formats.values import Table
from mcpctl.store.plan import Plan

_STYLES = {"added": "green", "updated": "green", "removed": "yellow", "refused": "red", "skipped": "yellow"}
_WOULD = {"added": "would add", "updated": "would update", "removed": "would remove"}


class Reporter(NamedTuple):
    as_json: bool
    dry_run: bool
    show_secrets: bool = False
    show_diff: bool = True
    drift_fails: bool = False

    def finish(self, report: Report, plans: list[Plan], *, lists_changes: bool) -> None:
        diffs = self._diffs(plans)
        for text in report.notes:
            output.note(text)
        if not lists_changes:
            for text in [] if self.as_json else diffs:
                output.diff(text)
        elif self.as_json:
            changes = list(map(change_as_json, report.changes))
            output.as_json(
                {"dry_run": self.dry_run, "changes": changes} | ({"diffs": diffs} if diffs else {})
            )
        else:
            self._print(report, diffs)
        for text in [*_lines_of(report.remarks), *dict.fromkeys(report.warnings)]:
            output.warning(text)
        _explain(report.changes)
        for error in report.errors:
            output.failure(error)

        wrote = any(change.is_write for change in report.changes)
        reached_clients = any(change.client for change in report.changes)
        if wrote and lists_changes and not (reached_clients or self.dry_run or self.as_json):
            output.mention_sync()
        if report.errors:
            raise typer.Exit(max(map(exit_code, report.errors)))
        if report.refusals or (self.drift_fails and wrote):
            raise typer.Exit(FAILED if self.drift_fails else REFUSED)

    def _diffs(self, plans: list[Plan]) -> list[str]:
        if not (self.dry_run and self.show_diff):
            return []
        from mcpctl.cli.diff import diff

        return [
            diff(plan.target.path, plan.before, plan.after, plan.revision, show_secrets=self.show_secrets)
            for plan in plans
            if plan.changes_file
        ]

    def _print(self, report: Report, diffs: list[str]) -> None:
        for text in diffs:
            output.diff(text)
        changes = [change for change in report.changes if change.action != "refused"]
        if self.dry_run and self.show_diff:
            planned = sum(change.is_write for change in changes)
            output.note(f"Dry run: {output.count(planned, 'change')} planned, nothing written.")
        elif not output.on_terminal():
            rows = [
                [c.action, c.name, c.scope, str(c.path), *([c.client] if c.client else [])] for c in changes
            ]
            output.table([], rows)
        elif any(change.client for change in report.changes):
            self._print_by_client(changes)
        elif any(change.found_in for change in changes):
            _print_imported(changes)
        else:
            for change in [change for change in changes if change.verb != ""]:
                where = f"{change.scope}: {output.short_path(change.path)}"
                where += f", {change.detail}" if change.detail and change.action != "skipped" else ""
                action = output.styled(change.verb or change.action, _STYLES.get(change.action, "dim"))
                output.data(
                    f"{action} {output.styled(output.safe(change.name), 'bold')} ({output.safe(where)})"
                )

    def _print_by_client(self, changes: list[Change]) -> None:
        rows: list[list[output.Cell]] = [
            [
                (_WOULD.get(c.action, c.action) if self.dry_run else c.action, _STYLES[c.action]),
                (c.name, "bold"),
                c.client or "",
                (_where(c), "dim"),
            ]
            for c in changes
            if c.action != "unchanged"
        ]
        if rows:
            output.table([""] * 4, rows)
        if unchanged := sum(change.action == "unchanged" and not change.blocked for change in changes):
            output.note(f"{unchanged} already in sync.")


def _print_imported(changes: list[Change]) -> None:
    rows: list[list[output.Cell]] = [
        [(c.action, _STYLES[c.action]), (c.name, "bold"), c.scope, (f"from {', '.join(c.found_in)}", "dim")]
        for c in changes
        if c.is_write
    ]
    if rows:
        output.table([""] * 4, rows)
    if unchanged := sum(change.action == "unchanged" for change in changes):
        output.note(f"{unchanged} declared already.")


def _where(change: Change) -> str:
    if change.action == "skipped":
        return ""
    return output.short_path(change.path) + (" (launcher)" if change.launcher else "")


def _lines_of(remarks: list[Remark]) -> Iterator[str]:
    groups: dict[str, dict[str, list[str]]] = {}
    for remark in dict.fromkeys(remarks):
        groups.setdefault(remark.sentence, {}).setdefault(remark.name, []).extend(
            filter(None, [remark.detail])
        )
    for text, details in groups.items():
        entries = [f"'{name}' ({', '.join(each)})" if each else f"'{name}'" for name, each in details.items()]
        if len(details) == 1:  # The command can then be copied as it is.
            text = text.replace(" NAME", f" {shell.quote(next(iter(details)))}")
        yield text.replace("{}", ", ".join(entries), 1)


def _explain(changes: list[Change]) -> None:
    """One cause often hits many servers in many clients, and is said once."""
    groups: dict[tuple[str | None, ...], list[Change]] = {}
    for change in changes:
        if change.action in ("refused", "skipped") and change.reason != "held-back":
            is_shared = change.action == "skipped" or (
                change.client and change.reason not in OWNERSHIP_REASONS
            )
            alike = () if is_shared else (change.name, str(change.path))
            groups.setdefault(
                (change.action, change.detail, None if change.reason == "untrusted" else change.hint, *alike),
                [],
            ).append(change)
    for group in groups.values():
        first = group[0]
        names = ", ".join(dict.fromkeys(f"'{change.name}'" for change in group))
        clients = ", ".join(dict.fromkeys(change.client for change in group if change.client))
        hint = first.hint if len({change.hint for change in group}) == 1 else "Review them with: mcpctl trust"
        subject = f"{names} for {clients}" if clients else names
        if first.action == "skipped":
            output.warning(f"skipped {subject}: {first.detail}" + (f". {hint}" if hint else ""))
        else:
            output.error(sentence(first) if len(group) == 1 else f"{subject} {first.detail}", hint)


def sentence(change: Change) -> str:
    return f"'{change.name}' in {output.short_path(change.path)} {change.detail}"


def change_as_json(change: Change) -> Table:
    fields = {
        "name": change.name,
        "scope": change.scope,
        "path": str(change.path),
        "action": change.action,
        "reason": change.reason,
    }
    in_client = {"client": change.client, "launcher": change.launcher, "blocked": change.blocked}
    return fields | (in_client if change.client else {})
