"""What a sync says when an entry is written, and not on each run after it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from mcpctl.clients.adapter import Client
from mcpctl.edit.changes import Change, Remark
from mcpctl.errors import listed
from mcpctl.store import git
from mcpctl.store.plan import Plan

_listed = partial(listed, most=4)


def on_one_file(client: Client, plan: Plan, changes: list[Change]) -> Iterator[Remark]:
    for change in changes:
        if change.dropped:
            keys = f"{client.id}: {', '.join(change.dropped)}"
            yield Remark("keys that were added in the client are gone from {}.", change.name, keys)
        if change.action == "added" and change.key not in (None, change.name):
            sentence = f"{client.id} would merge your {{}} with a project's, so both run there."
            yield Remark(sentence, change.name, f"named '{change.key}'")
    if plan.draft.hidden_from_git and plan.changes_file and plan.target.root and not plan.target.personal:
        name = str(plan.target.path.relative_to(plan.target.root))
        if git.work_tree_of(plan.target.root):
            yield Remark("kept out of git, for its personal entries: {}.", name)
        else:
            yield Remark(
                "there are personal entries in {}. After a `git init`, sync again to hide them.", name
            )


def on_losses(written: list[Change]) -> Iterator[str]:
    """One line for the hints of all clients, and one for the variables that a client does not have."""
    for is_variable, verb, advice in (
        (False, "take", ""),
        (True, "pass on", " Use stored secrets for those."),
    ):
        losses = [
            (lost, each) for each in written for lost in each.lost if lost.startswith("$") is is_variable
        ]
        clients_of: dict[str, dict[str | None, None]] = defaultdict(dict)
        for lost, change in losses:
            clients_of[lost][change.client] = None
        lost_by: dict[str, list[str]] = defaultdict(list)
        for lost, clients in clients_of.items():
            lost_by[_listed(clients)].append(lost)
        if losses:
            what = "; ".join(f"{clients} cannot {verb} {_listed(lost)}" for clients, lost in lost_by.items())
            yield f"left out of {_names([change for _, change in losses])}: {what}.{advice}"


def on_all_files(changes: list[Change]) -> Iterator[str]:
    yield from on_losses([change for change in changes if change.action in ("added", "updated")])
    if deleted := [change for change in changes if change.was_deleted]:
        clients = ", ".join(dict.fromkeys(str(change.client) for change in deleted))
        yield (
            f"deleted in {clients}, and put back: {_names(deleted)}. To keep a server out of some clients, "
            "list the others in its `clients` key. To keep it out of all: mcpctl disable NAME --scope SCOPE"
        )
    yield from _on_blocked([change for change in changes if change.blocked and change.action != "skipped"])
    if launchers := [change for change in changes if change.needs_mcpctl]:
        yield f"teammates need mcpctl on their PATH to start {_names(launchers)}."


def _on_blocked(blocked: list[Change]) -> Iterator[str]:
    if len(blocked) == 1:
        [only] = blocked
        yield f"'{only.name}' is blocked in {only.client}, since {only.blocked}. To mend that: {only.fix}"
    elif blocked:
        clients = _listed(dict.fromkeys(change.client for change in blocked))
        yield f"blocked in {clients}: {_names(blocked)}. For the reasons and what mends them: mcpctl doctor"


def _names(changes: list[Change]) -> str:
    return _listed(dict.fromkeys(f"'{change.name}'" for change in changes))
