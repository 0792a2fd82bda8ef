"""Ranks tools by a query, with SQLite's FTS5."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mcpctl.formats.values import Table
from mcpctl.policy.tool_rules import CALL_READ_ONLY_TOOL, CALL_TOOL, is_read_only

_LONGEST_TEXT, _LONGEST_NAMES, _MOST_WORDS = 10_000, 1000, 200
# Thai, kana, Chinese and Korean, whose words no space ends.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDENTIFIER = re.compile(r"\b(?:[^\W_]+(?:[_.-]+[^\W_]+)+|[a-z]+[A-Z]\w*)")
# Names and short descriptions have so few of these that the ranking would take them for rare words.
_FILLERS = {
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "for", "from", "i", "in", "into", "is", "it",
    "me", "my", "of", "on", "or", "please", "that", "the", "this", "to", "tool", "tools", "which", "with",
    "you",
}  # fmt: skip
_RANKED = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 1, 2, 1), rowid"


class ServedTool(NamedTuple):
    name: str  # As `serve` has it.
    server: str
    tool: Table

    def as_json(self) -> Table:
        return {
            "name": self.name,
            "server": self.server,
            "description": self.tool.get("description", ""),
            "inputSchema": self.tool["inputSchema"],
            "call_with": CALL_READ_ONLY_TOOL if is_read_only(self.tool) else CALL_TOOL,
        }


class ToolIndex:
    def __init__(self, tools: list[ServedTool]) -> None:
        self._tools, self._database = tools, sqlite3.connect(":memory:")
        self._by_name: dict[str, list[int]] = {}
        self._by_server: dict[str, list[int]] = {}
        rows = []
        for number, (name, server, tool) in enumerate(tools):
            for each in {name.casefold(), tool["name"].casefold()}:
                self._by_name.setdefault(each, []).append(number)
            self._by_server.setdefault(server.casefold(), []).append(number)
            texts = server, tool["name"], f"{tool.get('title', '')} {tool.get('description', '')}"
            rows.append([number, *(" ".join(_words(text)) for text in texts)])
        self._database.execute("CREATE VIRTUAL TABLE tools USING fts5(server, name, text, tokenize=porter)")
        self._database.executemany("INSERT INTO tools (rowid, server, name, text) VALUES (?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    def search(self, query: str, server: str | None = None) -> Iterator[ServedTool]:
        """Best first. Without words, a `server` gives all of its tools."""
        words = _words_to_look_for(query)
        # Each is quoted, since FTS5 has a syntax of its own.
        rows = self._database.execute(_RANKED, [" OR ".join(f'"{each}"' for each in words)]) if words else []
        ranked = [number for (number,) in rows]
        whole = query.strip().strip("`'\"").casefold()
        names = [whole, *(each.casefold() for each in _IDENTIFIER.findall(query[:_LONGEST_NAMES]))]
        named = [number for name in names for number in self._by_name.get(name, [])]
        of_server = self._by_server.get(server.casefold() if server and not words else whole, [])
        found = (self._tools[number] for number in dict.fromkeys([*named, *of_server, *ranked]))
        return (each for each in found if server is None or each.server.casefold() == server.casefold())


def _words_to_look_for(query: str) -> list[str]:
    words = list(islice(dict.fromkeys(_words(query)), _MOST_WORDS))
    words = [each for each in words if each not in _FILLERS] or words
    return [*words, *map(str.__add__, words, words[1:])]  # A name may have "hacker news" as one word.


def _words(text: str) -> Iterator[str]:
    for word in _WORD.finditer(unicodedata.normalize("NFKC", text[:_LONGEST_TEXT])):
        if run := word[1]:  # Each character, and each pair.
            yield from (*run, *map(str.__add__, run, run[1:]))
        else:
            parts = _HUMP.split(word[0])
            yield from (each.lower() for each in ([word[0], *parts] if parts[1:] else parts))
