"""Says how far an edit has reached the clients."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from mcpctl.cli import output
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.errors import Refused
from mcpctl.state.state import State

_ON, _OFF, _GONE = "now in", "now off in", "gone from"


def lines(state: State, rows: list[Change]) -> Iterator[str]:
    """One for each outcome, with its clients."""
    hindered = {(row.client, row.name) for row in rows if row.problem or row.block}
    clients: dict[str, dict[str, None]] = {_ON: {}, _OFF: {}, _GONE: {}}
    outcomes = [(row, _outcome(state, row)) for row in rows if (row.client, row.name) not in hindered]
    off = {(row.client, row.name) for row, outcome in outcomes if outcome == _OFF}
    for row, outcome in outcomes:
        clients[_OFF if (row.client, row.name) in off else outcome][str(row.client)] = None
    clients[_GONE] = {each: None for each in clients[_GONE] if each not in clients[_ON] | clients[_OFF]}
    yield from (f"{words} {', '.join(found)}" for words, found in clients.items() if found)


def _outcome(state: State, row: Change) -> str:
    """An entry may also go so that a lower scope's takes its place."""
    entry = state.find(row.name, Scope.local if row.scope.in_project else Scope.user)
    is_meant = entry and row.client in entry.config.get("clients", [row.client])
    if row.action == "removed" and not is_meant:
        return _GONE
    return _OFF if row.is_off or (entry and not state.is_in_use(entry)) else _ON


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
