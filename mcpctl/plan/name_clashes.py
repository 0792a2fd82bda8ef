"""A team's file must be the same for everyone, so a clash of names is settled by changing the user's entry.

That entry becomes a launcher, which merges harmlessly, or else it gets another name.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import CLASH_SUFFIX, Location
from mcpctl.clients.registry import connection_keys, has_address
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, overlay, table_at, without
from mcpctl.plan.added_keys import added_to
from mcpctl.plan.diff import Diff
from mcpctl.plan.forms import Form, Placement, written_form
from mcpctl.plan.merging import is_harmful, known_projects, project_files
from mcpctl.problem import Problem
from mcpctl.shell import SYNC, mcpctl
from mcpctl.store.draft import Draft


def settled(
    placements: list[Placement], diffs: list[Diff], *, is_ejecting: bool
) -> tuple[list[Placement], list[Problem]]:
    """The placements, fitted to what the projects' files will hold, and the clashes that are left."""
    (facts, user), here = (diffs[0].facts, diffs[0].location), []
    user_file = facts.snapshot(user.target).draft()
    for diff in diffs[1:]:
        with suppress(McpctlError):
            here.append(_trusted_part(diff).trial())
    above = list(_servers_above(facts, user.client, user_file.data, here))
    taken = {name for table in (*above, diffs[0].desired.entries) for name in table}
    moved: dict[str, Placement] = {}
    for name, each in diffs[0].desired.entries.items():
        if (new := _moved_aside(facts, each, above, user_file, taken, is_ejecting=is_ejecting)) is not each:
            moved[name], taken = new, taken | {new.key}
    kept = [each for each in placements if each.location is not user or each.key not in moved]
    return [*kept, *moved.values()], list(_unsettled(user, [*kept, *moved.values()], here))


def _trusted_part(diff: Diff) -> Diff:
    """Even where trust is not checked, an entry that lacks it must not move the user's."""
    desired, trust = diff.desired, diff.facts.state.trust
    lacking = {name for name, each in desired.entries.items() if trust.pending(each.ours.entry)}
    entries, untouched = without(desired.entries, *lacking), desired.untouched | lacking
    return replace(diff, desired=desired._replace(entries=entries, untouched=untouched))


def _servers_above(facts: Facts, client: Client, user_data: Table, here: list[Draft]) -> Iterator[Table]:
    """Of each file that the client would merge the user's into. Without trust, only what we wrote counts."""
    planned = {draft.label: draft for draft in here}
    for root, is_trusted in known_projects(facts, client, user_data).items():
        for target in project_files(facts, client, root):
            with suppress(McpctlError):
                if str(target.path) in planned or facts.exists(target.path):
                    draft = planned.get(str(target.path)) or facts.snapshot(target).draft()
                    servers = table_at(draft.data, client.table)
                    foreign = [name for name in servers if (*client.table, name) not in draft.ledger.records]
                    yield servers if is_trusted else without(servers, *foreign)


def _moved_aside(
    facts: Facts,
    users: Placement,
    above: list[Table],
    user_file: Draft,
    taken: set[str],
    *,
    is_ejecting: bool,
) -> Placement:
    client, name = users.client, users.key
    if not (uppers := [table[name] for table in above if name in table]):
        return users
    plain, renamed = (added_to(user_file, (*client.table, each)) for each in (name, name + CLASH_SUFFIX))
    added = plain or renamed
    if not _harms(users, added, uppers):
        return users
    if not users.ours.entry.enabled and not added:
        return Placement(users.ours, client)
    while name in taken:
        name += CLASH_SUFFIX
    moved = users._replace(renamed_to=name)
    if is_ejecting:
        loss = f"its name, which a project uses too. As '{name}' it then runs in that project as well"
        return moved._replace(theirs=replace(users.theirs, lost=[*users.theirs.lost, loss]))
    forced = replace(users.ours, forced="a name that a project uses too")
    launcher = written_form(facts, client, forced, users.location)
    return moved if _harms(launcher, added, uppers) else launcher


def _harms(users: Placement, added: Table, uppers: list[Any]) -> bool:
    lower = overlay(added, users.theirs.table)
    # Two launchers merge well, but for variables that were added for the user's server.
    has_own_variables = users.form is Form.LAUNCHER and not connection_keys().isdisjoint(added)
    return any(
        is_harmful(users.client, lower, upper) or (has_own_variables and has_address(upper))
        for upper in uppers
    )


def _unsettled(user: Location, placements: list[Placement], here: list[Draft]) -> Iterator[Problem]:
    """For the user's entries that stay as they are, since this project is not trusted."""
    names = ", ".join(
        f"'{each.key}'"
        for each in placements
        if each.location is user and each.is_written
        if any(is_harmful(user.client, each.theirs.table, one.get((*user.table, each.key))) for one in here)
    )
    if names:
        message = (
            f"{user.client.id} would merge your {names} with this project's own, which is not trusted. "
            "Before you start it here, run `mcpctl trust` and sync again."
        )
        yield Problem("clash", message, fix=mcpctl("trust") + SYNC, severity="warning")
