"""A client's own list of the servers that are switched off in one project.

The ledger has a claim for each name that mcpctl put there. A worktree shares the list with the main checkout,
so its own claims end in its source, and a name stays until no checkout claims it.
"""

from pathlib import Path

from mcpctl.facts.facts import Facts
from mcpctl.formats.values import MISSING, KeyPath
from mcpctl.plan import sources
from mcpctl.plan.committed import CommittedEntries
from mcpctl.plan.desired import Desired
from mcpctl.plan.planned import Operation, operation_at
from mcpctl.store.draft import Draft


def update(committed: CommittedEntries, desired: Desired, draft: Draft) -> list[Operation]:
    """Only a name that mcpctl put on the list is ever taken off again."""
    facts, location = committed.facts, desired.location
    path, made = location.off_list or (), draft.ledger.created_paths
    draft.holders[path] = location.holder._replace(is_list=True)
    is_absent = draft.get(path) is MISSING
    current = [] if is_absent else draft.get(path)
    if not isinstance(current, list):
        return []
    claims = {each[len(path) :] for each in made if each[: len(path)] == path and each != path}
    if location.scope.is_shared:
        claims |= {(name,) for name in map(str, current) if committed.has_switched_off(path, name)}
    ours = {claim[0] for claim in claims}
    own_mark = (location.source,) if location.main_source else ()
    wanted = {
        (name,) if sources.is_as_in_main(facts.state, each.entry) else (name, *own_mark)
        for name, each in desired.switched_off.items()
        if name in ours or name not in current
    }
    kept = {claim for claim in claims if desired.spares(claim[0]) or _is_anothers(facts, claim, own_mark)}
    made.difference_update((*path, *claim) for claim in claims)
    made.update((*path, *claim) for claim in kept | wanted)

    gone = sorted(ours - {claim[0] for claim in kept | wanted})
    new = [name for name in desired.switched_off if name not in current]
    if new and is_absent:
        made.add(path)
    updated = [name for name in current if name not in gone] + new
    if not updated and path in made:
        draft.delete(path)
    elif updated != current:
        draft.set(path, updated)
    note = "switched off in this project"
    return [
        operation_at(location, name, "updated" if name in new else "unchanged", note=note, is_off=True)
        for name in desired.switched_off
    ] + [operation_at(location, name, "updated") for name in gone if name in current]


def _is_anothers(facts: Facts, claim: KeyPath, own_mark: KeyPath) -> bool:
    """Whether the claim is of another checkout, which still exists."""
    mark = claim[1:]
    return mark != own_mark and all(facts.is_folder(Path(source).parent) for source in mark)
