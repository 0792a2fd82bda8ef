"""A tool call, under the entry's rules and in the audit log."""

from contextlib import nullcontext

from mcpctl.connect.audit import AuditLog
from mcpctl.connect.rpc import INVALID_PARAMS, RpcError
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, table_at
from mcpctl.gateway.approval import Approvals, needs_approval
from mcpctl.gateway.built_in import text_result
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.view import View


class Calls:
    def __init__(self, view: View, audit: AuditLog) -> None:
        self._view, self._audit, self._approvals = view, audit, Approvals()

    async def answer(self, request: Request) -> Table:
        """mcpctl's own failures are tool errors, since the model gets to read those."""
        if not isinstance(request.params.get("name"), str):
            raise RpcError.of(INVALID_PARAMS, "A tool call needs a name")
        try:
            return await self._audited(request)
        except McpctlError as error:
            if "task" in request.params:  # Its answer must be a task.
                raise
            return text_result(error.problem.in_full, is_error=True)

    async def _audited(self, request: Request) -> Table:
        name = request.params["name"]
        with self._audit.recording(None, name, table_at(request.params, ("arguments",))) as call:
            call.redactors = lambda: [each.link.redactor for each in self._view.upstreams]
            if result := await self._view.own_tool(name, call.arguments):
                return result
            route = upstream, tool = await self._view.tool(name)
            call.server, call.tool = upstream.name, tool["name"]
            if refusal := upstream.refusal(call.tool):
                raise refusal
            if was_asked := needs_approval(route):
                await self._approvals.require(request, route)
            async with upstream.turn or nullcontext():
                result = await upstream.forward(request, request.params | {"name": call.tool})
            if was_asked:
                self._approvals.note(request, result)
            call.ends_with(result)
            return result
