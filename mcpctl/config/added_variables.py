"""Variables that were added to a launcher's entry in a client. They may be one program's credentials."""

from collections.abc import Iterable

from mcpctl.formats.values import Table, digest

PASS_VARIABLE = "MCPCTL_PASS_ENV"  # It has their names, and may have a mark of that program.
_MARK = "for:"


def _mark_of(config: Table) -> str:
    return _MARK + digest(config.get("command"))[:8]


def passing(names: Iterable[str], config: Table) -> str:
    return " ".join([*sorted(names), _mark_of(config)])


def is_meant_for(passed: str, config: Table) -> bool:
    return all(word == _mark_of(config) for word in passed.split() if word.startswith(_MARK))
