"""A tool call, under the entry's rules and in the audit log."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from mcpctl.connect.audit import AuditLog, Call
from mcpctl.connect.rpc import INVALID_PARAMS, RpcError
from mcpctl.errors import Failed, McpctlError, Refused
from mcpctl.formats.values import Table, table_at
from mcpctl.gateway.approval import Approvals, needs_approval
from mcpctl.gateway.built_in import text_result
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import View
from mcpctl.policy.tool_rules import CALL_TOOL, is_read_only


class Calls:
    def __init__(self, view: View, audit: AuditLog) -> None:
        self._view, self._audit, self._approvals = view, audit, Approvals()

    async def answer(self, request: Request) -> Table:
        """mcpctl's own failures are tool errors, since the model gets to read those."""
        if not isinstance(request.params.get("name"), str):
            raise RpcError.of(INVALID_PARAMS, "A tool call needs a name")
        try:
            return await self._audited(*self._view.unwrapped(request))
        except McpctlError as error:
            if "task" in request.params:  # Its answer must be a task.
                raise
            return text_result(error.problem.in_full, is_error=True)

    async def _audited(self, request: Request, must_be_read_only: bool) -> Table:
        name, deadline = request.params["name"], _Deadline()
        with self._audit.recording(None, name, table_at(request.params, ("arguments",))) as call:
            call.redactors = lambda: [each.link.redactor for each in self._view.everyone.values()]
            call.client = request.client.client_name
            if result := await self._view.own_tool(name, call.arguments):
                return result
            _ascribe(call, likely := self._view.server_of(name))
            async with deadline.running(likely):
                route = upstream, tool = await self._view.tool(name)
            call.tool = tool["name"]
            _ascribe(call, upstream)
            if refusal := upstream.offers.refusal(call.tool):
                raise refusal
            if must_be_read_only and not is_read_only(tool):
                raise Refused(f"'{name}' is not marked read-only", f"Use {CALL_TOOL} for it.")
            if was_asked := needs_approval(route):
                await self._approvals.require(request, route)
            async with upstream.turn, deadline.running(upstream):
                result = await upstream.forward(request, request.params | {"name": call.tool})
            if was_asked:
                self._approvals.note(request, result)
            call.ends_with(result)
            return result


def _ascribe(call: Call, upstream: Upstream | None) -> None:
    if upstream:
        call.server, call.project = upstream.name, upstream.link.log.subject.project


class _Deadline:
    """One for all that a call waits for its server: a restart, the lock's listing, and the answer."""

    def __init__(self) -> None:
        self._used = 0.0

    def running(self, upstream: Upstream | None) -> AbstractAsyncContextManager[None]:
        seconds = upstream and upstream.rules.server.tool_timeout_sec
        return self._within(upstream, seconds) if upstream and seconds else nullcontext()

    @asynccontextmanager
    async def _within(self, upstream: Upstream, seconds: float) -> AsyncIterator[None]:
        began, connection = time.monotonic(), upstream.connection
        try:
            async with asyncio.timeout(seconds - self._used):
                yield
        except TimeoutError:
            message = f"no answer within {seconds:g} s (timed out)"
            upstream.life.note(
                connection, error := Failed(message, "If it is only slow, raise tool_timeout_sec.")
            )
            raise error.about(upstream.name) from None
        self._used += time.monotonic() - began
