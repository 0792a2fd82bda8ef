"""The versions of a file that git holds. One that cannot be read is passed over."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.errors import Invalid
from mcpctl.formats import documents
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import Table
from mcpctl.store import git

MAX_COMMITS = 200

# The commit that is checked out, and whichever one git is in the middle of bringing in.
_HEADS = ("HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD^")


def committed(path: Path, syntax: Syntax) -> list[Table]:
    return list(_parsed(git.contents(path, _HEADS), syntax))


def earlier(path: Path, syntax: Syntax) -> list[Table]:
    """Newest first. A shallow clone has few, so no check's verdict may rest on them."""
    return list(_parsed(git.contents(path, git.commits_changing(path, _HEADS, MAX_COMMITS)), syntax))


def _parsed(contents: Iterable[bytes | None], syntax: Syntax) -> Iterator[Table]:
    for content in dict.fromkeys(filter(None, contents)):
        with suppress(Invalid):
            yield documents.from_bytes(content, "", syntax).data
