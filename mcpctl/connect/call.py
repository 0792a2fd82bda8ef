"""The work of `tools` and `call`."""

import shlex
from collections.abc import Callable

from mcpctl.config.entries import Entry
from mcpctl.connect.arguments import typed_arguments
from mcpctl.connect.audit import AuditLog
from mcpctl.connect.prepare import Prepared, Preparer
from mcpctl.connect.session import connect
from mcpctl.errors import NotFound, did_you_mean
from mcpctl.formats.values import Table


async def list_tools(preparer: Preparer, entry: Entry) -> list[Table]:
    prepared, rules = preparer.prepare(entry), preparer.rules(entry)
    async with connect(prepared, preparer.vault) as connection:
        tools = [tool for tool in await connection.tools() if not rules.refusal(tool.name)]
    return [
        _shown(tool.model_dump(mode="json", by_alias=True, exclude_none=True), prepared) for tool in tools
    ]


async def call_tool(
    preparer: Preparer,
    entry: Entry,
    tool: str,
    words: dict[str, str],
    given: Table,
    warn: Callable[[str], None],
) -> Table:
    audit = AuditLog(preparer.workspace, "call", warn)
    with audit.recording(entry.name, tool, given | words) as call:
        prepared, rules = preparer.prepare(entry), preparer.rules(entry)
        call.redactors = lambda: [prepared.redactor]
        if refusal := rules.refusal(tool):
            raise refusal
        async with connect(prepared, preparer.vault) as connection:
            offered = {each.name: each for each in await connection.tools() if not rules.refusal(each.name)}
            if tool not in offered:
                hint = did_you_mean(tool, offered) or f"See them with: mcpctl tools {shlex.quote(entry.name)}"
                raise NotFound(f"no tool named '{tool}'", hint)
            call.arguments = given | typed_arguments(words, offered[tool].input_schema)
            result = await connection.call(tool, call.arguments)
        call.outcome = "tool-error" if result.is_error else "ok"
    plain = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    shown = _shown(plain, prepared)
    if shown != plain:
        warn("the result holds one of the entry's secrets, shown as ***. --show-secrets prints it as it is.")
    return shown


def _shown(data: Table, prepared: Prepared) -> Table:
    return dict(prepared.redactor.known_in_data(data))
