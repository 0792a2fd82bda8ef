"""What each of a client's locations should hold, worked out from our entries alone."""

from dataclasses import dataclass, field, replace

from mcpctl import shell
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import lender_of
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change
from mcpctl.formats.values import Table
from mcpctl.store import excludes, git
from mcpctl.sync.desktop_path import NOWHERE
from mcpctl.sync.entries import DesiredEntry, EntriesToSync, EntryToSync
from mcpctl.sync.on_windows import NeedsBothSides
from mcpctl.sync.sources import Sources

USE_THE_USER_SCOPE = "To get it there, declare it with --scope user."


@dataclass
class DesiredState:
    """Of one location."""

    entries: dict[str, DesiredEntry] = field(default_factory=dict)
    may_stay: dict[str, EntryToSync] = field(
        default_factory=dict
    )  # Disabled. It stays if it is off there too.
    switched_off: dict[str, EntryToSync] = field(default_factory=dict)
    untouched: set[str] = field(default_factory=set)  # Neither written nor pruned.
    declared: set[str] = field(default_factory=set)  # Personal servers, which --prune must spare.
    # For a moved server: its entry in another of the client's places, and what was added to that.
    inherited: dict[str, tuple[Table, Table]] = field(default_factory=dict)
    handed_on: set[str] = field(default_factory=set)  # Those whose added keys go to another place.
    is_personal: bool = False  # It now differs for this person, so a project's file must stay out of git.


class Placement:
    """Gives each entry its location in one client, or a reason in `skips` why it has none."""

    def __init__(
        self,
        entries: EntriesToSync,
        sources: Sources,
        client: Client,
        locations: dict[Scope, Location],
        present: Table,
        *,
        personal: bool,
        hand_written: Scope | None = None,
    ) -> None:
        """`present` has the servers that are in the client's user file now.

        `hand_written` is the scope whose file has hand-written content, and so must not be hidden from git.
        """
        self._sources, self._present, self._hand_written = sources, present, hand_written
        self._entries, self._client, self._locations = entries, client, locations
        self.states = {scope: DesiredState() for scope in locations}
        for scope in locations.keys() - {Scope.user}:
            self.states[scope].untouched = entries.withheld
            self.states[scope].declared = entries.personal.keys() - entries.shared.keys()
        self.skips: list[Change] = []
        self._hideable: dict[Scope, bool] = {}
        for to_sync in entries.user.values() if Scope.user in locations else ():
            self._place_for_user(to_sync)
        for to_sync in entries.shared.values():
            if Scope.project in locations:
                self._place_for_team(to_sync)
            elif to_sync.entry.name not in entries.personal and self._shows(to_sync):
                self._skip_for_lack_of_a_file(to_sync)
        for to_sync in entries.personal.values() if personal else ():
            self._place_personal(to_sync)

    def _shows(self, to_sync: EntryToSync) -> bool:
        return to_sync.is_for(self._client) and (to_sync.entry.enabled or self._client.can_disable)

    def _place_for_user(self, to_sync: EntryToSync) -> None:
        path = self._locations[Scope.user].target.path
        if not self._client.needs_own_user_file or path.exists():
            self._place(Scope.user, to_sync)
        elif self._shows(to_sync):
            detail = f"the client must create {path} itself, since a file with only servers stops it"
            self._skip(to_sync, "not-set-up", detail, f"Set {self._client.title} up, then sync again.")

    def _place_for_team(self, to_sync: EntryToSync) -> None:
        if to_sync.is_for(self._client) or not self._is_borrowed(to_sync):
            self._place(Scope.project, to_sync)
        elif self._locations[Scope.project].off_list:
            self.states[Scope.project].switched_off[to_sync.entry.name] = to_sync
        elif self._client.can_disable:
            self._place(
                Scope.project, replace(to_sync, entry=replace(to_sync.entry, is_held_off=True), is_decoy=True)
            )

    def _is_borrowed(self, to_sync: EntryToSync) -> bool:
        """Whether the client would find it in another's file, unless its own says otherwise."""
        lender = lender_of(self._client)
        return bool(lender and to_sync.is_for(lender) and to_sync.entry.enabled)

    def _place(self, scope: Scope, to_sync: EntryToSync) -> None:
        name, state = to_sync.entry.name, self.states[scope]
        if not self._shows(to_sync):
            if to_sync.is_for(self._client):
                state.may_stay |= dict.fromkeys([name, *self._sources.former_names(to_sync.entry)], to_sync)
            return
        # A user file can be a link into a dotfiles repository.
        if scope is Scope.user and to_sync.has_literal_secret and not self._can_hide(scope):
            to_sync = replace(
                to_sync, forced=to_sync.forced or "a literal secret, and a file that git tracks"
            )
        client, is_users = self._client, scope is Scope.user
        found = (
            self._entries.locator.whereabouts(client, to_sync.entry, self._present.get(name))
            if is_users
            else NOWHERE
        )
        is_tracked = is_users and client.needs_cmd and not self._can_hide(scope)
        try:
            state.entries[name] = self._entries.desired(
                client, to_sync, copy_secrets=is_users, whereabouts=found, is_tracked=is_tracked
            )
        except NeedsBothSides as reason:
            state.untouched.add(name)
            detail = f"it is a Windows program, which the launcher of the Linux side cannot start ({reason})"
            self._skip(to_sync, "unusable", detail, f"To change it: mcpctl edit {shell.quote(name)}")
        except Inexpressible:
            self._skip(to_sync, "unsupported", "it would expand the '$' in the launcher's name or path")

    def _place_personal(self, to_sync: EntryToSync) -> None:
        client, name = self._client, to_sync.entry.name
        shared = self.states.get(Scope.project, DesiredState()).entries.get(name)
        user_entry = self._entries.state.find(name, Scope.user)
        if client.merging and (shared or user_entry):
            to_sync = replace(
                to_sync, forced=to_sync.forced or "a name that it would merge with another scope's"
            )
        if not self._shows(to_sync):
            self._switch_off(to_sync, has_shared=shared is not None)
        elif Scope.local in self._locations and self._can_hide(Scope.local):
            self._place_local(to_sync)
        elif Scope.project not in self._locations:
            self._skip_for_lack_of_a_file(to_sync)
        elif self._may_personalise_project_file():
            self._place(Scope.project, to_sync)
            self.states[Scope.project].is_personal = True
        else:
            self._skip_visible(to_sync)

    def _place_local(self, to_sync: EntryToSync) -> None:
        target, state = self._locations[Scope.local].target, self.states[Scope.local]
        if self._hand_written is Scope.local:
            if not excludes.is_hidden_by_us(target.path):  # What the user put there is no news to git.
                state.may_stay[to_sync.entry.name] = to_sync
            self._skip_hand_written(to_sync, Scope.local)
            return
        if self._client.local_section:
            to_sync = replace(to_sync, folder=self._sources.folder_for_all_checkouts(to_sync.entry))
        self._place(Scope.local, to_sync)
        state.is_personal = True

    def _switch_off(self, to_sync: EntryToSync, *, has_shared: bool) -> None:
        name = to_sync.entry.name
        in_user_file = self._entries.is_in_user_files(name)
        main = self._entries.state.main_local_source
        # The main checkout's entry of this name is in the place that the client has for all checkouts.
        is_mains = bool(self._client.local_section and main and name in main.servers)
        is_mains = is_mains and not self._sources.is_as_in_main(to_sync.entry)
        if not (has_shared or is_mains or (in_user_file and not to_sync.entry.enabled)):
            return
        if not to_sync.is_trusted:
            detail = "its entry in this project is not trusted"
            self._skip(to_sync, "untrusted", detail, "Review it with: mcpctl trust")
        elif self._client.switched_off_list:
            self.states[Scope.local].switched_off[name] = to_sync
        elif in_user_file:
            hint = f"To switch it off everywhere: mcpctl disable {shell.quote(name)} --scope user"
            detail = "the client cannot switch off a user-scope server in one project"
            self._skip(to_sync, "cannot-disable", detail, hint)
        elif self._may_personalise_project_file():
            shared = self.states[Scope.project].entries.pop(name).ours
            if self._locations[Scope.project].off_list and self._is_borrowed(shared):
                self.states[Scope.project].switched_off[name] = to_sync
            self.states[Scope.project].is_personal = True
        else:
            self._skip_visible(to_sync)

    def _may_personalise_project_file(self) -> bool:
        return self._can_hide(Scope.project) and self._hand_written is not Scope.project

    def _can_hide(self, scope: Scope) -> bool:
        if scope not in self._hideable:
            target = self._locations[scope].target
            self._hideable[scope] = all(map(git.can_hide, {target.path, target.real_path}))
        return self._hideable[scope]

    def _skip_visible(self, to_sync: EntryToSync) -> None:
        """For a personal entry whose only place is a project file that git sees."""
        shared = self.states[Scope.project].entries.get(to_sync.entry.name)
        if shared and shared.theirs.launcher_reason:
            return  # The team's launcher finds the local entry by itself.
        if self._can_hide(Scope.project):
            self._skip_hand_written(to_sync, Scope.project)
            return
        if not to_sync.entry.enabled:
            hint = "It stays on in this client, so switch it off in the client itself."
        elif to_sync.entry.name in self._entries.shared:
            hint = (
                "Set launcher = true on the team's entry, so that it follows each person's login and patches."
            )
        else:
            hint = "Move it to --scope user, or stop tracking that file (git rm --cached)."
        self._skip(to_sync, "tracked", "nothing personal goes into a file that git tracks", hint)

    def _skip_hand_written(self, to_sync: EntryToSync, scope: Scope) -> None:
        target = self._locations[scope].target
        name = target.path.relative_to(target.root or target.path.parent)
        detail = f"{name} has hand-written content, which a pull could overwrite if it were hidden from git"
        self._skip(
            to_sync, "hand-written", detail, "If that file is yours alone, list it in .git/info/exclude."
        )

    def _skip_for_lack_of_a_file(self, to_sync: EntryToSync) -> None:
        if self._client.project_files:
            detail = "a project file here would reach all your projects"
        else:
            detail = "there is no project file to write to"
        self._skip(to_sync, "no-project-file", detail, USE_THE_USER_SCOPE)

    def _skip(self, to_sync: EntryToSync, reason: str, detail: str, hint: str | None = None) -> None:
        entry = to_sync.entry
        path = self._locations[Scope.project].target.path if Scope.project in self._locations else entry.path
        self.skips.append(
            Change(entry.name, entry.scope, path, "skipped", reason, detail, hint, self._client.id)
        )
