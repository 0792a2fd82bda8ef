"""Lifts tables out of a TOML text with their comments, to be put into another file.

tomlkit would leave the comment above a table with the table before.
"""

from collections import defaultdict
from collections.abc import Mapping

from mcpctl.formats.text import Splice, indent_at, spliced
from mcpctl.formats.toml import render
from mcpctl.formats.toml.scan import comment_start, comments_end, comments_in, scan, scan_key
from mcpctl.formats.values import KeyPath


def span_of(text: str, path: KeyPath) -> tuple[int, int] | None:
    """Where a table stands with its comments, if it has headers of its own and nothing else between them."""
    sections = scan(text)
    own = [index for index, section in enumerate(sections) if section.path[: len(path)] == path]
    if not own or own[-1] - own[0] + 1 != len(own):
        return None
    start = comment_start(text, sections[own[0]].start, sections[own[0] - 1].end)
    return start, comments_end(text, sections[own[-1]].end)


def excerpts(text: str, parent: KeyPath, new_parent: KeyPath, renames: Mapping[str, str]) -> dict[str, str]:
    """The text of each table below `parent`, moved to `new_parent` and with its own keys renamed.

    A table that has no header gives only its comments.
    """
    text += "" if text.endswith("\n") else "\n"
    depth = len(parent)
    pieces: dict[str, list[str]] = defaultdict(list)

    def moved(path: KeyPath) -> KeyPath:
        name, *rest = path[depth:]
        return (*new_parent, name, *(renames.get(key, key) for key in rest[:1]), *rest[1:])

    def new_key(start: int, path: KeyPath, offset: int) -> Splice:
        start += len(indent_at(text, start))
        start += text.startswith("[", start) + text.startswith("[[", start)
        end = start + len(text[start : scan_key(text, start)[1]].rstrip())
        return Splice(start - offset, end - offset, render.key(path))

    floor = 0
    for section in scan(text):
        if len(section.path) > depth and section.path[:depth] == parent:
            start = comment_start(text, section.start, floor)
            splices = [new_key(section.start, moved(section.path), start)]
            splices += [
                new_key(pair.start, moved(pair.path)[len(new_parent) + 1 :], start)
                for pair in section.pairs
                if len(section.path) == depth + 1 and pair.path[depth + 1] in renames
            ]
            end = comments_end(text, section.end)
            pieces[section.path[depth]].append(spliced(text[start:end], splices))
        else:
            floor = section.header_end
            for pair in section.pairs:
                if len(pair.path) > depth and pair.path[:depth] == parent:
                    comments = text[comment_start(text, pair.start, floor) : pair.start]
                    comments += "".join(f"{each}\n" for each in comments_in(text[pair.start : pair.end]))
                    pieces[pair.path[depth]] += [comments] if comments else []
                floor = pair.end
        floor = section.end
    return {name: "\n".join(parts) for name, parts in pieces.items()}
