"""What a sync says when an entry is written, and not on each run after it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mcpctl.edit.changes import Change
from mcpctl.store import git
from mcpctl.store.plan import Plan


def on_one_file(plan: Plan, changes: list[Change]) -> Iterator[str]:
    if written := [change for change in changes if change.action in ("added", "updated")]:
        yield from on_lost_hints(str(written[0].client), {change.name: change.lost for change in written})
    for change in changes:
        if change.action == "removed" and change.lost:
            keys = ", ".join(change.lost)
            yield f"{change.client}: '{change.name}' goes with keys that were added there ({keys})."
        if change.action == "added" and change.key not in (None, change.name):
            yield (
                f"{change.client} would merge your '{change.name}' with a project's, so yours is "
                f"'{change.key}' there, and runs beside it."
            )
    if plan.draft.hidden_from_git and plan.changes_file and plan.target.root and not plan.target.personal:
        name = plan.target.path.relative_to(plan.target.root)
        if git.work_tree_of(plan.target.root):
            yield f"{name} has personal entries, so it is kept out of git."
        else:
            yield f"{name} has personal entries. After a `git init`, sync again to keep it out of git."


def on_lost_hints(client: str, lost: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """One line for all the servers that lose the same."""
    names = defaultdict(list)
    for name, hints in lost.items():
        if hints:
            names[", ".join(hints)].append(f"'{name}'")
    for loss, losers in names.items():
        yield f"{client} cannot take from {', '.join(losers)}: {loss}"


def on_all_files(changes: list[Change]) -> Iterator[str]:
    if deleted := [change for change in changes if change.was_deleted]:
        clients = ", ".join(dict.fromkeys(str(change.client) for change in deleted))
        yield (
            f"deleted in {clients}, and put back: {_names(deleted)}. To keep a server out of some clients, "
            "list the others in its `clients` key. To keep it out of all: mcpctl disable NAME --scope SCOPE"
        )
    if launchers := [change for change in changes if change.needs_mcpctl]:
        yield f"teammates need mcpctl on their PATH to start {_names(launchers)}."


def _names(changes: list[Change]) -> str:
    return ", ".join(dict.fromkeys(f"'{change.name}'" for change in changes))
