"""The work of `check`: many servers side by side, each with its own verdict."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from mcpctl.config.entries import Entry
from mcpctl.connect.catalog import fill_catalog
from mcpctl.connect.channel import AbleCaller
from mcpctl.connect.lists import TOOLS
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.runtime import side_by_side
from mcpctl.connect.session import connect, prepare_aside
from mcpctl.connect.tool_cost import estimated_tokens
from mcpctl.errors import Failed, McpctlError, Refused
from mcpctl.formats.values import Table
from mcpctl.policy.tool_lock import ToolDifference, ToolLock, WithheldToolLog, how_to_accept
from mcpctl.state.catalogs import CatalogFile

SERVERS_AT_ONCE = 16
_LONGEST_VERSION = 100


def status_of(error: McpctlError | None) -> str:
    if error is None:
        return "ok"
    by_code = {"login-needed": "login-needed", "tools-changed": "changed", "forbidden": "forbidden"}
    return by_code.get(error.problem.code, "untrusted" if isinstance(error, Refused) else "failed")


@dataclass
class Verdict:
    entry: Entry
    is_active: bool
    error: McpctlError | None = None
    protocol_version: str | None = None
    tool_count: int | None = None
    server_version: str | None = None
    tokens: int | None = None
    seconds: float | None = None
    warnings: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)  # The names of those that it offers.
    unstarted_as: str | None = None  # The state in a client for which it was not started.
    differences: list[ToolDifference] = field(default_factory=list)  # From the lock.

    @property
    def status(self) -> str:
        if not self.entry.enabled:
            return "disabled"
        return self.unstarted_as or status_of(self.error) if self.is_active else "inactive"


Examine = Callable[[Verdict], Awaitable[None]]  # Fills it in, or raises.


async def check_all(
    preparer: Preparer,
    entries: list[Entry],
    examine: Examine,
    on_done: Callable[[Verdict], None],
    *,
    named: bool,
) -> list[Verdict]:
    """A server that the user has `named` is checked whatever its profiles are."""

    async def check(entry: Entry) -> Verdict:
        verdict = Verdict(entry, named or preparer.state.is_active(entry))
        try:
            if entry.enabled and verdict.is_active:
                await examine(verdict)
                _hold_to_the_lock(verdict)
        except McpctlError as error:
            verdict.error = error
        on_done(verdict)
        return verdict

    return await side_by_side(check, entries, SERVERS_AT_ONCE)


def _hold_to_the_lock(verdict: Verdict) -> None:
    if verdict.entry.has_outgrown_its_lock:
        verdict.warnings.append("it has changed since it was locked. To lock it anew: mcpctl lock")
    verdict.warnings += [
        f"the locked tool '{each.tool}' is missing" for each in verdict.differences if each.kind == "missing"
    ]
    if changed := [each.tool for each in verdict.differences if each.kind != "missing"]:
        message = f"its tools differ from the lock: {', '.join(changed)}"
        raise Failed(message, how_to_accept(verdict.entry.name), code="tools-changed")


async def as_declared(preparer: Preparer, verdict: Verdict) -> None:
    prepared = await prepare_aside(preparer, verdict.entry)
    verdict.warnings += preparer.env_files.warnings(verdict.entry)
    if prepared.keeps_release_age:
        verdict.warnings.append(
            "your minimum release age is stricter than its pin, and chooses its dependencies"
        )
    names = await list_tools(preparer, prepared, verdict, CatalogFile.of(preparer.state, verdict.entry))
    filtered = [*(prepared.server.enabled_tools or []), *prepared.server.disabled_tools]
    for rule, named in (("tool filter", filtered), ("`tools` table", list(prepared.server.tools))):
        verdict.warnings += [
            f"its {rule} names '{name}', which the server lacks" for name in named if name not in names
        ]


async def list_tools(
    preparer: Preparer, prepared: Prepared, verdict: Verdict, catalog: CatalogFile | None = None
) -> list[str]:
    """Returns the names of all, withheld ones too."""
    rules, start = preparer.rules(verdict.entry), time.monotonic()
    is_for_any_client = verdict.entry.is_guarded or verdict.entry.is_lazy(preparer.state.user_settings.lazy)
    caller = AbleCaller() if is_for_any_client else None
    try:
        async with connect(prepared, preparer.vault, caller) as connection:
            verdict.protocol_version = connection.version
            tools = await connection.offers(TOOLS)
            verdict.seconds, warnings = time.monotonic() - start, list(connection.channel.warnings)
            if catalog:
                await fill_catalog(catalog, connection, tools)
    finally:
        verdict.seconds = verdict.seconds or time.monotonic() - start
    offered = [tool for tool in tools if not rules.refusal(tool["name"])]
    verdict.tools = [prepared.redactor.known(tool["name"]) for tool in offered]
    verdict.tool_count, verdict.tokens = len(offered), sum(map(estimated_tokens, offered))
    if isinstance(version := connection.server_info.get("version"), str) and version:
        verdict.server_version = prepared.redactor.known(version)[:_LONGEST_VERSION]
    verdict.warnings += warnings
    if verdict.entry.is_guarded:
        found = _differences(preparer, prepared, verdict.entry, tools)
        verdict.differences = [each for each in found if not rules.refusal(each.tool)]
    return [tool["name"] for tool in tools]


def _differences(
    preparer: Preparer, prepared: Prepared, entry: Entry, tools: list[Table]
) -> list[ToolDifference]:
    seen = WithheldToolLog(preparer.state.paths.state_folder).of(entry)
    return ToolLock(entry).differences(tools, prepared.normaliser(), seen)
