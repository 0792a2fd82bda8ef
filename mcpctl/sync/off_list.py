"""A client's own list of the servers that are switched off in one project."""

from mcpctl.formats.values import MISSING, KeyPath
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Outcome


def update(draft: Draft, path: KeyPath, names: list[str], *, may_prune: bool) -> dict[str, Outcome]:
    """Puts `names` on the list. Only a name that mcpctl put there is ever taken off again."""
    made, is_absent = draft.ledger.made, draft.get(path) is MISSING
    current = [] if is_absent else draft.get(path)
    if not isinstance(current, list):
        return {}
    ours = {each[-1] for each in made if each[:-1] == path}
    gone = sorted(ours.difference(names)) if may_prune else []
    new = [name for name in names if name not in current]
    made.difference_update((*path, name) for name in gone)
    made.update((*path, name) for name in new)
    if new and is_absent:
        made.add(path)
    updated = [name for name in current if name not in gone] + new
    if not updated and path in made:
        draft.delete(path)
    elif updated != current:
        draft.set(path, updated)
    outcomes = {name: Outcome("updated" if name in new else "unchanged") for name in names}
    return outcomes | {name: Outcome("updated") for name in gone if name in current}
