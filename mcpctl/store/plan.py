"""Works out a file's new bytes, and proves that they hold what was meant and nothing else."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from mcpctl.errors import Failed, Invalid
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Layout
from mcpctl.formats.values import Table, same
from mcpctl.store import ledger
from mcpctl.store.draft import Draft
from mcpctl.store.target import Target

Result = TypeVar("Result")


@dataclass(frozen=True)
class Plan(Generic[Result]):
    target: Target
    before: Document
    after: Document
    ledger_content: bytes | None
    ledger_before: ledger.Ledger
    draft: Draft
    result: Result

    @property
    def changes_file(self) -> bool:
        return self.before.content != self.after.content

    @property
    def changes_anything(self) -> bool:
        return self.changes_file or self.ledger_before != self.draft.ledger or self.ledger_before.interrupted


def make_plan(target: Target, change: Callable[[Draft], Result]) -> Plan[Result]:
    before = documents.load(target.path, target.syntax)
    ledger_content = documents.read_bytes(target.ledger.path, JSON)
    known = ledger.from_stored(target.ledger.parse(ledger_content), before.data)
    draft = Draft(str(target.path), before.data, known)
    result = change(draft)
    after = before
    if not same(before.data, draft.data):
        target.check_writable()
        after = _edited(target, before, draft)
    return Plan(target, before, after, ledger_content, known, draft, result)


def _edited(target: Target, before: Document, draft: Draft) -> Document:
    text = _edited_text(target, before, draft)
    if draft.ledger.found == "nothing" and not text.strip() and not target.path.is_symlink():
        draft.ledger.found, draft.ledger.made = "content", set()
        return Document(None, "", {})

    try:
        content = codecs.BOM_UTF8 * before.has_bom + text.encode()
    except UnicodeEncodeError:
        raise Invalid(f"{target.path}: a value is not valid Unicode text, so nothing was written") from None
    documents.check_size(content, f"{target.path} after this change", target.syntax)
    try:  # What went into the draft was checked for its nesting when it was read.
        data = documents.parse(text, str(target.path), target.syntax, check_nesting=False)
    except Invalid:
        data = None
    if data is None or not _holds(data, draft.data):
        raise Failed(
            f"{target.path} cannot be edited without changing something else, so nothing was written",
            "Make this change by hand, and please report how the file is laid out.",
        )
    return Document(content, text, data)


def _edited_text(target: Target, before: Document, draft: Draft) -> str:
    """The ledger remembers what was there first, so that taking everything out gives it back."""
    syntax = target.syntax
    if before.content is None:
        draft.ledger.found = "nothing"
    elif syntax.lacks_document(before.text):
        draft.ledger.found = "blank"
    text = syntax.edit(before.text, before.data, draft.data, Layout(target.entry_depth, draft.texts))
    return syntax.without_document(text) if not draft.data and draft.ledger.found != "content" else text


def _holds(parsed: Any, meant: Any) -> bool:
    """TOML has no text for an empty table that only its children implied, so such a one may be absent."""
    if parsed == meant:
        return True
    if not (isinstance(parsed, dict) and isinstance(meant, dict)):
        return same(parsed, meant)
    absent: Table = {}
    return parsed.keys() <= meant.keys() and all(_holds(parsed.get(key, absent), meant[key]) for key in meant)
