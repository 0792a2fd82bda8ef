"""A change as a unified diff, with its secrets masked."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

from mcpctl.formats.documents import Document
from mcpctl.formats.revision import Difference, Revision
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.text import line_end, line_start
from mcpctl.formats.values import Table
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.mask import Redactor

_CONTEXT = 3
_LONGEST_LINE = 2000
_SLOW_TO_MATCH = 4_000_000  # Lines before times lines after.


def diff(path: Path, before: Document, after: Document, revision: Revision, *, show_secrets: bool) -> str:
    lines = [line[: _LONGEST_LINE * 2] for line in _hunks(revision)]
    if not show_secrets:
        masked = cache(Redactor(_secrets_in("\n".join(lines), before.data, after.data)).text)
        lines = [line[0] + masked(line[1:]) for line in lines]
    names = [path if side.content is not None else "/dev/null" for side in (before, after)]
    lines = [line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " ..." for line in lines]
    return "\n".join([f"--- {names[0]}", f"+++ {names[1]}", *lines])


def _secrets_in(shown: str, before: Table, after: Table) -> set[str]:
    """A line alone does not give every secret away: its name or flag may stand on another."""
    quoted = {*shown.split('"'), *shown.split("'")}
    suspects = [*_suspects(before, quoted), *_suspects(_differing(after, before), quoted)]
    secrets = {secret.value for suspect in suspects for secret in literal_secrets(suspect)}
    return {secret for secret in secrets if _may_occur(secret, shown)}


def _differing(table: Table, other: Any) -> Table:
    if not isinstance(other, dict):
        return table
    return {
        key: _differing(value, other.get(key)) if isinstance(value, dict) else value
        for key, value in table.items()
        if value != other.get(key)
    }


def _suspects(data: Table, quoted: set[str]) -> Iterator[Table]:
    """The keys that are worth a close look. A client's file can hold megabytes of prose, which are not."""
    unvisited: list[tuple[str, Any]] = [("", data)]
    while unvisited:
        name, container = unvisited.pop()
        if type(container) is list:
            unvisited += [(name, item) for item in container if type(item) in (dict, list)]
            texts = [item for item in container if type(item) is str]
            if texts and (name in ("args", "command") or is_secret_name(name) or quoted.intersection(texts)):
                yield {name: texts}
            continue
        for key, value in container.items():
            if type(value) is str:
                if name == "env" or value in quoted or is_secret_name(key):
                    yield {key: value}
            elif value and type(value) in (dict, list):
                unvisited.append((key, value))


def _may_occur(secret: str, text: str) -> bool:
    return secret in text or not (secret.isascii() and secret.replace("_", "").replace("-", "").isalnum())


def _hunks(revision: Revision) -> Iterator[str]:
    old_line = new_line = old_counted = new_counted = 0
    for window in _windows(revision):
        old_line += revision.original.count("\n", old_counted, window.old_start)
        new_line += revision.text.count("\n", new_counted, window.new_start)
        old_counted, new_counted = window.old_start, window.new_start
        old = _lines(revision.original[window.old_start : window.old_end])
        new = _lines(revision.text[window.new_start : window.new_end])
        matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _SLOW_TO_MATCH)
        for group in matcher.get_grouped_opcodes(_CONTEXT):
            first, last = group[0], group[-1]
            yield f"@@ -{_range(old_line, first[1], last[2])} +{_range(new_line, first[3], last[4])} @@"
            for kind, old_from, old_to, new_from, new_to in group:
                yield from ((" " if kind == "equal" else "-") + line for line in old[old_from:old_to])
                if kind != "equal":
                    yield from ("+" + line for line in new[new_from:new_to])


def _windows(revision: Revision) -> list[Difference]:
    """Whole lines around what differs. Matching is quadratic, so it gets only these."""
    text, windows = revision.original, list[Difference]()
    for each in revision.differences():
        start, end = line_start(text, each.old_start), line_end(text, each.old_end)
        for _ in range(_CONTEXT):
            start, end = line_start(text, max(0, start - 1)), line_end(text, end)
        new_start = start + each.new_start - each.old_start
        if windows and start <= windows[-1].old_end:
            start, _, new_start, _ = windows.pop()
        windows.append(Difference(start, end, new_start, end + each.new_end - each.old_end))
    return windows


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _range(offset: int, start: int, end: int) -> str:
    return f"{offset + start + (end > start)},{end - start}"
