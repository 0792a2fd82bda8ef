"""How every writing command reports and exits."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mcpctl.cli import output, reach
from mcpctl.cli.invocation import REFUSED, Exit, exit_on
from mcpctl.edit.changes import Change, Remark, Report
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.problem import Code, Problem
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.state import State
from mcpctl.store.plan import Plan

Tell = Callable[[Report], None]

_STYLES = {"added": "green", "updated": "green", "removed": "yellow", "skipped": "yellow"}
_WOULD = {"added": "would add", "updated": "would update", "removed": "would remove"}


class Reporter(NamedTuple):
    as_json: bool
    dry_run: bool
    show_secrets: bool = False
    show_diff: bool = True
    check: bool = False

    def finish(self, report: Report, plans: list[Plan], state: State, tell: Tell | None) -> None:
        diffs = self._diffs(plans)
        for text in dict.fromkeys(report.notes):
            output.note(text)
        if tell:
            for text in [] if self.as_json else diffs:
                output.diff(text)
            tell(report)
        elif self.as_json:
            print_json(report, dry_run=self.dry_run, diffs=diffs)
        else:
            self._print(report, diffs)
        is_for_a_person = output.on_terminal() and not (self.dry_run or self.as_json)
        for line in reach.lines(state, report.in_clients) if is_for_a_person else ():
            output.data(line)
        for text in [*_lines_of(report.remarks), *dict.fromkeys(report.warnings)]:
            output.warning(text)
        # A check is about the files, and a restriction that cannot hold is nothing that a sync would mend.
        lifted = [
            each
            for each in (*report.changes, *report.in_clients)
            if each.lifts_restriction and not self.check
        ]
        _explain([each for each in report.changes if each not in lifted])
        _explain([reach.as_warning(each) for each in report.in_clients if each not in lifted])
        failures = reach.failures(lifted)
        for failure in failures:
            output.failure(failure)
        writes = sum(change.is_write for change in report.changes)
        is_edit = not tell and writes and not any(change.client for change in report.changes)
        if report.needs_sync and is_for_a_person and is_edit:
            output.mention_sync()
        errors = report.errors
        if self.check and report.fix and (writes or report.refusals):
            errors = [*errors, out_of_date(writes + len(report.refusals), report.fix)]
        elif self.check and errors:
            output.note("This was a --check, so nothing was written.")
        exit_on(errors)
        for refusal in report.refusals:
            assert refusal.problem
            raise Exit(REFUSED, refusal.problem._replace(message=sentence(refusal), file=refusal.path))
        for failure in failures:
            raise Exit(REFUSED, failure.problem)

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
            planned = sum(change.is_write for change in (*changes, *report.in_clients))
            output.note(f"Dry run: {output.count(planned, 'change')} planned, nothing written.")
        elif not output.on_terminal():
            rows = [
                [c.action, c.name, c.scope, str(c.path), *([c.client] if c.client else [])] for c in changes
            ]
            output.table([], rows)
        elif any(change.client for change in report.changes):
            self._print_by_client(changes)
        else:
            _print_by_file(changes)

    def _print_by_client(self, changes: list[Change]) -> None:
        """One line for all servers that had the same done to them in the same places."""
        places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for each in [each for each in changes if each.is_write]:
            places[each.action, each.name][each.client or output.short_path(each.path)] = None
        names: dict[tuple[str, str], list[str]] = defaultdict(list)
        for (action, name), found in places.items():
            names[action, f"{'from' if action == 'removed' else 'in'} {', '.join(found)}"].append(name)
        for (action, where), group in names.items():
            _print_line(_WOULD[action] if self.dry_run else action, action, group, where)
        unchanged = [change for change in changes if change.action == "unchanged" and not change.block]
        hindered = sum(any(each.is_error for each in change.hindrances) for change in unchanged)
        if len(unchanged) > hindered and not names:
            output.note(f"{len(unchanged) - hindered} already in sync.")
        if hindered:  # A --check is about the files, and its CI machine is not meant to run the servers.
            ending = "." if self.check else ", but not working yet. For the reasons: mcpctl doctor"
            output.note(f"{hindered} unchanged{ending}")


def out_of_date(number: int, fix: Fix) -> Failed:
    """How a failing --check ends, since its rows look like those of a real run."""
    message = f"--check found {output.count(number, 'change')} to make, and nothing was written"
    return Failed(message, "To mend that:", fix=fix, code="out-of-date")


def _print_by_file(changes: list[Change]) -> None:
    names: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for each in [each for each in changes if each.verb != ""]:
        detail = f", {each.detail}" if each.detail and each.action != "skipped" else ""
        where = f"({each.scope}: {output.short_path(each.path)}{detail})"
        names[each.verb or each.action, each.action, where].append(each.name)
    for (verb, action, where), group in names.items():
        _print_line(verb, action, group, where)


def _print_line(verb: str, action: str, names: list[str], where: str) -> None:
    subject = output.styled(output.safe(", ".join(names)), "bold")
    output.data(f"{output.styled(verb, _STYLES.get(action, 'dim'))} {subject} {output.safe(where)}")


def _lines_of(remarks: list[Remark]) -> Iterator[str]:
    groups: dict[tuple[str, tuple[str, ...]], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for sentence, name, detail, command in dict.fromkeys(remarks):
        groups[sentence, command][name] += filter(None, [detail])
    for (sentence, command), details in groups.items():
        entries = [f"'{name}' ({', '.join(each)})" if each else f"'{name}'" for name, each in details.items()]
        name = next(iter(details)) if len(details) == 1 else "NAME"  # For one, it can be copied as it is.
        words = [word for word in command[1:] if not word.startswith("--")]
        flags = dict(word[2:].split("=") for word in command[1:] if word not in words)
        ending = f" {mcpctl(command[0], name, *words, **flags)}" if command else ""
        yield sentence.replace("{}", ", ".join(entries), 1) + ending


def _explain(changes: list[Change]) -> None:
    """One cause often hits many servers in many clients, and is said once."""
    groups: dict[tuple[str | None, ...], list[Change]] = {}
    for change in changes:
        if (problem := change.problem) and problem.code != "held-back":
            is_shared = change.action == "skipped" or (change.client and not change.subject)
            alike = () if is_shared else (change.name, str(change.path))
            hint = None if problem.code == "untrusted" else problem.full_hint
            groups.setdefault((change.action, problem.message, hint, *alike), []).append(change)
    for group in groups.values():
        first = group[0]
        names = ", ".join(dict.fromkeys(f"'{change.name}'" for change in group))
        clients = ", ".join(dict.fromkeys(change.client for change in group if change.client))
        hints = {change.problem.full_hint for change in group if change.problem}
        hint = hints.pop() if len(hints) == 1 else "Review them with: mcpctl trust"
        subject = f"{names} for {clients}" if clients else names
        if first.action == "skipped":
            output.warning(f"skipped {subject}: {first.detail}" + (f". {hint}" if hint else ""))
        else:
            output.error(sentence(first) if len(group) == 1 else f"{subject} {first.detail}", hint)


def sentence(change: Change) -> str:
    return f"'{change.name}' in {output.short_path(change.path)} {change.detail}"


def print_json(report: Report, *, dry_run: bool, diffs: Sequence[str] = ()) -> None:
    rows = json_rows(report.changes)
    for each in [error.problem for error in report.errors if error.problem.server or error.problem.file]:
        rows.append(_row("failed", each.code, each.server, each.scope, each.file) | _in_client(each.client))
    document = {"dry_run": dry_run, "changed": report.changed, "changes": rows}
    output.as_json(document | {"clients": json_rows(report.in_clients)} | ({"diffs": diffs} if diffs else {}))


def outcome_as_json(report: Report) -> Table:
    """For a command whose JSON has no rows of its own."""
    return {"changed": report.changed, "clients": json_rows(report.in_clients)}


def json_rows(changes: list[Change]) -> list[Table]:
    return [
        _row(each.action, each.reason, each.name, each.scope, each.path)
        | _in_client(each.client, each.launcher, each.block)
        for each in changes
    ]


def _row(action: str, reason: Code | None, name: str | None, scope: str | None, path: object) -> Table:
    return {"name": name, "scope": scope, "path": path, "action": action, "reason": reason}


def _in_client(client: str | None, launcher: str | None = None, block: Problem | None = None) -> Table:
    return {"client": client, "launcher": launcher, "blocked": block and block.detail} if client else {}
