"""All that is declared and decided for one folder. Each part is read when first needed, and never changes."""

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from mcpctl.config.entries import Entry, Layer, stack, with_one_record
from mcpctl.config.mistakes import validated
from mcpctl.config.model import RULES, Settings
from mcpctl.config.paths import SERVERS, SETTINGS, Paths, lock_file
from mcpctl.config.references import BadReference, Values, expanded
from mcpctl.config.scopes import Scope
from mcpctl.errors import Failed, Invalid, McpctlError, NotFound, Refused, did_you_mean
from mcpctl.formats.documents import NO_FILE
from mcpctl.formats.values import MISSING, Table
from mcpctl.state.allow_lists import refusal_by
from mcpctl.state.credentials import Credentials, credentials_file, url_of
from mcpctl.state.profiles import Profiles, active_profiles
from mcpctl.state.renames import Renames, renames_file
from mcpctl.state.sources import Declared, Source, read_source, remember_lock
from mcpctl.state.trust import Trust
from mcpctl.store.disk import Disk
from mcpctl.store.ownership import record_of
from mcpctl.store.transaction import PlannedDisk, Transaction

_JOINED = ("client_paths", "secrets", "gateway")  # Settings to which each file adds.


@dataclass(frozen=True, eq=False, repr=False)
class State:
    paths: Paths
    disk: Disk = field(default_factory=Disk)
    profile_flags: list[str] | None = None
    _entries: dict[tuple[str, Scope], Entry | None] = field(default_factory=dict, init=False)
    _settings: dict[Scope, Settings] = field(default_factory=dict, init=False)

    def after(self, transaction: Transaction) -> "State":
        """As it will be, though nothing is written yet."""
        return replace(self, disk=PlannedDisk(transaction))

    def at(self, root: Path) -> "State":
        return replace(self, paths=self.paths.at(root))

    def shared_part(self) -> "State":
        """Without the files and the profiles of one person."""
        return replace(self, paths=replace(self.paths, part="shared"), profile_flags=[])

    def system_part(self) -> "State":
        return replace(self, paths=replace(self.paths, part="system"))

    def declaring(self, names: Iterable[str]) -> "State":
        """The nearest project of this repository that declares each of `names`, if it is one for all."""
        states = [self, *(replace(self, paths=each) for each in self.paths.projects_above())]
        nearest = {next((each for each in states if each._may_declare(name)), self) for name in names}
        return nearest.pop() if len(nearest) == 1 else self

    def _may_declare(self, name: str) -> bool:
        return any(name in each.servers or each.error for each in self.sources() if each.scope.in_project)

    @cached_property
    def values(self) -> Values:
        return Values(os.environ, self.paths.root)

    @cached_property
    def trust(self) -> Trust:
        return Trust.of(self.paths, self.disk)

    def trust_in(self, source: Source) -> Trust:
        """Its file may be another project's, or the main checkout's."""
        is_elsewhere = source.scope.in_project and source.path.parent != self.paths.root
        return self.at(source.path.parent).trust if is_elsewhere else self.trust

    def is_trusted(self, declared: Declared) -> bool:
        (source, name), raw = declared, declared.raw
        return raw is MISSING or self.trust_in(source).covers(source.scope, name, declared.content_if(raw))

    @cached_property
    def renames(self) -> Renames:
        return Renames(self.disk.stored(renames_file(self.paths)))

    @cached_property
    def credentials(self) -> Credentials:
        return Credentials(self.disk.stored(credentials_file(self.paths)))

    def login_of(self, config: Table, values: Values | None = None) -> str | None:
        url = url_of(values or self.values, config)
        return None if url is None else self.credentials.login_state(url)

    @cached_property
    def secret_sources(self) -> dict[str, str]:
        """For each secret that is set, whether it is `stored` or has a `command`."""
        found = dict.fromkeys(self.credentials.secret_names, "stored")
        return dict(sorted((found | dict.fromkeys(self.user_settings.secrets, "command")).items()))

    def secret_users(self) -> dict[str, list[str]]:
        """For each secret that is referenced here, in any scope, the servers that do."""
        users: dict[str, set[str]] = {}
        for entry in [entry for scope in Scope for entry in self.entries(scope)]:
            for name in entry.inputs.secrets:
                users.setdefault(name, set()).add(entry.name)
        return {name: sorted(users[name]) for name in sorted(users)}

    @cached_property
    def _sources(self) -> dict[tuple[Scope, Path], Source]:
        for place in self.paths.places_of_provided_files:
            self.disk.watch(place)
        return {layer: read_source(self.disk, self.paths, *layer) for layer in self.paths.config_files}

    @cached_property
    def _written_sources(self) -> dict[Scope, Source]:
        layers = [(scope, self.paths.file(scope)) for scope in Scope]
        return {layer[0]: self._sources.get(layer) or Source(*layer, NO_FILE) for layer in layers}

    def source(self, scope: Scope) -> Source:
        """The file that is written for this scope."""
        return self._written_sources[scope]

    @property
    def main_local_source(self) -> Source | None:
        file = self.paths.main_local_file
        return self._sources[Scope.local, file] if file else None

    def sources(self, up_to: Scope = Scope.local) -> list[Source]:
        return [source for source in self._sources.values() if source.scope.rank <= up_to.rank]

    def errors(self, up_to: Scope = Scope.local) -> list[McpctlError]:
        return [source.error for source in self.sources(up_to) if source.error]

    def require_readable(self, up_to: Scope = Scope.local) -> None:
        """A file that cannot be read might disable or replace any server."""
        for error in self.errors(up_to):
            raise error

    @cached_property
    def sources_with_rules(self) -> list[Source]:
        return [each for each in self.sources() if not each.settings.keys().isdisjoint(RULES)]

    def forbidding(self, config: Table, up_to: Scope = Scope.local) -> Refused | None:
        """By `allow` and `deny`. Its references count as they are written, and with their values here."""
        sources = [each for each in self.sources_with_rules if each.scope.rank <= up_to.rank]
        refusal = refusal_by(sources, config)
        if sources and refusal is None and self.paths.part != "shared":
            with suppress(BadReference):
                if (with_values := expanded(config, self.values)) != config:
                    return refusal_by(sources, with_values)
        return refusal

    def forbidding_entry(self, entry: Entry, up_to: Scope = Scope.local) -> Refused | None:
        """One that is invalid has other problems."""
        return None if entry.defects else self.forbidding(entry.config, up_to)

    def is_allowed(self, entry: Entry, up_to: Scope = Scope.local) -> bool:
        return self.forbidding_entry(entry, up_to) is None

    def require_usable(self, entry: Entry, up_to: Scope | None = Scope.local) -> None:
        """Nothing is started or contacted for an entry that is invalid, forbidden or not trusted.

        Without a scope, it is no declared server, so that `allow` and `deny` do not apply.
        """
        if entry.defects:
            raise Invalid(f"invalid entry in {entry.path}: {'; '.join(entry.defects)}", file=entry.path)
        if refusal := (up_to and self.forbidding(entry.config, up_to)) or self.trust.refusal(entry):
            raise refusal

    def missing_user_file(self) -> str | None:
        """A warning, when one was named and is not there. That is more often a typo than a new file."""
        file = self.paths.user_file
        is_named = file != self.paths.usual_user_file and self.paths.part == "all"
        return (
            f"the user file {file} does not exist" if is_named and self.source(Scope.user).is_absent else None
        )

    def require_something_to_check(self, scope: Scope | None) -> None:
        """A check in the wrong folder, or of a mistyped file, must not pass."""
        if message := self.missing_user_file():
            raise Failed(message, code="not-found", file=self.paths.user_file)
        sources = [each for each in self.sources() if scope in (None, each.scope)]
        if all(each.is_absent and each.lock.content is None for each in sources):
            file = (
                self.paths.system_file
                if self.paths.part == "system"
                else self.paths.file(scope or Scope.user)
            )
            what = f"{file} does not exist" if scope else "no config file was found"
            raise Failed(f"there is nothing to check, since {what}", code="not-found")

    @cached_property
    def _declaring(self) -> dict[str, list[Source]]:
        found: dict[str, list[Source]] = {}
        for source in self.sources():
            for name in source.servers:
                found.setdefault(name, []).append(source)
        return found

    def sources_with(self, name: str) -> list[Source]:
        return self._declaring.get(name, [])

    def scopes_with(self, name: str) -> list[Scope]:
        return list(dict.fromkeys(source.scope for source in self.sources_with(name)))

    def find(self, name: str, up_to: Scope = Scope.local) -> Entry | None:
        if (name, up_to) not in self._entries:
            self._entries[name, up_to] = self._stacked(name, up_to)
        return self._entries[name, up_to]

    def _stacked(self, name: str, up_to: Scope) -> Entry | None:
        entry = stack(name, _layers(name, self.sources_with(name)), up_to)
        if entry and entry.base.is_provided:
            return with_one_record(entry, self.source(Scope.user).records.get(name, {}))
        own = self.source(Scope.local).records.get(name)
        if entry and own and up_to is Scope.local and entry.base.scope.is_shared:
            return entry if entry.scope is Scope.local else replace(entry, own_record=own)
        return entry

    def find_below(self, name: str, scope: Scope) -> Entry | None:
        """What an entry in that scope's file would patch or replace."""
        return stack(name, _layers(name, self.sources(scope)[:-1]), scope)

    def declared(self, name: str, layer: Layer) -> Declared:
        return Declared(self._sources[layer.scope, layer.path], name)

    def place_to_change(self, name: str, layer: Layer) -> Declared:
        """The user file has the patches of what is provided."""
        return Declared(self.source(Scope.user), name) if layer.is_provided else self.declared(name, layer)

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

    def entries_to_serve(self, scope: Scope | None = None) -> list[Entry]:
        entries = [each for each in self.entries(scope) if self.is_in_use(each) and not each.is_idle_patch]
        return [each for each in entries if self.is_allowed(each, scope or Scope.local)]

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
        return active_profiles(self.paths, self.disk, self.profile_flags)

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

    def has_lost_its_lock(self, entry: Entry) -> bool:
        return entry.name in (self.declared(entry.name, entry.base).source.lost_records or ())

    def remember_locks(self, written: Container[Path] = ()) -> None:
        for source in [each for each in self.sources() if not each.is_provided]:
            was_written = lock_file(source.scope, source.path) in written
            remember_lock(self.paths.state_folder, source, was_written=was_written)

    def folder_for(self, entry: Entry, key: str) -> Path:
        """From which a relative path in that key counts."""
        return self.paths.start if entry.user_decides(key) else self.paths.root

    def owner(self, entry: Entry) -> str | None:
        if entry.layers[-1].is_provided:
            return None
        target = self.disk.remembered(self.paths.target, entry.scope, entry.path)
        record = record_of(self.disk.snapshot(target).ledger, (SERVERS, entry.name), entry.layers[-1].raw)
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
            allowed = source.allowed_settings
            if allowed and (problems := validated(Settings, allowed)[1]):
                raise Invalid(f"{source.path}: [{SETTINGS}] {problems[0]}")
            withheld = merged.get("disabled_tools", []) + allowed.get("disabled_tools", [])
            tables = {key: merged[key] | allowed[key] for key in _JOINED if key in merged and key in allowed}
            merged |= {**allowed, **tables, "disabled_tools": withheld}
        return Settings.model_construct(
            **{key: merged[key] for key in Settings.model_fields if key in merged}
        )


def _layers(name: str, sources: list[Source]) -> list[Layer]:
    return [each.layer(name, each.servers[name]) for each in sources if name in each.servers]
