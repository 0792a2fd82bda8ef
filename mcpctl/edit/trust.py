"""Grants trust and takes it back, in the same transaction as any change to the entries."""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.formats.values import Table, without
from mcpctl.policy.review import masked
from mcpctl.state.trust import Trust, needs_trust, store_versions, trust_digest, versions_in
from mcpctl.store.transaction import StateUpdate, Transaction

Grant = tuple[Scope, str, Any]  # With the entry's content in that scope, and its pin.


class TrustedVersion(NamedTuple):
    """One content of one entry, as history keeps it."""

    root: str
    scope: str
    name: str
    digest: str
    shown: Any  # With its secrets masked, to show later what has changed.


def grant(transaction: Transaction, trust: Trust, grants: Iterable[Grant]) -> None:
    versions = [
        TrustedVersion(trust.roots[0], scope, name, trust_digest(raw), masked(raw))
        for scope, name, raw in grants
        # A project's switch needs no trust to be obeyed, and some to reach a user's own files.
        if (scope.is_shared or needs_trust(scope, raw))
        and trust_digest(raw) not in trust.versions(scope, name)
    ]
    change_trust(transaction, trust, versions, [])


def change_trust(
    transaction: Transaction, trust: Trust, trusted: list[TrustedVersion], distrusted: list[TrustedVersion]
) -> None:
    # One that was revoked meanwhile must not come back with a redo.
    distrusted = [each for each in distrusted if each.digest in versions_in(trust.stored, *each[:3])]

    def change(stored: Table) -> None:
        for each in distrusted:
            store_versions(stored, *each[:3], without(versions_in(stored, *each[:3]), each.digest))
        for each in trusted:
            store_versions(stored, *each[:3], versions_in(stored, *each[:3]) | {each.digest: each.shown})

    if trusted or distrusted:
        transaction.command.trusted += [version._asdict() for version in trusted]
        transaction.command.distrusted += [version._asdict() for version in distrusted]
        transaction.updates.append(StateUpdate(trust.file, change))


def revoke_trust(transaction: Transaction, trust: Trust, names: set[str]) -> None:
    """In all their versions."""
    versions = [
        TrustedVersion(*place, *version)
        for place in product(trust.roots, OVERLAY_NAMES, sorted(names))
        for version in versions_in(trust.stored, *place).items()
    ]
    change_trust(transaction, trust, [], versions)
