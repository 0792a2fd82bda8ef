"""A file and its ledger, as they were read."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import digest_of_bytes, lookup
from mcpctl.store import excludes, git, ledger
from mcpctl.store.draft import Draft
from mcpctl.store.state_file import StateFile
from mcpctl.store.target import Target


class Snapshot(NamedTuple):
    target: Target
    document: Document
    ledger_digest: str | None
    ledger: ledger.Ledger

    def draft(self) -> Draft:
        return Draft(str(self.target.path), self.document, self.ledger)

    def file_is_current(self) -> bool:
        return documents.read_bytes(self.target.path, self.target.syntax) == self.document.content

    def is_current(self) -> bool:
        return (
            self.file_is_current() and _digest(_content(self.target.ledger_to_read())) == self.ledger_digest
        )


def take_snapshot(target: Target, document: Document | None = None) -> Snapshot:
    """`document` is for a file that has been read already."""
    document = document or documents.load(target.path, target.syntax)
    file = target.ledger_to_read()
    content = _content(file)
    known = ledger.from_stored(file.parse(content) if file else {}, document.data)
    known.under_git = git.work_tree_of(target.real_path.parent) is not None
    if content is None and document.data and target.root and not target.always_hidden:
        known.incomplete = excludes.is_hidden_by_us(target.path)  # Only a ledger can have led to that.
    if target.root and document.data:
        _inherit_records(known, target, target.root, document)
    return Snapshot(target, document, _digest(content), known)


def _inherit_records(known: ledger.Ledger, target: Target, root: Path, document: Document) -> None:
    """In a worktree, what is exactly as we wrote it in the main checkout is ours too."""
    main_root = git.in_main_checkout(root)
    if main_root is None:
        return
    with suppress(McpctlError):
        mains = take_snapshot(target.in_checkout(main_root)).ledger
        for path in (mains.records.keys() | mains.earlier.keys()) - known.records.keys():
            entry = lookup(document.data, path)
            keys = ledger.fingerprint(entry) if isinstance(entry, dict) else None
            for record in filter(None, (*mains.earlier.get(path, ()), mains.records.get(path))):
                if record.keys == keys:
                    known.records[path] = record


def _content(file: StateFile | None) -> bytes | None:
    return documents.read_bytes(file.path, JSON) if file else None


def _digest(content: bytes | None) -> str | None:
    return None if content is None else digest_of_bytes(content)
