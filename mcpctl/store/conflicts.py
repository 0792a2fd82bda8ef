"""A file that a merge has left unreadable, and the versions that git could not merge."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.errors import Failed, Invalid, InvalidFile
from mcpctl.formats import documents
from mcpctl.formats.documents import NO_FILE, Document
from mcpctl.formats.syntax import Layout, Syntax
from mcpctl.formats.text import newline_of, with_newlines
from mcpctl.formats.values import MISSING, KeyPath, Table, same, table_at
from mcpctl.store import git

OPENING = "<<<<<<< "
_MARKER = re.compile(r"(?:<{7,}|\|{7,}|>{7,})(?: .*)?|={7,}")
_HUNK = re.compile(r"(?ms)^<{7,} [^\n]*\n(.*?)(?:^\|{7,}[^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,} [^\n]*\n?")

Settle = Callable[[KeyPath, Any, Any, Any], Any]  # Given a path, and the base's, our and their value there.


class Conflict(NamedTuple):
    document: Document  # The text with the markers, and the data of our side.
    base: Table
    ours: Document
    theirs: Document
    is_edited: bool  # It has a line that none of the three has.
    base_text: str


def read_conflict(path: Path, syntax: Syntax, *, asks_commits: bool) -> Conflict | None:
    """With `asks_commits`, also one that was added or committed, or that git has merged into nonsense."""
    content = documents.read_bytes(path, syntax) or b""
    for versions in _versions(path.resolve(), content, asks_commits=asks_commits):
        with suppress(Invalid):
            conflict = _conflict(content, syntax, *versions)
            if OPENING in conflict.document.text or not conflict.is_edited:
                return conflict
    return None


def _versions(path: Path, content: bytes, *, asks_commits: bool) -> Iterator[tuple[bytes, bytes, bytes]]:
    """The base, our side and theirs, of each merge that may have made this file."""
    merges = [(":1", ":2", ":3")] if OPENING.encode() in content else []
    if asks_commits:
        merges += [(git.merge_base(path, "HEAD", "MERGE_HEAD"), "HEAD", "MERGE_HEAD")]
        merges += [(f"{head}^", "HEAD", head) for head in ("REBASE_HEAD", "CHERRY_PICK_HEAD")]
        if git.contents(path, ["HEAD"])[0] in (content, content.replace(b"\r\n", b"\n")):
            merges += [(git.merge_base(path, "HEAD^1", "HEAD^2"), "HEAD^1", "HEAD^2")]
    for revisions in merges:
        base, ours, theirs = git.contents(path, revisions)
        if ours is not None and theirs is not None and len({base, ours, theirs}) == 3:
            yield base or b"", ours, theirs


def _conflict(content: bytes, syntax: Syntax, base: bytes, ours: bytes, theirs: bytes) -> Conflict:
    text, base_text = (documents.decode(each, "") for each in (content, base))
    our, their = (documents.from_bytes(each, "", syntax) for each in (ours, theirs))
    common = NO_FILE
    with suppress(Invalid):  # The base of a criss-cross merge can have markers itself.
        common = documents.from_bytes(base, "", syntax)
    known = _lines("\n".join([base_text, our.text, their.text]))
    is_edited = not all(map(_MARKER.fullmatch, _lines(text) - known))
    return Conflict(Document(content, text, our.data), common.data, our, their, is_edited, base_text)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def merged(path: KeyPath, base: Any, ours: Any, theirs: Any, settle: Settle) -> Any:
    """MISSING stands for no value. `settle` is asked where both sides have changed it."""
    if same(ours, theirs) or same(base, theirs):
        return ours
    return theirs if same(base, ours) else settle(path, base, ours, theirs)


def merged_by_key(path: KeyPath, base: Any, ours: Any, theirs: Any, settle: Settle) -> Table:
    tables = [table_at(each, ()) for each in (base, ours, theirs)]
    found = {}
    for key in tables[1] | tables[2]:
        was, our, their = (each.get(key, MISSING) for each in tables)
        found[key] = merged((*path, key), was, our, their, settle)
    return {key: value for key, value in found.items() if value is not MISSING}


def text_for(conflict: Conflict, data: Table, syntax: Syntax, table: KeyPath) -> Document | None:
    """A text that holds the merged data. None if each would lose a comment that one side has added."""
    comments = {each for side in (conflict.ours, conflict.theirs) for each in syntax.comments(side.text)}
    comments -= set(syntax.comments(conflict.base_text))
    pieces = [conflict.ours.text, conflict.theirs.text]
    pieces += [side for hunk in _HUNK.findall(conflict.document.text) for side in hunk]
    texts = {
        (*table, name): text
        for piece in pieces
        for name, text in syntax.entry_texts(piece, table, table_at(data, table)).items()
    }
    for start in _without_markers(conflict):
        with suppress(InvalidFile, Failed):
            old = documents.parse(start, "", syntax)
            text = syntax.edit(start, old, data, Layout(len(table) + 1, texts))
            if comments <= set(syntax.comments(text)):
                return Document(None, text, data)
    return None


def _without_markers(conflict: Conflict) -> Iterator[str]:
    """The first ones keep all that git has merged by itself."""
    text = conflict.document.text
    for kept in (r"\1", r"\1\2", r"\2"):
        yield _HUNK.sub(kept, text)
    for side in (conflict.ours, conflict.theirs):
        yield with_newlines(side.text, newline_of(text))
