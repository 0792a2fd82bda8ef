"""The work of `tools --search`: the tools that `serve --search` would have."""

from mcpctl.config.entries import Entry
from mcpctl.connect.catalog import fill_catalog, normaliser_of
from mcpctl.connect.channel import AbleCaller
from mcpctl.connect.check import SERVERS_AT_ONCE
from mcpctl.connect.lists import TOOLS
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.runtime import side_by_side
from mcpctl.connect.session import connect, prepare_aside
from mcpctl.connect.tool_index import ServedTool
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, without
from mcpctl.policy.definitions import Normaliser
from mcpctl.policy.tool_lock import ToolLock
from mcpctl.policy.tool_rules import OWN_TOOLS_OF_A_SEARCH, served_names
from mcpctl.state.catalogs import CatalogFile


async def served_tools(
    preparer: Preparer, entries: list[Entry]
) -> tuple[list[ServedTool], list[McpctlError]]:
    errors: list[McpctlError] = []

    async def of(entry: Entry) -> list[tuple[Entry, Table, bool]]:
        try:
            tools, withheld = _from_catalog(preparer, entry) or await _from_server(preparer, entry)
        except McpctlError as error:
            errors.append(error.about(entry.name))
            return []
        rules = preparer.rules(entry)
        by_name = {tool["name"]: tool for tool in tools}
        return [
            (entry, tool, not (name in withheld or rules.refusal(name))) for name, tool in by_name.items()
        ]

    found = [each for of_server in await side_by_side(of, entries, SERVERS_AT_ONCE) for each in of_server]
    names = served_names(((preparer.rules(e), tool["name"]) for e, tool, _ in found), OWN_TOOLS_OF_A_SEARCH)
    pairs = zip(names, found, strict=True)
    return [
        ServedTool(name, entry.name, tool) for name, (entry, tool, is_offered) in pairs if is_offered
    ], errors


def _withheld(entry: Entry, tools: list[Table], normaliser: Normaliser) -> set[str]:
    return set(ToolLock(entry).unaccepted(tools, normaliser)) if entry.is_guarded else set()


def _from_catalog(preparer: Preparer, entry: Entry) -> tuple[list[Table], set[str]] | None:
    state, settings = preparer.state, preparer.state.user_settings
    state.require_usable(entry, preparer.up_to)
    is_lazy = entry.is_lazy("search" in settings.gateway.values() if settings.lazy is None else settings.lazy)
    if not (is_lazy and (catalog := CatalogFile.of(state, entry).read())):
        return None
    tools = catalog.lists[TOOLS.key]
    is_outdated = _withheld(entry, tools, normaliser_of(catalog))
    return None if is_outdated else (tools, set())


async def _from_server(preparer: Preparer, entry: Entry) -> tuple[list[Table], set[str]]:
    prepared = await prepare_aside(preparer, entry)
    async with connect(prepared, preparer.vault, AbleCaller()) as connection:
        tools = await connection.offers(TOOLS)
        await fill_catalog(CatalogFile.of(preparer.state, entry), connection, tools)
    masked = [tool | prepared.redactor.known_in_data(without(tool, "name")) for tool in tools]
    return masked, _withheld(entry, tools, prepared.normaliser())
