"""What git shows to be mcpctl's in a tracked client file, so that no person's ledger decides that.

A committed entry is mcpctl's if this or an earlier .mcp.toml declares its name. A key of it that no such
declaration could have given was added by others.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcpctl.clients import convert
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import address_keys, has_address
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.entries import Entry, Layer
from mcpctl.config.paths import SERVERS
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import KeyPath, Table, flattened, lookup, table_at, unflattened
from mcpctl.plan import sources
from mcpctl.plan.candidates import Candidate
from mcpctl.plan.launcher import launcher_entry
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record, fingerprint

Leaves = dict[KeyPath, Any]


@dataclass(frozen=True, eq=False, repr=False)
class CommittedEntries:
    facts: Facts
    location: Location
    # Judge the file as it stands, and all that mcpctl has a word for. That is the same in every clone.
    is_strict: bool = False

    @cached_property
    def applies(self) -> bool:
        target = self.location.target
        return self.location.scope.is_shared and self.facts.is_tracked(target.real_path, if_unknown=False)

    def is_declared(self, key: str) -> bool:
        """Now or earlier. Beside a .mcp.toml that went missing, nothing counts as retired."""
        file, name = self.facts.state.paths.file(Scope.project), convert.usable_name(key)
        return not sources.went_missing(self.facts, file, name) and any(self._declarations(key))

    def put_on_record(self, draft: Draft, path: KeyPath) -> None:
        """Gives the ledger the record that it would have, had the committed entry been written here."""
        entry, key, record = draft.get(path), path[-1], ownership.record_at(draft, path)
        if not has_address(entry):
            return
        latest = draft.ledger.records.get(path)
        is_known = latest and latest.source == self.location.source and latest.keys == fingerprint(entry)
        if is_known or not (self.is_strict or self.applies):
            return
        versions = [entry] if self.is_strict else self._versions_of(key)
        if versions and self.is_declared(key):
            known = [flattened(fingerprint(self.our_part(key, each))) for each in versions]
            known += [flattened(record.keys)] if record else []
            keys = unflattened(_nearest(flattened(fingerprint(entry)), known))
            owner = record.owner if record else ownership.DEFAULT_OWNER
            draft.ledger.records[path] = Record(owner, self.location.source, keys)

    def has_switched_off(self, path: KeyPath, name: str) -> bool:
        """Whether that name is on the client's list of what is off because of a declaration."""
        if not self.is_strict and not (self.applies and self._was_listed(path, name)):
            return False
        client = self.location.client
        return any(self.is_strict or not each.is_for(client) for each in self._declarations(name))

    def _was_listed(self, path: KeyPath, name: str) -> bool:
        lists = (lookup(data, path) for data in self.facts.committed(self.location.target))
        return any(isinstance(each, list) and name in each for each in lists)

    def _versions_of(self, key: str) -> list[Table]:
        files = self.facts.committed(self.location.target)
        entries = (lookup(data, (*self.location.table_in(data), key)) for data in files)
        return [each for each in entries if isinstance(each, dict)]

    def our_part(self, key: str, entry: Table) -> Table:
        client, leaves = self.location.client, flattened(entry)
        readable = leaves.keys() & flattened(convert.carried_part(client, entry)).keys()
        always = {*address_keys(), "args", client.name_key}
        ours = {path for path in leaves if path[0] in always} | (readable if self.is_strict else set())
        for declared in self._declarations(key) if readable - ours else ():
            is_equal = convert.read_as_one_of(client, [declared.config], entry)
            ours |= readable if is_equal else {path for form in self._forms(declared) for path in form}
            if readable <= ours:  # The older versions are not asked for.
                break
        return unflattened({path: value for path, value in leaves.items() if path in ours})

    def _forms(self, declared: Candidate) -> Iterator[Leaves]:
        client = self.location.client
        with suppress(Inexpressible):
            yield flattened(convert.native(client, declared.config, in_project=True).table)
        with suppress(Inexpressible):
            yield flattened(launcher_entry(self.facts, client, declared, "", []).table)

    def _declarations(self, key: str) -> Iterator[Candidate]:
        """The valid ones, newest first."""
        file = self.facts.state.paths.file(Scope.project)
        for data in self._versions_of_the_config():
            servers = table_at(data, (SERVERS,))
            for name in servers.keys() & {key, convert.usable_name(key)}:
                entry = Entry(name, (Layer(Scope.project, file, servers[name]),), ())
                if not entry.defects:
                    yield Candidate(entry, "shared", None, None)

    def _versions_of_the_config(self) -> Iterator[Table]:
        source = self.facts.state.source(Scope.project)
        yield source.document.data
        yield from self.facts.committed(self.facts.state.paths.target(source.scope, source.path))
        yield from self.facts.earlier_versions(self.facts.real(source.path), TOML)


def _nearest(present: Leaves, known: list[Leaves]) -> Leaves:
    """Each value as it is, if one of the known versions has it so. Any other then shows as an edit."""
    found = {}
    for path in {path: None for version in known for path in version}:
        options = [version.get(path) for version in known]
        value = present.get(path) if present.get(path) in options else next(filter(None, options))
        if value is not None:
            found[path] = value
    return found
