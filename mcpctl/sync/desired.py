"""What each of a client's places should hold, worked out from the declarations alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import Form, effective, native
from mcpctl.clients.locations import Slot
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.entries import Entry
from mcpctl.config.paths import Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.changes import Change
from mcpctl.formats.values import Table
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.policy.trust import Trust
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.store import Vault, login_of
from mcpctl.store import git
from mcpctl.sync.run_entry import Audience, launcher_form


@dataclass(frozen=True)
class Declared:
    """A valid entry, with what is true of it for every client."""

    entry: Entry
    audience: Audience
    is_trusted: bool
    forced: str | None  # Why no client's own form will do.

    @cached_property
    def config(self) -> Table:
        return effective(self.entry.config)

    @cached_property
    def has_literal_secret(self) -> bool:
        return bool(literal_secrets(self.config))

    def is_for(self, client: Client) -> bool:
        return client.id in self.entry.config.get("clients", [client.id])


@dataclass(frozen=True)
class Wish:
    declared: Declared
    form: Form


@dataclass
class Wishes:
    """For one slot."""

    entries: dict[str, Wish] = field(default_factory=dict)
    may_stay: dict[str, Declared] = field(default_factory=dict)  # Disabled: pruned, unless it says so too.
    switched_off: list[str] = field(default_factory=list)
    is_personal: bool = False  # A team's file that now differs for this person, and must stay out of git.


class Declarations:
    def __init__(self, workspace: Workspace, scopes: list[Scope], *, check_trust: bool) -> None:
        self.workspace = workspace
        self._trust = Trust(workspace.places) if check_trust else None
        self._vault = Vault(workspace)
        self.invalid: dict[tuple[Scope, str], str] = {}
        self.user = self._declare(workspace.entries(Scope.user) if Scope.user in scopes else [], "user")
        self.shared: dict[str, Declared] = {}
        self.personal: dict[str, Declared] = {}
        if Scope.project in scopes:
            full = [entry for entry in workspace.entries(Scope.project) if entry.base.scope is Scope.project]
            self.shared = self._declare(full, "shared")
            has_own_patterns = workspace.settings.disabled_tools != workspace.user_settings.disabled_tools
            differing = [e for e in workspace.entries() if has_own_patterns or e.scope is not Scope.user]
            here = self._declare(differing, "personal")
            self.personal = {name: each for name, each in here.items() if self._is_personal(each)}

    def _is_personal(self, declared: Declared) -> bool:
        entry = declared.entry
        if entry.scope is Scope.user:
            return bool(declared.forced) and not self._forced(entry, "user")
        shared = self.shared.get(entry.name)
        return entry.scope is Scope.local or shared is None or (bool(declared.forced) and not shared.forced)

    def _declare(self, entries: list[Entry], audience: Audience) -> dict[str, Declared]:
        declared = {}
        for entry in entries:
            if not (defects := entry.defects):
                declared[entry.name] = self.declare(entry, audience)
            elif not entry.is_idle_patch:
                self.invalid[entry.scope, entry.name] = defects[0]
        return declared

    def declare(self, entry: Entry, audience: Audience) -> Declared:
        is_trusted = self._trust is None or not self._trust.pending(entry)
        return Declared(entry, audience, is_trusted, self._forced(entry, audience))

    def _forced(self, entry: Entry, audience: Audience) -> str | None:
        workspace = self.workspace
        assert entry.server
        if entry.server.launcher:
            return "launcher = true"
        if audience == "shared":  # Nothing of one person's may shape the team's files.
            patterns = workspace.source(Scope.project).settings.get("disabled_tools", [])
        else:
            patterns = (workspace.user_settings if audience == "user" else workspace.settings).disabled_tools
            if login_of(workspace, self._vault, entry.config):
                return "an mcpctl login"
        return (
            "[mcpctl] disabled_tools"
            if ToolRules(entry.name, entry.server, patterns).may_match_patterns
            else None
        )

    def wish(self, client: Client, declared: Declared, *, copy_secrets: bool = False) -> Wish:
        """Raises Inexpressible if the client can take not even the launcher, for a `$` in a path."""
        in_project = declared.audience != "user"
        try:
            if declared.forced:
                raise Inexpressible(declared.forced)
            if not copy_secrets and declared.has_literal_secret:
                raise Inexpressible("a literal secret")
            form = native(client, declared.config, in_project=in_project)
        except Inexpressible as reason:
            form = launcher_form(
                client, declared.entry, declared.audience, self.workspace.places, str(reason)
            )
        return Wish(declared, form)


class ClientWishes:
    def __init__(
        self, declarations: Declarations, client: Client, slots: dict[Scope, Slot], *, personal: bool
    ) -> None:
        self._declarations, self._client, self._slots = declarations, client, slots
        self.by_scope = {scope: Wishes() for scope in slots}
        self.skips: list[Change] = []
        self._hideable: dict[Scope, bool] = {}
        for declared in declarations.user.values() if Scope.user in slots else ():
            self._place(Scope.user, declared)
        for declared in declarations.shared.values():
            if Scope.project in slots:
                self._place(Scope.project, declared)
            elif declared.entry.name not in declarations.personal and self._shows(declared):
                self._skip_homeless(declared)
        for declared in declarations.personal.values() if personal else ():
            self._place_personal(declared)

    def _shows(self, declared: Declared) -> bool:
        return declared.is_for(self._client) and (declared.entry.enabled or self._client.can_disable)

    def _place(self, scope: Scope, declared: Declared) -> None:
        name, wishes = declared.entry.name, self.by_scope[scope]
        if not self._shows(declared):
            wishes.may_stay |= {name: declared} if declared.is_for(self._client) else {}
            return
        # A user file can be a link into a dotfiles repository.
        if scope is Scope.user and declared.has_literal_secret and not self._can_hide(scope):
            declared = replace(
                declared, forced=declared.forced or "a literal secret, and a file that git tracks"
            )
        try:
            wishes.entries[name] = self._declarations.wish(
                self._client, declared, copy_secrets=scope is Scope.user
            )
        except Inexpressible:
            self._skip(declared, "unsupported", "it would expand the '$' in the launcher's name or path")

    def _place_personal(self, declared: Declared) -> None:
        client, name = self._client, declared.entry.name
        shared = self.by_scope.get(Scope.project, Wishes()).entries.get(name)
        user_entry = self._declarations.workspace.find(name, Scope.user)
        in_user_file = bool(user_entry and user_entry.enabled)
        if client.merges_scopes and (shared or user_entry):
            declared = replace(
                declared, forced=declared.forced or "a name that it would merge with another scope's"
            )
        if not self._shows(declared):
            self._switch_off(declared, has_shared=shared is not None, in_user_file=in_user_file)
        elif Scope.local in self._slots and self._can_hide(Scope.local):
            self._place(Scope.local, declared)
        elif Scope.project not in self._slots:
            self._skip_homeless(declared)
        elif self._can_hide(Scope.project):
            self._place(Scope.project, declared)
            self.by_scope[Scope.project].is_personal = True
        else:
            self._skip_tracked(declared)

    def _switch_off(self, declared: Declared, *, has_shared: bool, in_user_file: bool) -> None:
        name = declared.entry.name
        if not (has_shared or (in_user_file and not declared.entry.enabled)):
            return
        if self._client.switched_off_list:
            self.by_scope[Scope.local].switched_off.append(name)
        elif in_user_file:
            hint = f"To switch it off everywhere: mcpctl disable {name} --scope user"
            self._skip(declared, "cannot-disable", "a user's server cannot be off in one project there", hint)
        elif self._can_hide(Scope.project):
            del self.by_scope[Scope.project].entries[name]
            self.by_scope[Scope.project].is_personal = True
        else:
            self._skip_tracked(declared)

    def _can_hide(self, scope: Scope) -> bool:
        if scope not in self._hideable:
            target = self._slots[scope].target
            self._hideable[scope] = all(map(git.can_hide, {target.path, target.real_path}))
        return self._hideable[scope]

    def _skip_tracked(self, declared: Declared) -> None:
        shared = self.by_scope[Scope.project].entries.get(declared.entry.name)
        if shared and shared.form.launcher_reason:
            return  # The team's launcher finds the local entry by itself.
        if not declared.entry.enabled:
            hint = "So it stays on there. Switch it off in the client itself."
        elif declared.entry.name in self._declarations.shared:
            hint = (
                "Set launcher = true on the team's entry, so that it follows each person's login and patches."
            )
        else:
            hint = "Move it to --scope user, or stop tracking that file (git rm --cached)."
        self._skip(declared, "tracked", "nothing personal goes into a file that git tracks", hint)

    def _skip_homeless(self, declared: Declared) -> None:
        if self._client.project_files:
            detail = "a project file here would reach all your projects"
        else:
            detail = "there is no project file to write to"
        self._skip(declared, "no-project-file", detail, "Use --scope user to reach it.")

    def _skip(self, declared: Declared, reason: str, detail: str, hint: str | None = None) -> None:
        entry = declared.entry
        path = self._slots[Scope.project].target.path if Scope.project in self._slots else entry.path
        self.skips.append(
            Change(entry.name, entry.scope, path, "skipped", reason, detail, hint, self._client.id)
        )
