"""Parsed file content: looking up, comparing and hashing."""

import hashlib
import json
from collections.abc import Container, Iterator
from typing import Any, Final

Table = dict[str, Any]
KeyPath = tuple[str, ...]

MISSING: Final[Any] = object()

_canonical_json = json.JSONEncoder(sort_keys=True, default=repr).encode


def lookup(data: Any, path: KeyPath) -> Any:
    for key in path:
        if not isinstance(data, dict) or key not in data:
            return MISSING
        data = data[key]
    return data


def table_at(data: Any, path: KeyPath) -> Table:
    found = lookup(data, path)
    return found if isinstance(found, dict) else {}


def nested(path: KeyPath, value: Any) -> Any:
    for key in reversed(path):
        value = {key: value}
    return value


def flattened(table: Table, above: KeyPath = ()) -> dict[KeyPath, Any]:
    """Each value that is no table, by its path."""
    found: dict[KeyPath, Any] = {}
    for key, value in table.items():
        found |= flattened(value, (*above, key)) if isinstance(value, dict) else {(*above, key): value}
    return found


def unflattened(values: dict[KeyPath, Any]) -> Table:
    table: Table = {}
    for path, value in values.items():
        table = with_value(table, path, value)
    return table


def with_value(data: Table, path: KeyPath, value: Any) -> Table:
    """A changed copy. MISSING takes the key out."""
    key, *rest = path
    child = with_value(table_at(data, (key,)), tuple(rest), value) if rest else value
    return {name: each for name, each in (data | {key: child}).items() if each is not MISSING}


def without(data: Table, *keys: str) -> Table:
    return {key: value for key, value in data.items() if key not in keys}


def overlay(base: Table, patch: Table) -> Table:
    """`patch` on top of `base`. Tables merge; every other value is replaced."""
    merged = dict(base)
    for key, value in patch.items():
        below = merged.get(key)
        merged[key] = overlay(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return merged


def same(left: Any, right: Any) -> bool:
    """Equality as a file means it: true is not 1, and nan is nan."""
    if left is right:
        return True
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right or (left != left and right != right))


def digest_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def digest(value: Any) -> str:
    """A hash that ignores the order of keys. Ledgers and trust store it, so it must never change."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # Clients rewrite 30 as 30.0 and back.
    return digest_of_bytes(_canonical_json(value).encode())


def deeper_than(limit: int, data: Any) -> bool:
    containers = (dict, list)
    level = [data] if type(data) in containers else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in containers
        ]
        if not level:
            return False
    return True


def differences(
    old: Table, new: Table, written_whole: Container[KeyPath], path: KeyPath = ()
) -> Iterator[tuple[KeyPath, Any, Any]]:
    """Each (path, before, after) that differs. Tables that are spread over several keys are entered."""
    for key in old:
        if key not in new:
            yield (*path, key), old[key], MISSING
    for key, after in new.items():
        before = old.get(key, MISSING)
        if same(before, after):
            continue
        here = (*path, key)
        if before is MISSING or here in written_whole:
            yield here, before, after
        elif isinstance(before, dict) and isinstance(after, dict):
            yield from differences(before, after, written_whole, here)
        else:
            yield here, before, MISSING
            yield here, MISSING, after


def compact(table: Table) -> Table:
    return {key: value for key, value in table.items() if value is not None and value != {}}
