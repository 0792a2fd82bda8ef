"""The entries that a sync passes on, by whom they are for, and what each becomes in a client."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import ClientEntry, native
from mcpctl.clients.locations import is_across_wsl
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.compare import effective
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table
from mcpctl.policy.restrictions import UntrustedRestrictions
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.secrets.detect import literal_secrets
from mcpctl.state.state import State
from mcpctl.sync import on_windows
from mcpctl.sync.desktop_path import NOWHERE, Locator, Whereabouts
from mcpctl.sync.run_entry import Audience, launcher_entry, wsl_launcher_entry


@dataclass(frozen=True)
class EntryToSync:
    """A valid entry, with what is true of it for every client."""

    entry: Entry
    audience: Audience
    is_trusted: bool
    forced: str | None  # Why every client gets the launcher.
    folder: Path | None  # Where a personal launcher looks for it.
    is_decoy: bool = False  # It is not for this client, and stands there disabled, to hide another file's.

    @cached_property
    def config(self) -> Table:
        return effective(self.entry.pinned_config)

    @cached_property
    def has_literal_secret(self) -> bool:
        return bool(literal_secrets(self.config))

    def is_for(self, client: Client) -> bool:
        return self.is_decoy or client.is_meant_by(self.entry.config)


@dataclass(frozen=True)
class DesiredEntry:
    """What one client should hold for one of our entries."""

    ours: EntryToSync
    theirs: ClientEntry
    other_forms: list[Table]  # An entry that is already there in one of these forms is left alone.

    @property
    def is_teams_launcher(self) -> bool:
        return self.ours.audience == "shared" and self.theirs.launcher_reason is not None


class EntriesToSync:
    """A name is in both `shared` and `personal` when this person's entry differs from the team's."""

    def __init__(self, state: State, scopes: list[Scope], *, check_trust: bool) -> None:
        self.state = state
        self.trust, self._checks_trust = state.trust, check_trust
        self.locator = Locator(state)
        self.invalid: dict[tuple[Scope, str], str] = {}
        of_user = state.entries(Scope.user) if Scope.user in scopes else []
        self.user = self._valid([entry for entry in of_user if state.is_active(entry)], "user")
        self.shared: dict[str, EntryToSync] = {}
        self.personal: dict[str, EntryToSync] = {}
        self.withheld: set[str] = set()  # The user's servers that an untrusted project would restrict.
        if Scope.project in scopes:
            full = [entry for entry in state.entries(Scope.project) if entry.base.scope is Scope.project]
            self.shared = self._valid([entry for entry in full if not entry.profiles], "shared")
            has_own_patterns = state.settings.disabled_tools != state.user_settings.disabled_tools
            differing = [e for e in state.entries() if has_own_patterns or e.scope is not Scope.user]
            here = self._valid(list(filter(None, map(self._by_profile, differing))), "personal")
            self.personal = {name: each for name, each in here.items() if self._is_personal(each)}
            restrictions = UntrustedRestrictions(state)
            self.withheld = {name for name, each in self.personal.items() if restrictions.shape(each.entry)}
            for name in self.withheld:
                del self.personal[name]

    def _by_profile(self, entry: Entry) -> Entry | None:
        """An inactive entry is left out, unless a client would then start a lower scope's in its place."""
        if self.state.is_active(entry):
            return entry
        is_in_clients = entry.name in self.shared or self.is_in_user_files(entry.name)
        return replace(entry, is_held_off=True) if is_in_clients else None

    def having_lost_their_pin(self, updated: set[str]) -> list[str]:
        """A deleted lock may be intended, so it counts only in the sync that takes the pin out."""
        entries = [each.entry for group in (self.user, self.shared, self.personal) for each in group.values()]
        return [
            entry.name
            for entry in entries
            if entry.enabled
            and (
                entry.has_outgrown_its_lock
                or (entry.name in updated and not entry.is_locked and self.trust.was_last_pinned(entry))
            )
        ]

    def is_in_user_files(self, name: str) -> bool:
        entry = self.state.find(name, Scope.user)
        return bool(entry and self.state.is_in_use(entry))

    def _is_personal(self, to_sync: EntryToSync) -> bool:
        entry = to_sync.entry
        if entry.scope is Scope.user:
            return bool(to_sync.forced) and not self._forced(entry, "user")
        shared = self.shared.get(entry.name)
        return entry.scope is Scope.local or shared is None or (bool(to_sync.forced) and not shared.forced)

    def _valid(self, entries: list[Entry], audience: Audience) -> dict[str, EntryToSync]:
        valid = {}
        for entry in entries:
            if not (defects := entry.defects):
                valid[entry.name] = self.to_sync(entry, audience)
            elif not entry.is_idle_patch:
                self.invalid[entry.scope, entry.name] = defects[0]
        return valid

    def to_sync(self, entry: Entry, audience: Audience) -> EntryToSync:
        is_trusted = not self._checks_trust or not self.trust.pending(entry)
        return EntryToSync(entry, audience, is_trusted, self._forced(entry, audience), self.state.paths.root)

    def _forced(self, entry: Entry, audience: Audience) -> str | None:
        state = self.state
        assert entry.server
        if entry.server.launcher:
            return "launcher = true"
        if audience == "shared":  # Nothing of one person's may shape the team's files.
            patterns = state.source(Scope.project).settings.get("disabled_tools", [])
        else:
            patterns = (state.user_settings if audience == "user" else state.settings).disabled_tools
            if state.login_of(entry.config):
                return "an mcpctl login"
        return (
            "[mcpctl] disabled_tools"
            if ToolRules(entry.name, entry.server, patterns).may_match_patterns
            else None
        )

    def desired(
        self,
        client: Client,
        to_sync: EntryToSync,
        *,
        copy_secrets: bool = False,
        whereabouts: Whereabouts = NOWHERE,
        is_tracked: bool = False,
    ) -> DesiredEntry:
        """Raises Inexpressible if the client can take not even the launcher, for a `$` in a path."""
        is_across = to_sync.audience == "user" and is_across_wsl(self.state, client)
        is_for_windows = is_across or (sys.platform == "win32" and to_sync.audience != "shared")
        config, forced, other_forms = to_sync.config, to_sync.forced, []
        if is_for_windows and not forced:
            other_forms += on_windows.usual_forms(config)
            try:
                fit = on_windows.from_wsl if is_across else on_windows.for_windows
                config = fit(client, config, is_tracked=is_tracked)
            except Inexpressible as reason:
                forced = str(reason)
        needs_its_path = whereabouts.folders and client.environment == "desktop"
        if not (forced or needs_its_path) and config == to_sync.config:
            other_forms.append(config)
        try:
            if forced:
                raise Inexpressible(forced)
            if not copy_secrets and to_sync.has_literal_secret:
                raise Inexpressible("a literal secret")
            theirs = native(client, config, in_project=to_sync.audience != "user")
            if whereabouts.folders and not is_across:
                theirs = _with_whereabouts(client, config, whereabouts)
        except Inexpressible as reason:
            theirs = self._launcher(client, to_sync, str(reason), whereabouts.launcher_flags, is_across)
        if client.name_key:
            theirs = replace(theirs, table={client.name_key: to_sync.entry.name, **theirs.table})
        return DesiredEntry(to_sync, theirs, other_forms)

    def _launcher(
        self, client: Client, to_sync: EntryToSync, reason: str, flags: list[str], is_across: bool
    ) -> ClientEntry:
        entry, paths = to_sync.entry, self.state.paths
        if is_across and on_windows.is_of_windows(to_sync.config):
            raise on_windows.NeedsBothSides(reason)
        if is_across:
            return wsl_launcher_entry(client, entry, paths, reason, flags)
        return launcher_entry(client, entry, to_sync.audience, paths, to_sync.folder, reason, flags)


def _with_whereabouts(client: Client, config: Table, whereabouts: Whereabouts) -> ClientEntry:
    try:
        return native(client, whereabouts.put_into(client, config), in_project=False)
    except Inexpressible:
        raise Inexpressible("a program that only your shell's PATH has") from None
