"""What mcpctl wrote into one file, as hashes: whose each entry is, and what to tidy away after it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mcpctl.formats.values import MISSING, KeyPath, Table, digest, lookup
from mcpctl.store.state import StateFile

VERSION = 1


def fingerprint(value: Any) -> Any:
    """A hash for each leaf, so that a key added beside ours is told from an edit of ours."""
    if isinstance(value, dict):
        return {key: fingerprint(child) for key, child in value.items()}
    return digest(value)


@dataclass(frozen=True, slots=True)
class Record:
    owner: str
    source: str | None  # Where a copied entry was declared.
    keys: Table


@dataclass
class Ledger:
    records: dict[KeyPath, Record] = field(default_factory=dict)
    # Tables, keys and list items that were not there before us.
    made: set[KeyPath] = field(default_factory=set)
    found: Literal["nothing", "blank", "content"] = "content"  # What was there before our first write.
    backups: list[str] = field(default_factory=list)  # A `.bak` with one of these hashes is ours.
    interrupted: bool = field(default=False, compare=False)

    def copy(self) -> "Ledger":
        return replace(self, records=dict(self.records), made=set(self.made))


def ledger_file(path: Path) -> StateFile:
    return StateFile(path, VERSION, _is_sound, "take the entries over again with --adopt")


def _is_sound(stored: Table) -> bool:
    entries = stored["entries"] + stored.get("pending", [])
    paths = [entry["path"] for entry in entries] + stored["made"]
    return (
        all(isinstance(key, str) for path in paths for key in path)
        and all(isinstance(entry["keys"], dict) for entry in entries if "owner" in entry)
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
            records[path] = Record(entry["owner"], entry.get("source"), entry["keys"])
        else:
            records.pop(path, None)
    made = set(map(tuple, stored["made"]))
    return Ledger(records, made, stored["found"], stored["backups"], interrupted=pending is not None)


def _stored_entry(path: KeyPath, record: Record | None) -> Table:
    if record is None:
        return {"path": path}
    return {"path": path, "owner": record.owner, "source": record.source, "keys": record.keys}


def to_stored(ledger: Ledger) -> Table:
    return {
        "found": ledger.found,
        "backups": ledger.backups,
        "made": sorted(ledger.made),
        "entries": [_stored_entry(path, record) for path, record in ledger.records.items()],
    }


def to_stored_ahead(before: Ledger, after: Ledger, data_after: Table) -> Table:
    """Written before the file, and true whether or not the file then changes."""
    either = Ledger(
        before.records,
        before.made | after.made,
        before.found if after.found == "content" else after.found,
        before.backups + after.backups,
    )
    pending = [
        {**_stored_entry(path, after.records.get(path)), "if": _entry_digest(data_after, path)}
        for path in before.records.keys() | after.records.keys()
        if before.records.get(path) != after.records.get(path)
    ]
    return {**to_stored(either), "pending": pending}
