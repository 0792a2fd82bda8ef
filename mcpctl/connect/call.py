"""The work of `tools` and `call`."""

from collections.abc import Callable

from mcpctl.config.entries import Entry
from mcpctl.connect.arguments import typed_arguments
from mcpctl.connect.audit import AuditLog
from mcpctl.connect.lists import TOOLS
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.rpc import NOT_MCP, TOO_DEEP
from mcpctl.connect.session import Connection, connect, prepare_aside, within
from mcpctl.connect.tool_cost import estimated_tokens
from mcpctl.errors import Failed, NotFound, did_you_mean
from mcpctl.formats.values import Table
from mcpctl.policy.tool_lock import ToolLock, how_to_accept
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.shell import mcpctl
from mcpctl.state.logs import project_of

_RESULT_DEFAULTS = {
    "isError": False,
    "resultType": "complete",
}  # Scripts find them whatever the server sends.


async def list_tools(preparer: Preparer, entry: Entry, warn: Callable[[str], None]) -> list[Table]:
    prepared = await prepare_aside(preparer, entry)
    async with connect(prepared, preparer.vault) as connection:
        tools = await _offered(connection, preparer.rules(entry))
    _warn_of_changes(entry, prepared, tools, warn)
    return [_shown(tool, prepared) | {"tokens": estimated_tokens(tool)} for tool in tools]


async def call_tool(
    preparer: Preparer,
    entry: Entry,
    tool: str,
    words: dict[str, str],
    given: Table,
    warn: Callable[[str], None],
) -> Table:
    state = preparer.state
    audit = AuditLog(state.paths.state_folder, "call", warn)
    audit.is_enabled = state.user_settings.audit_log
    with audit.recording(entry.name, tool, given | words) as call:
        call.project = project_of(state, entry)
        prepared, rules = await prepare_aside(preparer, entry), preparer.rules(entry)
        call.redactors = lambda: [prepared.redactor]
        if refusal := rules.refusal(tool):
            raise refusal
        async with connect(prepared, preparer.vault) as connection:
            offered = {each["name"]: each for each in await _offered(connection, rules)}
            if tool not in offered:
                hint = did_you_mean(tool, offered) or f"See them with: {mcpctl('tools', entry.name)}"
                raise NotFound(f"no tool named '{tool}'", hint)
            _warn_of_changes(entry, prepared, [offered[tool]], warn)
            call.arguments = given | typed_arguments(words, offered[tool]["inputSchema"])
            params = {"name": tool, "arguments": call.arguments}
            async with within(connection.channel, prepared.server.tool_timeout_sec, "tool_timeout_sec"):
                result = _checked(await connection.request("tools/call", params, _cannot_answer))
        call.ends_with(result)
    if connection.channel.box and not result["isError"]:
        for warning in connection.channel.warnings:
            warn(warning)
    shown = _shown(result, prepared)
    if shown != result:
        warn("the result holds one of the entry's secrets, shown as ***. --show-secrets prints it as it is.")
    return shown


def _warn_of_changes(
    entry: Entry, prepared: Prepared, tools: list[Table], warn: Callable[[str], None]
) -> None:
    """They are not withheld here, since a person may want to try one before accepting it."""
    if entry.is_guarded and (found := ToolLock(entry).unaccepted(tools, prepared.normaliser())):
        names = ", ".join(each.tool for each in found.values())
        warn(f"these tools differ from the lock: {names}. {how_to_accept(entry.name)}")


async def _offered(connection: Connection, rules: ToolRules) -> list[Table]:
    return [tool for tool in await connection.offers(TOOLS) if not rules.refusal(tool["name"])]


async def _cannot_answer(method: str, params: Table) -> Table:
    raise Failed(f"the tool asks for input ({method[:100]}), which only a client can give")


def _checked(result: Table) -> Table:
    result = {"content": []} | {key: value for key, value in result.items() if value is not None}
    if not (
        isinstance(result["content"], list) and all(isinstance(each, dict) for each in result["content"])
    ):
        raise Failed(f"{NOT_MCP}, at 'content'")
    return result | {key: value for key, value in _RESULT_DEFAULTS.items() if key not in result}


def _shown(data: Table, prepared: Prepared) -> Table:
    try:
        return dict(prepared.redactor.known_in_data(data))
    except RecursionError:
        raise Failed(TOO_DEEP) from None
