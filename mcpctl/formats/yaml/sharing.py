"""Keeps an edit from reaching another place through an anchor, an alias or a merge key."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

from mcpctl.errors import Failed
from mcpctl.formats.text import Splice, line_number
from mcpctl.formats.values import MISSING, same
from mcpctl.formats.yaml.nodes import MERGE_KEY, Form, Node


class Sharing:
    """An entry, or a value in one, that is shared gets a copy of its own when it changes.

    The table of entries does not, since removing an entry could not bring the alias back.
    """

    def __init__(self, text: str, entry_depth: int) -> None:
        self._text, self._entry_depth = text, entry_depth
        self._changed: set[Node] = set()

    def note_change(self, node: Node) -> None:
        if node.form is Form.ALIAS and node.depth < self._entry_depth:
            raise self._refusal("the alias", node.start, "stands for what must change")
        self._changed.add(node)

    def as_written(self, node: Node, new: Any) -> tuple[Any, Any]:
        """The node's value and the new one, with a merge key in place of what it brings in."""
        if node.inherited is None or not isinstance(new, dict):
            return node.value, new
        old = {member.key: member.node.value for member in node.members}
        inherited = node.inherited
        own = {k: value for k, value in new.items() if k in old or not same(inherited.get(k, MISSING), value)}
        overridden = (own.keys() - old.keys()) & inherited.keys()
        if inherited.keys() - new.keys() or (overridden and node.depth + 1 < self._entry_depth):
            merge = next(member for member in node.members if member.key == MERGE_KEY)
            raise self._refusal(f"the merge key '{MERGE_KEY}'", merge.start, "brings in what must change")
        return old, own | {MERGE_KEY: old[MERGE_KEY]}

    def check(self, aliases: list[tuple[int, Node]], splices: list[Splice]) -> None:
        """Every alias that stays must repeat what it did before."""
        ordered = sorted(splices)
        starts = [splice.start for splice in ordered]
        furthest_ends = [0, *accumulate((splice.end for splice in ordered), max)]

        def is_cut(position: int) -> bool:
            return position < furthest_ends[bisect_right(starts, position)]

        for position, repeated in aliases:
            if not is_cut(position) and (repeated in self._changed or is_cut(repeated.start)):
                line = line_number(self._text, repeated.start)
                raise self._refusal("the alias", position, f"would change along with line {line}")

    def _refusal(self, what: str, position: int, problem: str) -> Failed:
        line = line_number(self._text, position)
        return Failed(
            f"{what} on line {line} of the YAML file {problem}, so nothing was written",
            "Write the values out in its place, then run the command again.",
        )
