"""Asks the client's user before a call, where the entry's approval mode says so."""

import json
import secrets
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from mcpctl.connect.session import is_stateless
from mcpctl.errors import Refused
from mcpctl.formats.values import digest
from mcpctl.gateway.routes import Route

_KEY = "mcpctl-approval"
_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}
_LONGEST_ARGUMENTS = 2000
_MAX_OPEN_QUESTIONS = 256


def needs_approval(route: Route) -> bool:
    mode, hints = route.upstream.rules.server.approval_mode(route.item.name), route.item.annotations
    return mode == "prompt" or (mode == "writes" and not (hints and hints.read_only_hint))


class Approvals:
    def __init__(self) -> None:
        self._open: dict[str, str] = {}  # An answer counts once, and for the call that was asked about.

    async def ask(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams, route: Route
    ) -> types.InputRequiredResult | None:
        """None once approved. A current client gets the question as a result, and calls again."""
        elicitation = ctx.session.client_capabilities and ctx.session.client_capabilities.elicitation
        if not elicitation or (elicitation.url is not None and elicitation.form is None):
            raise Refused(f"'{route.item.name}' needs approval, and this client cannot ask for it")
        arguments = json.dumps(
            route.upstream.redactor.known_in_data(params.arguments or {}), ensure_ascii=False
        )
        if len(arguments) > _LONGEST_ARGUMENTS:
            arguments = f"{arguments[:_LONGEST_ARGUMENTS]} ... ({len(arguments)} characters in all)"
        question = f"Allow the tool '{route.item.name}' of '{route.upstream.name}' with {arguments}?"

        call = digest([params.name, params.arguments])
        answer: Any = None
        if not is_stateless(ctx.protocol_version):
            try:
                answer = await ctx.session.elicit_form(question, _NO_FIELDS, ctx.request_id)
            except MCPError:
                raise Refused(f"'{route.item.name}' needs approval, and this client did not ask") from None
        elif self._open.pop(params.request_state or "", None) == call:
            answer = (params.input_responses or {}).get(_KEY)
        else:
            return self._question(question, call)
        if getattr(answer, "action", None) != "accept":
            raise Refused(f"the user did not approve the call of '{route.item.name}'")
        return None

    def _question(self, question: str, call: str) -> types.InputRequiredResult:
        state = secrets.token_hex(16)
        self._open[state] = call
        if len(self._open) > _MAX_OPEN_QUESTIONS:
            del self._open[next(iter(self._open))]
        form = types.ElicitRequestFormParams(message=question, requested_schema=_NO_FIELDS)
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=state
        )
