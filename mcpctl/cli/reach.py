"""Says how far an edit has reached the clients."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from mcpctl.cli import output
from mcpctl.config.client_ids import is_chosen
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.errors import Refused, listed
from mcpctl.state.state import State

_ON, _OFF, _GONE = "now in", "now off in", "gone from"


def lines(state: State, rows: list[Change]) -> Iterator[str]:
    """One for each outcome, with its clients, and with its servers if they did not all fare alike."""
    hindered = {(row.client, row.name) for row in rows if row.problem or row.block}
    outcomes = [(row, _outcome(state, row)) for row in rows if (row.client, row.name) not in hindered]
    # An entry for this project hides the user's.
    hidden = {
        (row.client, row.name) for row, outcome in outcomes if row.scope.in_project and outcome != _GONE
    }
    outcomes = [
        (row, how) for row, how in outcomes if row.scope.in_project or (row.client, row.name) not in hidden
    ]
    off = {(row.client, row.name) for row, outcome in outcomes if outcome == _OFF}
    staying = {row.client for row, outcome in outcomes if outcome != _GONE}
    groups: dict[str, list[Change]] = {_ON: [], _OFF: [], _GONE: []}
    for row, outcome in outcomes:
        if outcome != _GONE or row.client not in staying:
            groups[_OFF if (row.client, row.name) in off else outcome].append(row)
    names = {
        words: listed(sorted({row.name for row in group}), 6) for words, group in groups.items() if group
    }
    for words, subject in names.items():
        clients = ", ".join(dict.fromkeys(str(row.client) for row in groups[words]))
        yield (
            f"{output.safe(subject)} {words} {clients}"
            if len({*names.values()}) > 1
            else f"{words} {clients}"
        )


def _outcome(state: State, row: Change) -> str:
    """An entry may also go so that a lower scope's takes its place."""
    entry = state.find(row.name, Scope.local if row.scope.in_project else Scope.user)
    if row.action == "removed" and not (entry and _is_meant_for(state, entry, str(row.client))):
        return _GONE
    return _OFF if row.is_off or (entry and not state.is_in_use(entry)) else _ON


def _is_meant_for(state: State, entry: Entry, client: str) -> bool:
    return is_chosen(client, entry.config.get("clients")) and not state.trust.pending(entry)


def _cause(row: Change) -> str:
    if row.action != "refused":
        return str(row.detail)
    subject = "it" if row.reason == "untrusted" else f"its entry in {output.short_path(row.path)}"
    return f"{subject} {row.detail}"


def as_warning(row: Change) -> Change:
    """A client that refuses a new server or a change does not make the edit fail."""
    if not (row.problem and row.action == "refused"):
        return row
    return replace(row, action="skipped", problem=row.problem._replace(message=_cause(row)))


def failures(lifted: list[Change]) -> list[Refused]:
    """One for each cause."""
    groups: dict[tuple[str, str | None], list[Change]] = defaultdict(list)
    for row in lifted:
        groups[_cause(row), row.problem.full_hint if row.problem else None].append(row)
    found = []
    for (cause, hint), rows in groups.items():
        names = ", ".join(dict.fromkeys(f"'{row.name}'" for row in rows))
        clients = ", ".join(dict.fromkeys(str(row.client) for row in rows))
        message = f"{clients} can still use {names} as before, since {cause}"
        found.append(Refused(message, hint, code="not-restricted", file=rows[0].path))
    return found
