"""Shows how a server's tools differ from those in the lock."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import TYPE_CHECKING

from mcpctl.cli import output
from mcpctl.config.lock import EXTRA_TOOLS, TOOLS, pin_in
from mcpctl.formats.text import visible
from mcpctl.formats.values import Table
from mcpctl.policy.definitions import Definition, shown_part
from mcpctl.policy.tool_lock import ToolDifference

if TYPE_CHECKING:
    from mcpctl.packages.proposal import Proposal

_STYLES = {"+": "green", "-": "red"}


def as_json(difference: ToolDifference) -> Table:
    return {
        "tool": difference.tool,
        "change": difference.kind,
        "before": difference.before,
        "after": difference.after,
        "while_running": difference.was_running,
    }


def show(differences: list[ToolDifference]) -> None:
    for each in differences:
        when = ", as seen while a client used it" * each.was_running
        output.verbatim(f"  {each.kind} tool {visible(each.tool)}{when}", "bold")
        for line in _lines(each.before or {}, each.after) if each.after else ():
            output.verbatim(f"    {visible(line)}", _STYLES.get(line[:1], "dim"))


def show_proposed(proposal: "Proposal") -> None:
    show(proposal.differences)
    if proposal.own_differences:
        output.verbatim("  For you alone:")
        show(proposal.own_differences)


def show_sides(ours: Table, theirs: Table) -> None:
    """Of two records for one server. Our tools count as the earlier ones."""
    for side, record in (("  ours", ours), ("theirs", theirs)):
        output.indented(f"{side} {pin_in(record) or 'no pin'}", 2)
    before, after = ({**each.get(EXTRA_TOOLS, {}), **each.get(TOOLS, {})} for each in (ours, theirs))
    changed = [name for name in sorted(before | after) if before.get(name) != after.get(name)]
    if changed:
        output.indented("From ours to theirs:", 2)
    show([ToolDifference(name, before.get(name), after.get(name)) for name in changed])


def _lines(before: Definition, after: Definition) -> Iterator[str]:
    for field in sorted(shown_part(before | after)):
        old, new = (side[field].split("\n") if field in side else [] for side in (before, after))
        if old != new:
            yield f"{field}:"
            hunks = list(unified_diff(old, new, n=2, lineterm=""))[3:]
            yield from (" ..." if line.startswith("@@") else line for line in hunks)
