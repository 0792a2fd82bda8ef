"""Finds a header command that one client has and we do not declare. The other clients' copies lack it.

An import by 0.1.0 left it behind in that way.
"""

from contextlib import suppress
from dataclasses import replace

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.variables import Inexpressible
from mcpctl.edit.changes import Report
from mcpctl.sync.entries import DesiredEntry


def is_undeclared(client: Client, desired: DesiredEntry, current: object) -> bool:
    ours = desired.ours.config
    if "url" in ours and "http_headers_helper" not in ours and current != desired.theirs.table:
        with suppress(Inexpressible):
            return "http_headers_helper" in convert.read(client, current).config
    return False


def mark_copies_without(report: Report) -> None:
    having = {(each.scope, each.name): each.client for each in report.changes if each.has_own_header_command}
    for index, change in enumerate(report.changes):
        client = having.get((change.scope, change.name))
        if client is None or change.has_own_header_command:
            continue
        lack = f"the header command that it has in {client}"
        hint = f"To declare that: mcpctl import --client {client} --only {shell.quote(change.name)}"
        if change.action == "unchanged":
            report.changes[index] = replace(
                change, action="skipped", reason="unusable", detail=f"it lacks {lack}", hint=hint
            )
        elif change.action in ("added", "updated"):
            report.warnings.append(f"'{change.name}' goes to other clients without {lack}. {hint}")
