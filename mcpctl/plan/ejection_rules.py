"""Where each server goes in a client that is ejected. No restriction is lifted on the way unless accepted."""

from dataclasses import dataclass, field, replace

from mcpctl.clients.locations import LOCAL_ENTRY, Location
from mcpctl.config.scopes import Scope
from mcpctl.facts.program_paths import ProgramPaths
from mcpctl.plan.candidates import Candidate, Candidates
from mcpctl.plan.ejection import Ejection, left_out
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.placement import PlacementRules
from mcpctl.plan.user_file import is_local_server
from mcpctl.policy.restrictions import restricts

LOSES_A_PATCH = "it would lose what a patch of yours restricts"


@dataclass(frozen=True, eq=False, repr=False)
class EjectionRules(PlacementRules):
    ejection: Ejection = field(kw_only=True)

    def placements(self, candidates: Candidates, *, with_personal: bool) -> list[Placement]:
        found = super().placements(candidates, with_personal=with_personal)
        teams = {each.key: each for each in found if each.ours.audience == "shared"}
        personal = {
            each.ours.entry.name: self._off_if_left_out(each, teams.get(each.key))
            for each in found
            if each.ours.audience == "personal"
        }
        lower = [each for each in found if each.ours.audience != "personal" and each.key != LOCAL_ENTRY]
        return [*(self._below(each, personal.get(each.key), teams) for each in lower), *personal.values()]

    def _written(
        self, location: Location, ours: Candidate, paths: ProgramPaths, *, is_tracked: bool
    ) -> Placement:
        placement = super()._written(location, ours, paths, is_tracked=is_tracked)
        is_launcher = placement.form is Form.LAUNCHER
        return self.ejection.in_place_of(self.facts, placement, paths) if is_launcher else placement

    def _beside_the_project(self, missed: Placement) -> Placement:
        ours, users = missed.ours, self.locations.get(Scope.user)
        if self._user_file.serving(missed).form is not Form.SERVED or not is_local_server(
            self.facts, ours.entry
        ):
            return missed
        if users is None or not self.ejection.accepts(self.client, ours.entry.name):
            return left_out(missed, "not-restricted", "it would run in all your projects")
        return self._at(users, ours)

    def _off_if_left_out(self, own: Placement, teams: Placement | None) -> Placement:
        """Or the client would start a lower scope's entry in its place."""
        if not (own.problem and own.problem.code == "not-restricted" and own.location):
            return own
        off = self._personal(replace(own.ours, entry=replace(own.ours.entry, is_held_off=True)), teams)
        return own._replace(location=None) if off.problem else off._replace(problem=own.problem)

    def _below(self, lower: Placement, own: Placement | None, teams: dict[str, Placement]) -> Placement:
        name, is_users = lower.key, lower.ours.audience == "user"
        if not lower.is_written or self.ejection.accepts(self.client, name):
            return lower
        is_unplaced = (
            own and own.form is Form.ABSENT and own.location is None and not (is_users and name in teams)
        )
        # A client that could not keep to the patch with mcpctl loses nothing now.
        did_hold = lower.is_ejected or (own and own.problem and own.problem.code == "not-restricted")
        is_lifted = own and is_unplaced and did_hold and restricts(lower.ours.entry, own.ours.entry, [])
        if is_lifted or (is_users and (self.client.id, name) in self.ejection.withheld):
            return left_out(lower, "not-restricted", LOSES_A_PATCH)
        return lower
