"""Merges our keys with those that others added to an entry. `written` has the hashes of ours."""

from collections.abc import Iterator
from typing import Any

from mcpctl.formats.values import MISSING, Table, same
from mcpctl.store.ledger import fingerprint


def added_keys(current: Any, written: Table, prefix: str = "") -> Iterator[str]:
    """What others have put into an entry beside our keys."""
    for key, value in _or_empty(current).items():
        if isinstance(written.get(key), dict):
            yield from added_keys(value, written[key], f"{prefix}{key}.")
        elif key not in written and value:
            yield prefix + key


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
            edited |= was != (None if have is MISSING else fingerprint(have))
            if want is MISSING:
                del merged[key]
            else:
                merged[key] = want
    return merged, edited


def _or_empty(value: Any) -> Table:
    return value if isinstance(value, dict) else {}
