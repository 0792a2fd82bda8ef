"""With the `gateway` setting, one entry of a client's user file takes the place of its single ones.

A single entry stays where the gateway could not stand for it, and the gateway then leaves that server out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import config_or_nothing
from mcpctl.clients.locations import GATEWAY_ENTRY, LOCAL_ENTRY, Location
from mcpctl.clients.policies import ban_by
from mcpctl.clients.registry import has_address
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.facts.program_paths import ProgramPaths, program_paths
from mcpctl.formats.values import flattened
from mcpctl.plan.added_keys import added_to
from mcpctl.plan.diff import Diff
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.gateway_servers import is_ruled_by_the_client
from mcpctl.plan.launcher import gateway_entry, launcher_entry
from mcpctl.plan.targets import is_listed_by_the_team
from mcpctl.plan.user_file import GATEWAY_REASON, knows_the_project, read_in_project, serving_candidate
from mcpctl.problem import Problem
from mcpctl.store import ownership
from mcpctl.store.draft import Draft

_UNMENDED = ("blocked", "untrusted", "not-set-up", "unsupported", "unusable")  # By a gateway.


@dataclass(frozen=True, eq=False, repr=False)
class Gateway:
    facts: Facts
    client: Client
    user: Location | None  # None unless it is being written. What an earlier sync put there must then do.
    diffs_for: Callable[[list[Placement]], list[Diff]]
    borrows_the_teams: bool  # It reads another client's project file, which has the team's servers.

    def in_place_of(self, singles: list[Placement]) -> tuple[list[Placement], list[Problem]]:
        try:
            entry = self._entry()
        except Inexpressible as reason:
            message = f"{self.client.id} gets no gateway, since {reason}."
            return singles, [Problem("unsupported", message, severity="warning")]
        if entry is None and GATEWAY_ENTRY not in self._present:
            return singles, []
        staying = set(self._changed_by_others([*singles, *filter(None, [entry])]))
        if entry and (GATEWAY_ENTRY, False) in staying:  # The sync says why it is not written.
            return [*singles, entry], []
        sides: dict[tuple[str, bool], list[Placement]] = defaultdict(list)
        for each in [each for each in singles if each.ours.entry.name != LOCAL_ENTRY]:
            sides[each.ours.entry.name, each.ours.audience != "user"].append(each)
        staying |= {side for side, placements in sides.items() if not self._can_serve(placements)}
        # The gateway leaves out each name that the client has, so it could not serve a project's version.
        staying |= {(name, True) for name, in_project in staying if not in_project}
        served = [
            one
            for side, placements in sides.items()
            for one in (placements if side in staying else self._served(placements))
        ]
        needs_local = any(each.key == LOCAL_ENTRY and each.form is Form.SERVED for each in served)
        kept = [each for each in singles if needs_local and each.ours.entry.name == LOCAL_ENTRY]
        return [*filter(None, [entry]), *kept, *served], []

    @cached_property
    def _present(self) -> dict[str, object]:
        return self.facts.servers_at(self.facts.locations_of(self.client)[Scope.user])

    def _entry(self) -> Placement | None:
        facts, client, user = self.facts, self.client, self.user
        if facts.is_across_wsl(client):
            raise Inexpressible("it runs on the Windows side of WSL")
        if user is None or (client.needs_own_user_file and not facts.exists(user.target.path)):
            return None
        entries = [each for each in facts.state.entries_to_serve(Scope.user) if not each.defects]
        found = (program_paths(facts, client, each, self._present.get(GATEWAY_ENTRY)) for each in entries)
        paths = ProgramPaths(folders=tuple(dict.fromkeys(one for each in found for one in each.folders)))
        theirs = gateway_entry(facts, client, entries, GATEWAY_REASON, paths.launcher_flags)
        rules = facts.policy_of(client, in_project=False)
        if ban := ban_by(rules, GATEWAY_ENTRY, config_or_nothing(client, theirs.table)):
            raise Inexpressible(f"{ban.reason} as {GATEWAY_ENTRY}")
        settings = replace(here := facts.settings_of(client), root=None, files=here.files[:1])
        for switch in client.switches(settings, GATEWAY_ENTRY, Scope.user):
            raise Inexpressible(f"for {GATEWAY_ENTRY}, {switch.reason.format(switch.file.path)}")
        return Placement(serving_candidate(facts, GATEWAY_ENTRY), client, Form.LAUNCHER, user, theirs)

    def _changed_by_others(self, placements: list[Placement]) -> Iterator[tuple[str, bool]]:
        """Entries that a sync would refuse, or to which keys were added, such as a filter or a token."""
        for diff in self.diffs_for(placements):
            with suppress(McpctlError):  # Planning that file reports it.
                draft = self.facts.snapshot(diff.location.target).draft()
                for each in diff.apply(draft):
                    if each.placement and (each.problem or not _is_plain(draft, diff.location, each.key)):
                        yield each.name, each.placement.ours.audience != "user"

    def _can_serve(self, placements: list[Placement]) -> bool:
        facts, client = self.facts, self.client
        entry, in_project = placements[-1].ours.entry, placements[-1].ours.audience != "user"
        if any(each.problem and each.problem.code in _UNMENDED for each in placements):
            return False
        if any("required" in each.theirs.table for each in placements):  # The client itself insists on it.
            return False
        if in_project:
            if is_ruled_by_the_client(facts, client, entry):
                return False
            is_teams = any(each.ours.audience == "shared" for each in placements)
            return knows_the_project(client) and not (is_teams and self._has_a_teams_file)
        return not any(self._needs_it_single(project, entry) for project in facts.known_projects)

    def _needs_it_single(self, project: Facts, entry: Entry) -> bool:
        """For one of the user's."""
        client, name = self.client, entry.name
        is_blind = client.project_files and not knows_the_project(client)
        if is_blind and project.state.scopes_with(name)[-1].in_project:  # Only a single one gives way.
            return True
        # A project's entry with only a switch or a filter is merged into the user's, and is invalid alone.
        found = (project.servers_at(each).get(name) for each in read_in_project(project, client))
        is_amended = any(isinstance(each, dict) and not has_address(each) for each in found)
        return is_amended or is_ruled_by_the_client(project, client, entry)

    def depends_on_the_project(self, singles: list[Placement]) -> bool:
        """Then a later sync must look at this one, wherever that runs."""
        users = [each.ours.entry for each in singles if each.ours.audience == "user"]
        declared = [each for each in users if each.name != LOCAL_ENTRY]
        return len(users) < len(singles) or any(self._needs_it_single(self.facts, each) for each in declared)

    @cached_property
    def _has_a_teams_file(self) -> bool:
        project = self.facts.locations_of(self.client).get(Scope.project)
        is_tracked = project is not None and not self.facts.can_hide(project.target)
        return is_tracked or self.borrows_the_teams or is_listed_by_the_team(self.facts, self.client, ())

    def _served(self, placements: list[Placement]) -> list[Placement]:
        """The last is the one in effect."""
        ours, client = placements[-1].ours, self.client
        replaced = [each.location for each in placements if each.is_written and each.location]
        gone = [Placement(ours, client, Form.SUPERSEDED, location) for location in replaced]
        if not (ours.is_for(client) and ours.entry.enabled):
            return gone
        try:
            alone = launcher_entry(self.facts, client, ours, GATEWAY_REASON, [])
        except Inexpressible:
            return placements
        return [*gone, Placement(ours, client, Form.SERVED, theirs=alone, renamed_to=GATEWAY_ENTRY)]


def _is_plain(draft: Draft, location: Location, key: str) -> bool:
    path = (*location.table_in(draft.data), key)
    record = ownership.record_at(draft, path)
    if record is None or location.scope_of(record.source) is None:
        return False
    # Some clients add `"disabled": false` or an empty list to each entry.
    added = flattened(added_to(draft, path)) if key != GATEWAY_ENTRY else {}
    return all(bool(value) == (keys[-1] == "enabled") for keys, value in added.items())
