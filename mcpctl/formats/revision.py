"""A text under edit, which knows where it differs from the original without comparing the two."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcpctl.formats.text import Splice, spliced


class Difference(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


class _Kept(NamedTuple):
    """A stretch that two texts share."""

    old: int
    new: int
    length: int


class Revision:
    def __init__(self, original: str) -> None:
        self.original = self.text = original
        self._kept = [_Kept(0, 0, len(original))]

    def apply(self, splices: Iterable[Splice]) -> None:
        ordered = sorted(splices, key=lambda splice: splice[:2])
        self._kept = list(_kept_by_both(self._kept, list(_kept_by(ordered, len(self.text)))))
        self.text = spliced(self.text, ordered)

    def cut_off(self, position: int) -> None:
        self.apply([Splice(position, len(self.text))])

    def differences(self) -> Iterator[Difference]:
        old = new = 0
        for kept in [*self._kept, _Kept(len(self.original), len(self.text), 0)]:
            if self.original[old : kept.old] != self.text[new : kept.new]:
                yield Difference(old, kept.old, new, kept.new)
            old, new = kept.old + kept.length, kept.new + kept.length

    def way_back(self) -> list[Splice]:
        """The splices that turn the text into the original again."""
        return [
            Splice(each.new_start, each.new_end, self.original[each.old_start : each.old_end])
            for each in self.differences()
        ]


def _kept_by(splices: list[Splice], length: int) -> Iterator[_Kept]:
    old = new = 0
    for splice in [*splices, Splice(length, length)]:
        if splice.start > old:
            yield _Kept(old, new, splice.start - old)
            new += splice.start - old
        old, new = max(old, splice.end), new + len(splice.text)


def _kept_by_both(earlier: list[_Kept], later: list[_Kept]) -> Iterator[_Kept]:
    """The positions that `earlier` calls new are those that `later` calls old."""
    earlier_index = later_index = 0
    while earlier_index < len(earlier) and later_index < len(later):
        first, second = earlier[earlier_index], later[later_index]
        first_end, second_end = first.new + first.length, second.old + second.length
        start, end = max(first.new, second.old), min(first_end, second_end)
        if start < end:
            yield _Kept(first.old + start - first.new, second.new + start - second.old, end - start)
        earlier_index += first_end <= second_end
        later_index += second_end <= first_end
