"""Works out a file's new bytes, and proves that they hold what was meant and nothing else."""

import codecs
from contextlib import suppress
from typing import Any, NamedTuple

from mcpctl.errors import Failed, Invalid
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import splice_between
from mcpctl.formats.values import MISSING, Table, digest_of_bytes, lookup, same
from mcpctl.store.draft import Draft, EarlierFile
from mcpctl.store.ledger import Ledger
from mcpctl.store.snapshot import Snapshot
from mcpctl.store.target import Target


class Plan(NamedTuple):
    snapshot: Snapshot
    draft: Draft
    revision: Revision
    after: Document

    @property
    def target(self) -> Target:
        return self.snapshot.target

    @property
    def before(self) -> Document:
        return self.snapshot.document

    @property
    def changes_file(self) -> bool:
        return self.before.content != self.after.content

    @property
    def is_undone_creation(self) -> bool:
        return self.draft.back_to is not None and self.after.content is None

    @property
    def changes_anything(self) -> bool:
        known = self.snapshot.ledger
        return self.changes_file or known != self.draft.ledger or known.interrupted


def make_plan(snapshot: Snapshot, draft: Draft) -> Plan:
    target, before = snapshot.target, snapshot.document
    after, revision = before, Revision(before.text)
    is_edited = draft.back_to or draft.typed or not same(before.data, draft.data)
    if is_edited and target.why_unwritable:
        raise target.why_unwritable
    if draft.back_to:
        revision.apply(draft.back_to.splices)
        after = _restored(target, revision.text, draft.back_to)
    elif draft.typed:
        revision.apply([splice_between(before.text, draft.typed.text)])
        if not same(draft.typed.data, draft.data):
            target.syntax.revise(revision, draft.typed.data, draft.data, Layout(target.entry_depth))
        after = _proven(target, before, revision.text, draft)
    elif is_edited:
        _revise(revision, target, before, draft)
        after = _proven(target, before, revision.text, draft)
    if (before.content is None) != (after.content is None):
        _note_existence(draft.ledger, after)
    return Plan(snapshot, draft, revision, after)


def _note_existence(ledger: Ledger, after: Document) -> None:
    """Tells what we took out of a file from what went missing with it, on another branch or disk."""
    if after.content is not None and not ledger.deleted:
        declared = [path for path, record in ledger.records.items() if record.source is None]
        ledger.vanished.update(path for path in declared if lookup(after.data, path) is MISSING)
    ledger.deleted = after.content is None


def _restored(target: Target, text: str, earlier: EarlierFile) -> Document:
    content = None if earlier.digest is None else codecs.BOM_UTF8 * earlier.has_bom + text.encode()
    if content is not None and digest_of_bytes(content) != earlier.digest:
        raise Invalid(f"the history of {target.path} is damaged, so nothing was written")
    with suppress(Invalid):  # `edit` mends files that do not parse.
        return Document(
            content, text, documents.parse(text, str(target.path), target.syntax, check_nesting=False)
        )
    return Document(content, text, {})


def _proven(target: Target, before: Document, text: str, draft: Draft) -> Document:
    if draft.ledger.found == "nothing" and not text.strip() and not target.is_link:
        draft.ledger.found, draft.ledger.created_paths = "content", set()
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
    return Document(content, text, draft.data)


def _revise(revision: Revision, target: Target, before: Document, draft: Draft) -> None:
    """The ledger remembers what was there first, so that taking everything out gives it back."""
    syntax = target.syntax
    if before.content is None:
        draft.ledger.found = "nothing"
    elif syntax.lacks_document(before.text):
        draft.ledger.found = "blank"
    try:
        syntax.revise(
            revision, before.data, draft.data, Layout(target.entry_depth, draft.texts, draft.renames)
        )
    except Failed as error:  # A syntax does not know which file it has.
        raise error.but(message=f"{target.path}: {error}", file=target.path) from None
    must_stay_a_document = draft.ledger.found == "nothing" and target.is_link
    if not draft.data and draft.ledger.found != "content" and not must_stay_a_document:
        revision.cut_off(syntax.end_without_document(revision.text))


def _holds(parsed: Any, meant: Any) -> bool:
    """TOML has no text for an empty table that only its children implied, so such a one may be absent."""
    if parsed == meant:
        return True
    if not (isinstance(parsed, dict) and isinstance(meant, dict)):
        return same(parsed, meant)
    absent: Table = {}
    return parsed.keys() <= meant.keys() and all(_holds(parsed.get(key, absent), meant[key]) for key in meant)
