"""Whether a client's file in a project is hidden from git.

Git overwrites an ignored file without a word, and commits any other. So mcpctl hides only what it can write
again, and shows only what holds nothing personal.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpctl.clients.locations import Location
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import KeyPath, Table, table_at
from mcpctl.secrets.detect import literal_secrets
from mcpctl.shell import mcpctl
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record
from mcpctl.store.merge import additions

_PERSONAL = OVERLAY_NAMES[Scope.local]
_ADDED_BY_CLIENTS = ("$schema", "$version")  # OpenCode and Qwen put these into each file that they load.


def settle(facts: Facts, location: Location, draft: Draft, *, is_for_one_person: bool) -> None:
    """Call once the draft has its entries."""
    if draft.ledger.incomplete and not _unknown_entries(location, draft):
        draft.ledger.incomplete = False
    if is_for_one_person or holds_personal_entries(draft):
        draft.hidden_from_git = None if _would_hide_handwriting(facts, location, draft) else True
    else:
        draft.hidden_from_git = None if _must_stay_hidden(facts, location, draft) else False


def can_hold_personal_entries(facts: Facts, location: Location, draft: Draft) -> bool:
    """For a file that git does not track, as it would be with them."""
    path = location.target.path
    if not facts.is_repository(path.parent) or not _would_hide_handwriting(facts, location, draft):
        return True
    return _must_stay_hidden(facts, location, draft) or facts.is_ignored_by_the_user(path)


def holds_personal_entries(draft: Draft) -> bool:
    return any(map(is_personal, draft.ledger.records.values()))


def is_personal(record: Record | None) -> bool:
    return record is not None and record.source == _PERSONAL


def has_handwriting(draft: Draft, syntax: Syntax) -> bool:
    return bool(_by_hand(draft, draft.data)) or syntax.has_comments(draft.original.text)


def why_still_hidden(facts: Facts, location: Location, draft: Draft) -> str | None:
    """A warning for a file that stays hidden with something in it that mcpctl could not write again."""
    path = location.target.path
    hiding = facts.hiding_checkouts(path) if draft.data or draft.original.text else []
    others = [each for each in hiding if each != facts.work_tree_of(path.parent)]
    if others and has_handwriting(draft, location.target.syntax) and _only_we_ignore(facts, path):
        return (
            f"{path} is hidden from git for another checkout's sake, and a pull could overwrite it. "
            f"To show it again: {mcpctl('sync', C=others[0])}"
        )
    is_decided = draft.hidden_from_git is not None
    if is_decided and not (
        draft.hidden_from_git and any(ownership.was_edited(draft, each) for each in draft.ledger.records)
    ):
        return None
    if hiding == others or not _only_we_ignore(facts, path):
        return None
    if unknown := ", ".join(_unknown_entries(location, draft)):
        hint = f"To keep {unknown}, declare it and sync with --adopt. To remove it: mcpctl sync --prune"
    else:
        hint = "Declare what was changed there by hand, or list the file in .gitignore."
    risk = "as it may hold something personal, and a pull could overwrite it"
    return f"{path} stays hidden from git, {risk}. {hint}"


def _only_we_ignore(facts: Facts, path: Path) -> bool:
    return not (facts.is_tracked(path) or facts.is_ignored_by_the_user(path))


def _must_stay_hidden(facts: Facts, location: Location, draft: Draft) -> bool:
    is_uncertain = draft.ledger.incomplete and _unknown_entries(location, draft)
    may_be_personal = is_uncertain or literal_secrets(_by_hand(draft, draft.data))
    return bool(may_be_personal) and facts.is_hidden_by_us(location.target.path)


def _unknown_entries(location: Location, draft: Draft) -> list[str]:
    table = location.table_in(draft.data)
    return [name for name in table_at(draft.data, table) if (*table, name) not in draft.ledger.records]


def _would_hide_handwriting(facts: Facts, location: Location, draft: Draft) -> bool:
    """In this checkout or another, since they all share one list of what is hidden."""
    target = location.target
    if has_handwriting(draft, target.syntax):
        return True
    for root in facts.in_other_checkouts(target.root) if target.root else ():
        other = target.in_checkout(root)
        with suppress(McpctlError):
            theirs = facts.snapshot(other).draft()
            if (
                has_handwriting(theirs, other.syntax)
                and not _must_stay_hidden(facts, replace(location, target=other), theirs)
                and not facts.is_tracked(other.path)
            ):
                return True
    return False


def _by_hand(draft: Draft, data: Table, path: KeyPath = ()) -> Table:
    """The part of the data that mcpctl did not write. What is added to a personal entry is personal too."""
    found = {}
    for key, value in data.items():
        if (*path, key) in draft.ledger.records and (record := ownership.record_at(draft, (*path, key))):
            is_changed = ownership.was_edited(draft, (*path, key)) or additions(value, record.keys)
            value = value if is_changed and record.source != _PERSONAL else None
        elif isinstance(value, dict):
            value = _by_hand(draft, value, (*path, key))
        elif isinstance(value, list):
            value = [item for item in value if (*path, key, str(item)) not in draft.ledger.created_paths]
        if value not in (None, [], {}) and key not in _ADDED_BY_CLIENTS:
            found[key] = value
    return found
