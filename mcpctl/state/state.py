"""The config files of one place, read once."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config.entries import Entry, Layer, is_patch, stack
from mcpctl.config.lock import RECORDS, read_lock, with_pin
from mcpctl.config.mistakes import validated
from mcpctl.config.model import PROJECT_SETTINGS, Settings
from mcpctl.config.paths import SERVERS, SETTINGS, Paths, Scope, lock_file
from mcpctl.config.references import Values
from mcpctl.errors import Invalid, InvalidFile, McpctlError, NotFound, did_you_mean
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import MISSING, Table, table_at
from mcpctl.state.profiles import Profiles, active_profiles
from mcpctl.store.ledger import Ledger
from mcpctl.store.ownership import record_of
from mcpctl.store.snapshot import take_snapshot

_NO_FILE = Document(None, "", {})


class Source(NamedTuple):
    scope: Scope
    path: Path
    document: Document
    error: McpctlError | None = None  # Of the file or its lock, without which a server would lose its pin.
    lock: Document = _NO_FILE

    @property
    def servers(self) -> Table:
        return table_at(self.document.data, (SERVERS,))

    @property
    def settings(self) -> Table:
        return table_at(self.document.data, (SETTINGS,))

    @property
    def records(self) -> Table:
        return table_at(self.lock.data, (RECORDS,))

    def layer(self, name: str, raw: Any, record: Table | None = None) -> Layer:
        """The team's lock has nothing on a patch, since the server below that is one person's."""
        record = self.records.get(name, {}) if record is None else record
        return Layer(
            self.scope, self.path, raw, {} if self.scope is Scope.project and is_patch(raw) else record
        )


class Declared(NamedTuple):
    """One name in one config file, which may not have it yet."""

    source: Source
    name: str

    @property
    def raw(self) -> Any:
        return self.source.servers.get(self.name, MISSING)

    @property
    def record(self) -> Table:
        return table_at(self.source.records, (self.name,))

    def content_if(self, raw: Any) -> Any:
        """What is trusted once it holds `raw`. A pin that was there before the entry was never reviewed."""
        return with_pin(raw, {}) if self.raw is MISSING else self.source.layer(self.name, raw).content


class State:
    def __init__(self, paths: Paths, profile_flags: list[str] | None = None) -> None:
        self.paths, self._profile_flags = paths, profile_flags
        self.values = Values(os.environ, paths.root)
        self._sources: dict[tuple[Scope, Path], Source] = {}
        self._settings: dict[Scope, Settings] = {}
        self._ledgers: dict[Path, Ledger] = {}

    def forget_files(self) -> None:
        """They are read anew when next needed."""
        for cached in (self._sources, self._settings, self._ledgers):
            cached.clear()

    def declaring(self, names: Iterable[str]) -> "State":
        """The nearest project of this repository that declares each of `names`, if it is one for all."""
        workspaces = [self, *(State(each, self._profile_flags) for each in self.paths.projects_above())]
        nearest = {next((each for each in workspaces if each._may_declare(name)), self) for name in names}
        return nearest.pop() if len(nearest) == 1 else self

    def _may_declare(self, name: str) -> bool:
        return any(
            name in each.servers or each.error for each in self.sources() if each.scope is not Scope.user
        )

    def source(self, scope: Scope) -> Source:
        """The file that is written for this scope."""
        return self._source(scope, self.paths.file(scope))

    @property
    def main_local_source(self) -> Source | None:
        file = self.paths.main_local_file
        return self._source(Scope.local, file) if file else None

    def _source(self, scope: Scope, path: Path) -> Source:
        if (scope, path) not in self._sources:
            self._sources[scope, path] = self._read(scope, path)
        return self._sources[scope, path]

    def _read(self, scope: Scope, path: Path) -> Source:
        try:
            document = documents.load(path, TOML)
            if document.content is None and path.is_symlink():
                raise InvalidFile(
                    path, "the link leads to no file", "Restore its target, or delete the link."
                )
            check_tables(document.data, path)
            return Source(scope, path, document, lock=read_lock(lock_file(scope, path)))
        except McpctlError as error:
            return Source(scope, path, _NO_FILE, error)

    def sources(self, up_to: Scope = Scope.local) -> list[Source]:
        return [
            self._source(scope, path) for scope, path in self.paths.config_files if scope.rank <= up_to.rank
        ]

    def errors(self, up_to: Scope = Scope.local) -> list[McpctlError]:
        return [source.error for source in self.sources(up_to) if source.error]

    def require_readable(self, up_to: Scope = Scope.local) -> None:
        """A file that cannot be read might disable or replace any server."""
        for error in self.errors(up_to):
            raise error

    def missing_user_file(self) -> str | None:
        """A warning, when one was named and is not there. That is more often a typo than a new file."""
        source = self.source(Scope.user)
        is_missing = source.document.content is None and not source.error
        return (
            f"the user file {source.path} does not exist"
            if is_missing and source.path != self.paths.usual_user_file
            else None
        )

    def scopes_with(self, name: str) -> list[Scope]:
        return list(dict.fromkeys(source.scope for source in self.sources() if name in source.servers))

    def find(self, name: str, up_to: Scope = Scope.local) -> Entry | None:
        entry = stack(name, _layers(name, self.sources()), up_to)
        own = self.source(Scope.local).records.get(name)
        if entry and own and up_to is Scope.local and entry.base.scope is Scope.project:
            return entry if entry.scope is Scope.local else replace(entry, own_record=own)
        return entry

    def find_below(self, name: str, scope: Scope) -> Entry | None:
        """What an entry in that scope's file would patch or replace."""
        return stack(name, _layers(name, self.sources(scope)[:-1]), scope)

    def declared(self, name: str, layer: Layer) -> Declared:
        return Declared(self._source(layer.scope, layer.path), name)

    def entry_if(self, declared: Declared, raw: Any, record: Table | None = None) -> Entry:
        """The entry as that file would see it, if it held `raw`."""
        source, name = declared
        below = takewhile(lambda each: each.path != source.path, self.sources())
        entry = stack(name, [*_layers(name, list(below)), source.layer(name, raw, record)], source.scope)
        assert entry
        return entry

    def names(self, scope: Scope | None = None) -> list[str]:
        sources = [source for source in self.sources(scope or Scope.local) if scope in (None, source.scope)]
        return sorted({name for source in sources for name in source.servers})

    def entries(self, scope: Scope | None = None) -> list[Entry]:
        """What is in effect, or what one scope declares."""
        return [entry for name in self.names(scope) if (entry := self.find(name, scope or Scope.local))]

    def entries_in_use(self) -> list[Entry]:
        """What is in effect, and each project entry below a local one: the team's client files get that."""
        entries = self.entries()
        hidden = {entry.name for entry in entries if entry.base.scope is Scope.local}
        return entries + [entry for entry in self.entries(Scope.project) if entry.name in hidden]

    def entry(self, name: str, scope: Scope | None = None) -> Entry:
        entry = self.find(name, scope or Scope.local)
        if entry and scope in (None, entry.scope):
            return entry
        self.require_readable(scope or Scope.local)
        raise self.no_such_server(name, scope)

    def no_such_server(self, name: str, scope: Scope | None = None) -> NotFound:
        if scope and (others := self.scopes_with(name)):
            return NotFound(f"no server '{name}' in the {scope} scope", f"It is in --scope {others[-1]}.")
        hint = did_you_mean(name, self.names()) or "See them all with: mcpctl list"
        return NotFound(f"no server named '{name}'", hint)

    @cached_property
    def profiles(self) -> Profiles:
        return active_profiles(self.paths, self._profile_flags)

    def declared_profiles(self) -> list[str]:
        return sorted({name for scope in Scope for entry in self.entries(scope) for name in entry.profiles})

    def unknown_profiles(self, names: Iterable[str]) -> Iterator[str]:
        """Warnings. Another project may have them, so they are no errors."""
        for name in names:
            if name not in (declared := self.declared_profiles()):
                yield f"no server here has the profile '{name}'. {did_you_mean(name, declared) or ''}".strip()

    def is_active(self, entry: Entry) -> bool:
        return not entry.profiles or any(name in self.profiles.names for name in entry.profiles)

    def is_in_use(self, entry: Entry) -> bool:
        return entry.enabled and self.is_active(entry)

    def folder_for(self, entry: Entry, key: str) -> Path:
        """From which a relative path in that key counts."""
        return self.paths.start if entry.user_decides(key) else self.paths.root

    def owner(self, entry: Entry) -> str | None:
        if entry.path not in self._ledgers:
            document = self._source(entry.scope, entry.path).document
            self._ledgers[entry.path] = take_snapshot(self.paths.target_of(entry.path), document).ledger
        record = record_of(self._ledgers[entry.path], (SERVERS, entry.name), entry.layers[-1].raw)
        return record.owner if record else None

    @property
    def settings(self) -> Settings:
        return self.settings_up_to(Scope.local)

    @property
    def user_settings(self) -> Settings:
        return self.settings_up_to(Scope.user)

    def settings_up_to(self, scope: Scope) -> Settings:
        if scope not in self._settings:
            self._settings[scope] = self._merged_settings(scope)
        return self._settings[scope]

    def _merged_settings(self, scope: Scope) -> Settings:
        self.require_readable(scope)
        merged: Table = {}
        for source in self.sources(scope):
            allowed = allowed_settings(source)
            if allowed and (problems := validated(Settings, allowed)[1]):
                raise Invalid(f"{source.path}: [{SETTINGS}] {problems[0]}")
            withheld = merged.get("disabled_tools", []) + allowed.get("disabled_tools", [])
            merged |= {**allowed, "disabled_tools": withheld}
        return Settings.model_construct(
            **{key: merged[key] for key in Settings.model_fields if key in merged}
        )


def check_tables(data: Table, file: object) -> None:
    for key in (SERVERS, SETTINGS):
        if not isinstance(data.get(key, {}), dict):
            raise InvalidFile(file, f"'{key}' must be a table", f"A server is written [{SERVERS}.NAME].")


def _layers(name: str, sources: list[Source]) -> list[Layer]:
    return [each.layer(name, each.servers[name]) for each in sources if name in each.servers]


def allowed_settings(source: Source) -> Table:
    return {k: v for k, v in source.settings.items() if source.scope is Scope.user or k in PROJECT_SETTINGS}
