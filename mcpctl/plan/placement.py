"""Gives each server its placement in one client: the rules for where it goes, or why it has no place."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import is_launcher
from mcpctl.clients.locations import Location
from mcpctl.clients.policies import Ban
from mcpctl.clients.registry import lender_of
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.facts.program_paths import NO_PATHS, ProgramPaths, program_paths
from mcpctl.formats.values import table_at
from mcpctl.plan import sources
from mcpctl.plan.candidates import Candidate, Candidates, is_in_user_files, without_its_lock
from mcpctl.plan.client_policy import evaded
from mcpctl.plan.forms import Form, Placement, written_form
from mcpctl.plan.on_windows import NeedsBothSides
from mcpctl.plan.user_file import REASON, UserFile
from mcpctl.problem import Code, Problem
from mcpctl.shell import Fix, editing, mcpctl

_NO_PLACE = ("tracked", "hand-written", "cannot-disable")
RESERVED = "a built-in of the client has that name"
USE_THE_USER_SCOPE = "To get it there, declare it with --scope user."


def _as_a_decoy(ours: Candidate) -> Candidate:
    return replace(ours, entry=replace(ours.entry, is_held_off=True), is_decoy=True)


@dataclass(frozen=True, eq=False, repr=False)
class PlacementRules:
    facts: Facts
    client: Client
    locations: dict[Scope, Location]
    hand_written: Scope | None = None  # Its file has hand-written content, and must not be hidden from git.
    reads_anothers_file: bool = False  # In the place of its own project file.

    def placements(self, candidates: Candidates, *, with_personal: bool) -> list[Placement]:
        """A personal entry comes last, and takes the place of the team's in the same file."""
        teams = {
            name: self._for_team(each, name in candidates.personal)
            for name, each in candidates.shared.items()
        }
        personal = []
        for name, each in candidates.personal.items():
            if (mine := self._by_its_clients(each) if with_personal else each) is None:
                continue
            own = self._personal(mine, teams.get(name)) if with_personal else Placement(each, self.client)
            is_missed = self.reads_anothers_file or (own.problem and own.problem.code in _NO_PLACE)
            personal.append(self._beside_the_project(own) if is_missed and name not in teams else own)
        personal = [self._within_its_policy(each, in_project=True) for each in personal]
        users = [
            self._within_its_policy(self._for_user(each), in_project=False)
            for each in candidates.user.values()
        ]
        overridden = {each.ours.entry.name for each in personal if each.form is not Form.ABSENT}
        others = [
            each
            for each in (*users, *teams.values())
            if with_personal and each.ours.entry.name not in overridden
        ]
        personal += [one for each in others for one in self._kept_off_here(each)]
        return [*users, *self._user_file.entry_for(personal), *teams.values(), *personal]

    def _by_its_clients(self, ours: Candidate) -> Candidate | None:
        """A patch that leaves this client out is a `disable` to it. None if it is only about others."""
        entry = ours.entry
        patches = [each.raw for each in entry.layers if each.scope.rank > entry.base.scope.rank]
        lower = self.facts.state.find(entry.name, entry.base.scope)
        if not (
            any("clients" in each for each in patches) and lower and self.client.is_meant_by(lower.config)
        ):
            return ours
        if not ours.is_for(self.client):
            return _as_a_decoy(ours)
        is_as_below = all(each.keys() == {"clients"} for each in patches) and not entry.is_held_off
        return None if is_as_below and not ours.forced and not entry.profiles else ours

    def _within_its_policy(self, placement: Placement, *, in_project: bool) -> Placement:
        ban = evaded(self.facts.policy_of(self.client, in_project=in_project), placement)
        return (
            self._banned(placement, ban, ", and mcpctl's form of it would get around that")
            if ban
            else placement
        )

    def _kept_off_here(self, placement: Placement) -> Iterator[Placement]:
        """The team's entry, or the user's, must not change for one machine's or one project's policy."""
        ban = evaded(self.facts.policy_of(self.client, in_project=True), placement)
        if ban and self.client.switched_off_list and (local := self.locations.get(Scope.local)):
            yield Placement(placement.ours, self.client, Form.LISTED_OFF, local)
            yield self._banned(placement, ban)
        elif ban:
            yield self._banned(placement, ban, ". Its entry gets around that, so switch it off in the client")

    def _banned(self, placement: Placement, ban: Ban, more: str = "") -> Placement:
        file = placement.location.target.path if placement.location else placement.ours.entry.path
        return Placement(
            placement.ours,
            self.client,
            problem=Problem("blocked", ban.reason + more, fix=editing(ban.file), file=file),
        )

    @cached_property
    def _user_file(self) -> UserFile:
        return UserFile(self.facts, self.client, self.locations.get(Scope.user))

    def _beside_the_project(self, missed: Placement) -> Placement:
        return self._user_file.serving(missed)

    def _shows(self, ours: Candidate) -> bool:
        return ours.is_for(self.client) and (ours.entry.enabled or self.client.can_disable)

    def _for_user(self, ours: Candidate) -> Placement:
        client, location = self.client, self.locations.get(Scope.user)
        if location and self._user_file.must_follow_patches(ours.entry.name):
            ours = replace(ours.as_launcher(REASON), follows_patches=True)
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
        if self.facts.state.has_lost_its_lock(ours.entry) and self._was_written_unlocked(location, ours):
            ours = without_its_lock(self.facts.state, ours)
        if ours.is_for(client) or not self._is_borrowed(ours):
            return self._at(location, ours)
        if location.off_list:
            return Placement(ours, client, Form.LISTED_OFF, location)
        if client.can_disable:
            return self._at(location, _as_a_decoy(ours))
        return Placement(ours, client)

    def _was_written_unlocked(self, location: Location, ours: Candidate) -> bool:
        """As on a branch from before the lock, whose tracked files a lock of this machine must not shape."""
        with suppress(McpctlError):
            data, pin = self.facts.snapshot(location.target).document.data, ours.entry.pin
            present = table_at(data, location.table_in(data)).get(ours.entry.name)
            is_pinned = pin and pin.version in str(present)
            return present is not None and not (is_pinned or is_launcher(self.client, present))
        return False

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
        if is_users and client.has_built_in(ours.entry.name, self._user_file.present):
            fix = mcpctl("rename", ours.entry.name, "NAME")
            problem = Problem("reserved", RESERVED, "Give it another:", fix, file=location.target.path)
            return Placement(ours, client, Form.UNTOUCHED, location, problem=problem)
        paths, is_tracked = NO_PATHS, False
        if is_users:
            paths = program_paths(facts, client, ours.entry, self._user_file.present.get(ours.entry.name))
            is_tracked = client.needs_cmd and not facts.can_hide(location.target)
        try:
            return self._written(location, ours, paths, is_tracked=is_tracked)
        except NeedsBothSides as reason:
            why = f"it is a Windows program, which the launcher of the Linux side cannot start ({reason})"
            absent = self._absent(ours, "unusable", why, "To change it:", mcpctl("edit", ours.entry.name))
            return absent._replace(form=Form.UNTOUCHED, location=location)
        except Inexpressible:
            return self._absent(ours, "unsupported", "it would expand the '$' in the launcher's name or path")

    def _written(
        self, location: Location, ours: Candidate, paths: ProgramPaths, *, is_tracked: bool
    ) -> Placement:
        return written_form(self.facts, self.client, ours, location, paths=paths, is_tracked=is_tracked)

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
        # A launcher finds the local entry by itself, but does not know its client.
        if teams and teams.form is Form.LAUNCHER and not ours.is_decoy:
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
