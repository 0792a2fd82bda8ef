"""Which members of a list or table come, go and change, by their place in it."""

from dataclasses import dataclass, field
from typing import Any

from mcpctl.formats.values import KeyPath, Table, digest, same

NewMember = tuple[KeyPath, Any]  # The key is empty in a list.


@dataclass
class Changes:
    replaced: dict[int, Any] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    added: dict[int, list[NewMember]] = field(default_factory=dict)  # By the index that they go before.


def list_changes(old: list[Any], new: list[Any]) -> Changes:
    from difflib import SequenceMatcher

    changes = Changes()
    matcher = SequenceMatcher(None, list(map(digest, old)), list(map(digest, new)))
    for kind, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if kind == "equal":
            continue
        paired = min(old_to - old_from, new_to - new_from)
        changes.replaced.update(enumerate(new[new_from : new_from + paired], old_from))
        changes.removed.update(range(old_from + paired, old_to))
        if unpaired := new[new_from + paired : new_to]:
            changes.added[old_to] = [((), value) for value in unpaired]
    return changes


def table_changes(old: Table, new: Table) -> Changes:
    changes = Changes()
    for index, key in enumerate(old):
        if key not in new:
            changes.removed.add(index)
        elif not same(old[key], new[key]):
            changes.replaced[index] = new[key]
    if new_keys := [key for key in new if key not in old]:
        changes.added[len(old)] = [((key,), new[key]) for key in new_keys]
    return changes
