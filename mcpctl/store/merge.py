"""Merges our keys with those that others added to an entry. `written` has the hashes of ours."""

from collections.abc import Iterator
from typing import Any

from mcpctl.formats.values import MISSING, Table, same
from mcpctl.store.ledger import fingerprint

# A client that saves an entry anew spells out the keys that it lacks.
_FILLERS: tuple[Any, ...] = (None, "", [])


def additions(current: Any, written: Table) -> Table:
    """What others have put into an entry beside our keys."""
    found = {
        key: additions(value, written[key]) if isinstance(written.get(key), dict) else value
        for key, value in _or_empty(current).items()
        if key not in written or isinstance(written[key], dict)
    }
    return {key: value for key, value in found.items() if value}


def added_keys(current: Any, written: Table) -> Iterator[str]:
    for key, added in additions(current, written).items():
        yield from (
            (f"{key}.{inner}" for inner in added_keys(added, written[key])) if key in written else [key]
        )


def is_edited(current: Any, written: Table) -> bool:
    """Whether a key that we wrote now holds something else."""
    return not isinstance(current, dict) or merge(current, {}, written)[1]


def rehashed(written: Table, old: Any, new: Table) -> Table:
    """`written` after we have changed `old` into `new`. What that left alone stays whose it was."""
    hashes, old = dict(written), _or_empty(old)
    for key in old | new:
        before, after = old.get(key, MISSING), new.get(key, MISSING)
        if after is MISSING:
            hashes.pop(key, None)
        elif isinstance(before, dict) and isinstance(after, dict) and not same(before, after):
            hashes[key] = rehashed(_or_empty(written.get(key)), before, after)
        elif not same(before, after):
            hashes[key] = fingerprint(after)
    return hashes


def merge(current: Table, wanted: Table, written: Table) -> tuple[Table, bool]:
    """`wanted` in place of what was `written`, and whether that overwrites somebody's edit."""
    merged, edited = dict(current), False
    for key in {**wanted, **written}:
        have, want, was = current.get(key, MISSING), wanted.get(key, MISSING), written.get(key)
        if isinstance(have, dict) and isinstance(was if want is MISSING else want, dict):
            merged[key], edited_below = merge(have, _or_empty(want), _or_empty(was))
            edited |= edited_below
            if want is MISSING and not merged[key]:
                del merged[key]
        elif not same(have, want):
            is_filler = was is None and have in _FILLERS
            edited |= not is_filler and was != (None if have is MISSING else fingerprint(have))
            if want is MISSING:
                del merged[key]
            else:
                merged[key] = want
    return merged, edited


def _or_empty(value: Any) -> Table:
    return value if isinstance(value, dict) else {}
