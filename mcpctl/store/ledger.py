"""What mcpctl wrote into one file, as hashes: whose each entry is, and what to tidy away after it."""

import sys
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from mcpctl.formats.values import MISSING, KeyPath, Table, digest, lookup
from mcpctl.store.state_file import StateFile

VERSION = 1
MAX_EARLIER_VERSIONS = 20
MAX_ENTRIES_WITH_VERSIONS = 200

Found = Literal["nothing", "blank", "content"]  # What was there before our first write.


def fingerprint(value: Any) -> Any:
    """A hash for each leaf, so that a key added beside ours is told from an edit of ours."""
    if isinstance(value, dict):
        return {key: fingerprint(child) for key, child in value.items()}
    return _digest_of_text(value) if isinstance(value, str) else sys.intern(digest(value))


@lru_cache(1024)  # Most texts are in many entries.
def _digest_of_text(text: str) -> str:
    return sys.intern(digest(text))


@dataclass(frozen=True, slots=True)
class Record:
    owner: str
    source: str | None  # The file whose sync wrote a copied entry.
    keys: Table
    origin: str | None = None  # The file that declares it, counted from the source, if that is another.

    def stored(self) -> Table:
        origin = {"origin": self.origin} if self.origin else {}
        return {"owner": self.owner, "source": self.source, "keys": self.keys, **origin}


@dataclass
class Ledger:
    records: dict[KeyPath, Record] = field(default_factory=dict)
    # Tables, keys and list items that were not there before us.
    created_paths: set[KeyPath] = field(default_factory=set)
    found: Found = "content"
    backups: list[str] = field(default_factory=list)  # A `.bak` with one of these hashes is ours.
    # Records that were replaced, oldest first. A checkout can bring their entries back.
    earlier: dict[KeyPath, tuple[Record, ...]] = field(default_factory=dict)
    deleted: bool = False  # The file is absent because we removed it.
    vanished: set[KeyPath] = field(default_factory=set)  # They went missing with a file that we made anew.
    incomplete: bool = False  # An earlier ledger was lost, so an entry without a record may be ours.
    # The only content here: what others had added to entries that are out of the file for a while.
    stashed: dict[KeyPath, Table] = field(default_factory=dict)
    interrupted: bool = field(default=False, compare=False)
    under_git: bool = field(default=False, compare=False)  # Elsewhere, an earlier version is a hand edit.

    def copy(self) -> "Ledger":
        return replace(
            self,
            records=dict(self.records),
            created_paths=set(self.created_paths),
            earlier=dict(self.earlier),
            vanished=set(self.vanished),
            stashed=dict(self.stashed),
        )

    def has_records_in(self, table: KeyPath) -> bool:
        return any(path[:-1] == table for path in self.records)

    def put(self, path: KeyPath, record: Record) -> None:
        if self.records.get(path) != record:
            self._retire(path)
            self.records[path] = record

    def drop(self, path: KeyPath) -> None:
        self._retire(path)
        self.records.pop(path, None)
        self.vanished.discard(path)

    def _retire(self, path: KeyPath) -> None:
        if self.under_git and (record := self.records.get(path)) and record.keys:
            others = [each for each in self.earlier.pop(path, ()) if each.keys != record.keys]
            self.earlier[path] = (*others, record)[-MAX_EARLIER_VERSIONS:]
            if len(self.earlier) > MAX_ENTRIES_WITH_VERSIONS:
                del self.earlier[next(iter(self.earlier))]


def ledger_file(path: Path) -> StateFile:
    return StateFile(
        path, VERSION, _is_sound, "take the entries over again with --adopt", is_in_subfolder=True
    )


def _is_sound(stored: Table) -> bool:
    entries = stored["entries"] + stored.get("pending", []) + stored.get("earlier", [])
    paths = [entry["path"] for entry in entries] + stored["made"] + stored.get("vanished", [])
    paths += [path for path, _ in stored.get("shelved", [])]
    return (
        all(isinstance(key, str) for path in paths for key in path)
        and all(isinstance(entry["keys"], dict) for entry in entries if "owner" in entry)
        and all("owner" in entry for entry in stored.get("earlier", []))
        and all(isinstance(kept["added"], dict) and kept["for"] for _, kept in stored.get("shelved", []))
        and isinstance(stored["backups"], list)
        and isinstance(stored["found"], str)
    )


def _entry_digest(data: Table, path: KeyPath) -> str | None:
    value = lookup(data, path)
    return None if value is MISSING else digest(value)


def from_stored(stored: Table, data: Table) -> Ledger:
    """A pending record is from an interrupted write. It counts if its entry reached the file."""
    if not stored:
        return Ledger()
    pending = stored.get("pending")
    landed = [
        entry for entry in pending or [] if entry.get("if") == _entry_digest(data, tuple(entry["path"]))
    ]
    records = {}
    for entry in stored["entries"] + landed:
        path = tuple(entry["path"])
        if "owner" in entry:
            records[path] = _record(entry)
        else:
            records.pop(path, None)
    earlier: dict[KeyPath, tuple[Record, ...]] = {}
    for entry in stored.get("earlier", []):
        earlier[tuple(entry["path"])] = (*earlier.get(tuple(entry["path"]), ()), _record(entry))
    return Ledger(
        records,
        set(map(tuple, stored["made"])),
        stored["found"],
        stored["backups"],
        earlier,
        bool(stored.get("deleted")),
        set(map(tuple, stored.get("vanished", []))),
        bool(stored.get("incomplete")),
        {tuple(path): kept for path, kept in stored.get("shelved", [])},
        interrupted=pending is not None,
    )


def _record(entry: Table) -> Record:
    return Record(*(_interned(entry.get(name)) for name in ("owner", "source", "keys", "origin")))


def _interned(value: Any) -> Any:
    """A sync holds every client's ledger at once, and they have the same paths and hashes."""
    if isinstance(value, dict):
        return {key: _interned(child) for key, child in value.items()}
    return sys.intern(value) if isinstance(value, str) else value


def _stored_entry(path: KeyPath, record: Record | None) -> Table:
    return {"path": path, **(record.stored() if record else {})}


def to_stored(ledger: Ledger) -> Table:
    optional = {
        "earlier": [
            _stored_entry(path, each) for path, records in ledger.earlier.items() for each in records
        ],
        "deleted": ledger.deleted,
        "vanished": sorted(ledger.vanished),
        "incomplete": ledger.incomplete,
        "shelved": list(ledger.stashed.items()),
    }
    return {
        "found": ledger.found,
        "backups": ledger.backups,
        "made": sorted(ledger.created_paths),
        "entries": [_stored_entry(path, record) for path, record in ledger.records.items()],
        **{key: value for key, value in optional.items() if value},
    }


def to_stored_ahead(before: Ledger, after: Ledger, data_after: Table) -> Table:
    """Written before the file, and true whether or not the file then changes."""
    either = Ledger(
        before.records,
        before.created_paths | after.created_paths,
        before.found if after.found == "content" else after.found,
        before.backups + after.backups,
        after.earlier,
        before.deleted or after.deleted,
        before.vanished | after.vanished,
        before.incomplete or after.incomplete,
        before.stashed | after.stashed,
    )
    pending = [
        {**_stored_entry(path, after.records.get(path)), "if": _entry_digest(data_after, path)}
        for path in before.records.keys() | after.records.keys()
        if before.records.get(path) != after.records.get(path)
    ]
    return {**to_stored(either), "pending": pending}
