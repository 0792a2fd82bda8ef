"""Gives each server its placement in one client: the rules for where it goes, or why it has no place."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import LOCAL_ENTRY, Location
from mcpctl.clients.registry import lender_of
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.facts.program_paths import NO_PATHS, program_paths
from mcpctl.formats.values import Table, table_at
from mcpctl.plan import sources, user_file
from mcpctl.plan.candidates import Candidate, Candidates, is_in_user_files
from mcpctl.plan.ejection import Ejection, left_out
from mcpctl.plan.forms import Form, Placement, written_form
from mcpctl.plan.launcher import PATCHED_FLAG, launcher_entry
from mcpctl.plan.on_windows import NeedsBothSides
from mcpctl.policy.restrictions import is_shaped_here, restricts
from mcpctl.problem import Code, Problem
from mcpctl.shell import Fix, mcpctl

_NO_PLACE = ("tracked", "hand-written", "cannot-disable")
USE_THE_USER_SCOPE = "To get it there, declare it with --scope user."


@dataclass(frozen=True, eq=False, repr=False)
class PlacementRules:
    facts: Facts
    client: Client
    locations: dict[Scope, Location]
    hand_written: Scope | None = None  # Its file has hand-written content, and must not be hidden from git.
    reads_anothers_file: bool = False  # In the place of its own project file.
    ejection: Ejection | None = None

    def placements(self, candidates: Candidates, *, with_personal: bool) -> list[Placement]:
        """A personal entry comes last, and takes the place of the team's in the same file."""
        teams = {
            name: self._for_team(each, name in candidates.personal)
            for name, each in candidates.shared.items()
        }
        personal = []
        for name, each in candidates.personal.items():
            own = self._personal(each, teams.get(name)) if with_personal else Placement(each, self.client)
            is_missed = self.reads_anothers_file or (own.problem and own.problem.code in _NO_PLACE)
            may_be_served = (
                is_missed and name not in teams and (own.form is Form.ABSENT or name in self._lacking)
            )
            if self.ejection:
                personal.append(
                    self._without_mcpctl(self.ejection, own, teams, is_missed=bool(may_be_served))
                )
                continue
            personal.append((self._through_the_user_file(each) if may_be_served else None) or own)
        users = [*map(self._for_user, candidates.user.values()), *self._for_local_servers(personal)]
        return [*users, *teams.values(), *personal]

    def _without_mcpctl(
        self, ejection: Ejection, own: Placement, teams: dict[str, Placement], *, is_missed: bool
    ) -> Placement:
        """For a personal entry. Where it has no place, no other may run unrestricted in its stead."""
        ours, name, users = own.ours, own.ours.entry.name, self.locations.get(Scope.user)
        is_accepted, lower = name in ejection.accepted, teams.get(name)
        if is_missed and ours.entry.enabled and user_file.is_local_server(self.facts, ours.entry):
            if not is_accepted or users is None:
                return left_out(own, "not-restricted", "it would run in all your projects")
            return self._at(users, ours)
        if own.problem and own.problem.code == "not-restricted":
            off = self._personal(replace(ours, entry=replace(ours.entry, is_held_off=True)), lower)
            own = (
                own._replace(problem=off.problem or own.problem)
                if off.problem
                else off._replace(problem=own.problem)
            )
        is_unplaced = own.form is Form.ABSENT and own.location is None
        if (
            lower
            and lower.is_written
            and is_unplaced
            and not is_accepted
            and restricts(lower.ours.entry, ours.entry, [])
        ):
            teams[name] = left_out(lower, "not-restricted", "it would lose what your patch restricts")
        return own

    def _through_the_user_file(self, ours: Candidate) -> Placement | None:
        """Where that file is not being written, what an earlier sync put there must do."""
        facts, client, name = self.facts, self.client, ours.entry.name
        is_written = Scope.user in self.locations
        if not ours.is_for(client):
            return None
        if user_file.is_local_server(facts, ours.entry):
            if not user_file.can_find_the_project(facts, client, by_asking=True):
                return None
            if not ours.entry.enabled:
                return Placement(ours, client)
            with suppress(Inexpressible):
                if is_written or LOCAL_ENTRY in self._present:
                    alone = launcher_entry(facts, client, ours, user_file.REASON, [])
                    return Placement(ours, client, Form.SERVED, theirs=alone, renamed_to=LOCAL_ENTRY)
            return None
        users = facts.state.find(name, Scope.user)
        is_served = (
            users is not None
            and facts.state.is_in_use(users)
            and client.is_meant_by(users.config)
            and is_shaped_here(facts.state, name)
            and user_file.must_follow_patches(facts, client, name)
            and (is_written or PATCHED_FLAG in str(self._present.get(name)))
        )
        return Placement(ours, client, Form.SERVED) if is_served else None

    def _for_local_servers(self, personal: list[Placement]) -> Iterator[Placement]:
        facts, location = self.facts, self.locations.get(Scope.user)
        served = [each for each in personal if each.key == LOCAL_ENTRY]
        if location is None or self.ejection:
            return
        # Where this project has been planned, its files are about to change.
        projects = (
            facts.known_projects[bool(personal and not served) :] if LOCAL_ENTRY in self._present else []
        )
        if any(each.ours.is_trusted for each in served) or any(
            user_file.lacking_local_servers(each, self.client) for each in projects
        ):
            with suppress(Inexpressible):
                yield user_file.local_entry(facts, self.client, location)

    def _shows(self, ours: Candidate) -> bool:
        return ours.is_for(self.client) and (ours.entry.enabled or self.client.can_disable)

    def _for_user(self, ours: Candidate) -> Placement:
        client, location = self.client, self.locations.get(Scope.user)
        if location and user_file.must_follow_patches(self.facts, client, ours.entry.name):
            ours = replace(ours.as_launcher(user_file.REASON), follows_patches=True)
        if location and (not client.needs_own_user_file or self.facts.exists(location.target.path)):
            return self._at(location, ours)
        if not (location and self._shows(ours)):
            return Placement(ours, client)
        why = f"the client must create {location.target.path} itself, since a file with only servers stops it"
        return self._absent(ours, "not-set-up", why, f"Set {client.title} up, then sync again.")

    def _for_team(self, ours: Candidate, has_personal: bool) -> Placement:
        client, location = self.client, self.locations.get(Scope.project)
        if location is None:
            is_missed = self._shows(ours) and not has_personal
            return self._without_a_file(ours) if is_missed else Placement(ours, client)
        if self.facts.state.has_lost_its_lock(ours.entry):  # Only tracked files may shape the team's.
            hint = "On an old branch, that is as it should be. Otherwise bring the lock back:"
            absent = self._absent(
                ours, "not-locked", "left as it is, since its lock is gone", hint, mcpctl("lock")
            )
            return absent._replace(form=Form.UNTOUCHED, location=location)
        if ours.is_for(client) or not self._is_borrowed(ours):
            return self._at(location, ours)
        if location.off_list:
            return Placement(ours, client, Form.LISTED_OFF, location)
        if client.can_disable:
            decoy = replace(ours, entry=replace(ours.entry, is_held_off=True), is_decoy=True)
            return self._at(location, decoy)
        return Placement(ours, client)

    def _is_borrowed(self, ours: Candidate) -> bool:
        """Whether the client would find it in another's file, unless its own says otherwise."""
        lender = lender_of(self.client)
        return bool(lender and ours.is_for(lender) and ours.entry.enabled)

    def _at(self, location: Location, ours: Candidate) -> Placement:
        facts, client, is_users = self.facts, self.client, location.scope is Scope.user
        if not ours.is_for(client):
            return Placement(ours, client)
        if not self._shows(ours):
            return Placement(ours, client, Form.LEFT_OUT, location)
        paths, is_tracked = NO_PATHS, False
        if is_users:
            paths = program_paths(facts, client, ours.entry, self._present.get(ours.entry.name))
            is_tracked = client.needs_cmd and not facts.can_hide(location.target)
        try:
            placement = written_form(facts, client, ours, location, paths=paths, is_tracked=is_tracked)
            is_ejected = self.ejection and placement.form is Form.LAUNCHER
            return (
                self.ejection.in_place_of(facts, placement, paths)
                if self.ejection and is_ejected
                else placement
            )
        except NeedsBothSides as reason:
            why = f"it is a Windows program, which the launcher of the Linux side cannot start ({reason})"
            absent = self._absent(ours, "unusable", why, "To change it:", mcpctl("edit", ours.entry.name))
            return absent._replace(form=Form.UNTOUCHED, location=location)
        except Inexpressible:
            return self._absent(ours, "unsupported", "it would expand the '$' in the launcher's name or path")

    @cached_property
    def _lacking(self) -> list[str]:
        return [each.name for each in user_file.lacking_local_servers(self.facts, self.client)]

    @cached_property
    def _present(self) -> Table:
        """The servers that are in the client's user file now."""
        location = self.facts.locations_of(self.client)[Scope.user]
        with suppress(McpctlError):  # Planning that file reports it.
            return table_at(self.facts.snapshot(location.target).document.data, location.table)
        return {}

    def _personal(self, ours: Candidate, teams: Placement | None) -> Placement:
        local, project = self.locations.get(Scope.local), self.locations.get(Scope.project)
        is_in_teams_file = bool(teams and teams.is_written)
        if self.client.merging and (is_in_teams_file or self.facts.state.find(ours.entry.name, Scope.user)):
            ours = ours.as_launcher("a name that it would merge with another scope's")
        if not self._shows(ours):
            return self._switched_off(ours, teams if is_in_teams_file else None)
        if local and self.facts.can_hide(local.target):
            return self._at_local(local, ours)
        if project is None:
            return self._without_a_file(ours)
        if self._may_personalise(project):
            return self._at(project, ours)
        return self._kept_from_git(project, ours, teams)

    def _at_local(self, location: Location, ours: Candidate) -> Placement:
        if self.hand_written is Scope.local:
            absent = self._beside_handwriting(location, ours)
            is_users_own = not self.facts.is_hidden_by_us(location.target.path)  # Then it is no news to git.
            return absent._replace(form=Form.LEFT_OUT, location=location) if is_users_own else absent
        if self.client.local_section:
            ours = replace(ours, folder=sources.folder_for_all_checkouts(self.facts, ours.entry))
        return self._at(location, ours)

    def _switched_off(self, ours: Candidate, teams: Placement | None) -> Placement:
        """For a personal entry that the client must not start, though it would find one of that name."""
        client, state, name = self.client, self.facts.state, ours.entry.name
        in_user_file, main = is_in_user_files(state, name), state.main_local_source
        # The main checkout's entry of this name is in the place that the client has for all checkouts.
        is_mains = client.local_section and main and name in main.servers
        is_mains = is_mains and not sources.is_as_in_main(state, ours.entry)
        if not (teams or is_mains or (in_user_file and not ours.entry.enabled)):
            return Placement(ours, client)
        if not ours.is_trusted and (in_user_file or is_mains):  # A repository must not switch off one's own.
            why = "its entry in this project is not trusted"
            return self._absent(ours, "untrusted", why, "Review it with:", mcpctl("trust"))
        if client.switched_off_list:
            return Placement(ours, client, Form.LISTED_OFF, self.locations[Scope.local])
        if in_user_file or teams is None:
            why = "the client cannot switch off a user-scope server in one project"
            fix = mcpctl("disable", name, scope=Scope.user)
            return self._absent(ours, "cannot-disable", why, "To switch it off everywhere:", fix)
        project = self.locations[Scope.project]
        if not self._may_personalise(project):
            return self._kept_from_git(project, ours, teams)
        is_listed = project.off_list and self._is_borrowed(teams.ours)
        return Placement(ours, client, Form.LISTED_OFF if is_listed else Form.ABSENT, project)

    def _may_personalise(self, project: Location) -> bool:
        return self.facts.can_hide(project.target) and self.hand_written is not Scope.project

    def _kept_from_git(self, project: Location, ours: Candidate, teams: Placement | None) -> Placement:
        """For a personal entry whose only place is a project file that git sees."""
        if teams and teams.form is Form.LAUNCHER:  # That finds the local entry by itself.
            return Placement(ours, self.client)
        if self.facts.can_hide(project.target):
            return self._beside_handwriting(project, ours)
        if not ours.entry.enabled and (teams or is_in_user_files(self.facts.state, ours.entry.name)):
            hint = "It stays on in this client, so switch it off in the client itself."
        elif teams:
            hint = (
                "Set launcher = true on the team's entry, so that it follows each person's login and patches."
            )
        else:
            hint = "Move it to --scope user, or stop tracking that file (git rm --cached)."
        return self._absent(ours, "tracked", "nothing personal goes into a file that git tracks", hint)

    def _beside_handwriting(self, location: Location, ours: Candidate) -> Placement:
        name = location.target.path.relative_to(location.target.root or location.target.path.parent)
        why = f"{name} has hand-written content, which a pull could overwrite if it were hidden from git"
        hint = "If that file is yours alone, list it in .git/info/exclude."
        return self._absent(ours, "hand-written", why, hint)

    def _without_a_file(self, ours: Candidate) -> Placement:
        if self.client.project_files:
            why = "a project file here would reach all your projects"
        else:
            why = "there is no project file to write to"
        return self._absent(ours, "no-project-file", why, USE_THE_USER_SCOPE)

    def _absent(
        self, ours: Candidate, code: Code, why: str, hint: str | None = None, fix: Fix | None = None
    ) -> Placement:
        project = self.locations.get(Scope.project)
        file = project.target.path if project else ours.entry.path
        return Placement(ours, self.client, problem=Problem(code, why, hint, fix, file=file))
