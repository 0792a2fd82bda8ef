"""One connection to one server, over any transport and protocol version. Every command uses this one."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial

from mcpctl.config.entries import Entry
from mcpctl.connect.channel import Caller, Channel, Rejected, answer_in
from mcpctl.connect.denied import with_its_denial
from mcpctl.connect.handshake import Agreement, shake_hands
from mcpctl.connect.lists import TOOLS, Kind, usable_items
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.protocol import (
    ENVELOPE,
    NEW_VERSION,
    SERVER_INFO,
    VERSION,
    meta_of,
    needs_input,
    with_meta,
    without_meta,
)
from mcpctl.connect.rpc import METHOD_NOT_FOUND, NO_PARAMS, NOT_MCP, RpcError
from mcpctl.connect.runtime import first_of, in_background
from mcpctl.connect.stdio import Stdio
from mcpctl.errors import Failed
from mcpctl.formats.values import Table, table_at, without
from mcpctl.secrets.vault import Vault

MAX_PAGES = 1000
MAX_ITEMS = 50_000
_POLL_SECONDS = 0.25
_USES = ("tools/call", "resources/read", "prompts/get")

Ask = Callable[[str, Table], Awaitable[Table]]


def within(channel: Channel, seconds: float | None, setting: str) -> AbstractAsyncContextManager[None]:
    return nullcontext() if seconds is None else _deadline(channel, seconds, setting)


@asynccontextmanager
async def _deadline(channel: Channel, seconds: float, setting: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise channel.no_answer(seconds, setting) from None


class Greeted:
    """A server as its handshake has shown it."""

    def __init__(self, version: str, description: Table) -> None:
        self.version, self.description = version, description
        self.is_new = "supportedVersions" in description and version == NEW_VERSION
        self.capabilities = table_at(description, ("capabilities",))

    @property
    def instructions(self) -> str | None:
        return text if isinstance(text := self.description.get("instructions"), str) else None

    @property
    def server_info(self) -> Table:
        return table_at(self.description, ("serverInfo",)) or table_at(
            meta_of(self.description), (SERVER_INFO,)
        )


class Connection(Greeted):
    def __init__(self, channel: Channel, agreement: Agreement) -> None:
        super().__init__(agreement.version, agreement.description)
        self.channel, self.prepared, self.introduction = channel, channel.prepared, agreement.introduction
        self._slots = asyncio.Semaphore(channel.max_requests) if channel.max_requests else nullcontext()

    def fitted(self, params: Table) -> Table:
        """With an envelope for a server of the new protocol, and without one for the old."""
        if not self.is_new:
            return without_meta(params, *ENVELOPE)
        if VERSION in meta_of(params):
            return params
        return with_meta(params, self.introduction.envelope | meta_of(params))

    async def request(self, method: str, params: Table = NO_PARAMS, ask: Ask | None = None) -> Table:
        """With `ask`, a result that needs input is not returned: the request goes again with the answers."""
        send = partial(self._request, method, self.fitted(params), ask)
        return await (
            with_its_denial(self.channel, params, send) if self.channel.box and method in _USES else send()
        )

    async def _request(self, method: str, params: Table, ask: Ask | None) -> Table:
        async with self._slots:
            result = await self.channel.peer.request(method, params)
            while ask and needs_input(result):
                result = await self.channel.peer.request(method, params | await _input_for(result, ask))
        return result

    async def whole_list(self, kind: Kind, params: Table = NO_PARAMS) -> Table:
        """All pages as one, with only the items that can be used."""
        cursors, items = [params.get("cursor")], []
        async with within(self.channel, self.prepared.startup_seconds, "startup_timeout_sec"):
            while True:
                page = await self.request(kind.method, params)
                if not isinstance(page.get(kind.key), list):
                    raise Failed(f"{NOT_MCP}, at '{kind.key}'")
                items += page[kind.key]
                cursor = page.get("nextCursor")
                if cursor is None:
                    break
                if cursor in cursors and "" in cursors:
                    items = _without_repeats(kind, items)  # Its empty cursor was the end, and began anew.
                    break
                if cursor in cursors or len(cursors) >= MAX_PAGES or len(items) > MAX_ITEMS:
                    raise Failed(
                        f"its list of {kind.key} does not end, and was cut off after {len(cursors)} pages"
                    )
                cursors.append(cursor)
                params = params | {"cursor": cursor}
        usable = usable_items(kind, items, self.channel.warnings)
        return without(page, "nextCursor") | {
            kind.key: self.channel.callable_tools(usable) if kind is TOOLS else usable
        }

    async def offers(self, kind: Kind) -> list[Table]:
        """Empty for a list that the server does not have."""
        is_declared = kind.capability in self.capabilities
        if not is_declared and kind is not TOOLS:
            return []
        try:
            return list((await self.whole_list(kind))[kind.key])
        except (RpcError, Rejected) as error:
            answer = answer_in(error)
            if answer and answer.code == METHOD_NOT_FOUND and not is_declared:
                return []
            raise


def _without_repeats(kind: Kind, items: list[Table]) -> list[Table]:
    by_name = {str(item.get(kind.name_field) if isinstance(item, dict) else item): item for item in items}
    return list(by_name.values())


async def _input_for(result: Table, ask: Ask) -> Table:
    state = {"requestState": result["requestState"]} if result.get("requestState") is not None else {}
    questions = table_at(result, ("inputRequests",))
    if not questions:  # The server only wants to be asked again.
        await asyncio.sleep(_POLL_SECONDS)
        return state
    answers = {}
    for key in questions:
        question = table_at(questions, (key,))
        answers[key] = await ask(str(question.get("method")), question.get("params") or NO_PARAMS)
    return state | {"inputResponses": answers}


def explained(error: RpcError, prepared: Prepared) -> Failed:
    return Failed(f"answered with an error: {prepared.redactor.text(str(error)[:2000])}")


async def prepare_aside(
    preparer: Preparer, entry: Entry, *, patient: bool = False, config: Table | None = None
) -> Prepared:
    """A secret's command may wait for the user, and must hold up neither other servers nor a signal."""
    prepare = partial(preparer.prepare, entry, patient=patient, config=config)
    return await in_background(prepare) if preparer.may_take_long(entry) else prepare()


async def open_connection(prepared: Prepared, vault: Vault, caller: Caller) -> Connection:
    """The server starts at once, and its time runs from when the caller has introduced itself."""
    if prepared.header_command:
        await in_background(prepared.header_command.run)
    may_probe = True
    while True:
        channel = _channel(prepared, vault, caller)
        try:
            await first_of(caller.introduction(), channel.over.wait())
            async with within(channel, prepared.startup_seconds, "startup_timeout_sec or MCP_TIMEOUT"):
                await first_of(channel.opened.wait(), channel.over.wait())
                if channel.over.is_set():
                    await channel.ended()
                agreement = await shake_hands(channel, caller, may_probe=may_probe)
        except BaseException as error:
            await channel.close()
            if isinstance(error, RpcError):
                raise explained(error, prepared) from None
            if not (isinstance(error, Failed) and channel.has_exited and channel.was_probed):
                raise
            may_probe = False  # Some old servers exit on the probe.
        else:
            channel.version = agreement.version
            connection = Connection(channel, agreement)
            if not connection.is_new:
                channel.peer.notify("notifications/initialized")
            return connection


def _channel(prepared: Prepared, vault: Vault, caller: Caller) -> Channel:
    if prepared.server.transport == "stdio":
        return Stdio(prepared, caller)
    from mcpctl.connect.http import Http

    return Http(prepared, caller, vault)


@asynccontextmanager
async def connect(
    prepared: Prepared, vault: Vault, caller: Caller | None = None
) -> AsyncIterator[Connection]:
    """For mcpctl's own requests. A server's error in the block leaves as an McpctlError."""
    connection = await open_connection(prepared, vault, caller or Caller())
    try:
        yield connection
    except RpcError as error:
        raise explained(error, prepared) from None
    finally:
        await connection.channel.close()
