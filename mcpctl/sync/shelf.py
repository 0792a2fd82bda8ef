"""Keeps the keys that were added to a client's entry while its server is disabled or inactive."""

import json

from mcpctl.clients.locations import Location
from mcpctl.clients.registry import address_keys
from mcpctl.formats.values import MISSING, KeyPath, digest, flattened
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.sync import reform
from mcpctl.sync.sources import Sources


def put_away(draft: Draft, path: KeyPath, sources: Sources, location: Location) -> bool:
    """For an entry that is about to be pruned. Returns whether its added keys are kept."""
    added = reform.added_to(draft, path)
    entry = sources.declared(location, path[-1]) if added else None
    fits_json = json.loads(json.dumps(added, default=str)) == added  # TOML has dates too.
    if not (entry and sources.is_resting(entry) and fits_json):
        return False
    draft.ledger.shelved[*path[:-1], entry.name] = {"added": added, "for": _identity(draft, path)}
    return True


def take_back(draft: Draft, path: KeyPath, names: list[str]) -> list[str]:
    """For an entry that has just been added. Returns the keys that were for another server, and are lost."""
    for name in names:
        if kept := draft.ledger.shelved.pop((*path[:-1], name), None):
            if kept["for"] != _identity(draft, path):
                return [".".join(key) for key in flattened(kept["added"])]
            reform.add_keys(draft, path, kept["added"])
    return []


def clear_out(draft: Draft, table: KeyPath, sources: Sources, location: Location) -> None:
    """They may hold a secret, so they are kept only while the server may come back."""
    for path in [path for path in draft.ledger.shelved if path[:-1] == table]:
        if draft.get(path) is not MISSING or sources.declared(location, path[-1]) is None:
            del draft.ledger.shelved[path]


def _identity(draft: Draft, path: KeyPath) -> str:
    record = ownership.record_at(draft, path)
    return digest([record and record.source, *(draft.get(path).get(key) for key in sorted(address_keys()))])
