"""Asks the client's user before a call, where the entry's approval mode says so."""

import json

from mcpctl.connect.protocol import needs_input
from mcpctl.connect.rpc import RpcError
from mcpctl.errors import Refused
from mcpctl.formats.values import Table, digest
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.view import Route
from mcpctl.policy.tool_rules import is_read_only

_NO_FIELDS = {"type": "object", "properties": {}}
_LONGEST_ARGUMENTS = 2000
_MAX_UNFINISHED = 256


def needs_approval(route: Route) -> bool:
    mode = route.upstream.rules.server.approval_mode(route.item["name"])
    return mode == "prompt" or (mode == "writes" and not is_read_only(route.item))


class Approvals:
    def __init__(self) -> None:
        self._unfinished: dict[str, bool] = {}  # Approved calls for which the server wants more input.

    async def require(self, request: Request, route: Route) -> None:
        params, tool = request.params, route.item["name"]
        is_later_round = "requestState" in params or "inputResponses" in params
        if is_later_round and self._unfinished.pop(_round(params, params.get("requestState")), False):
            return
        elicitation = request.capabilities.get("elicitation")
        can_show_a_form = isinstance(elicitation, dict) and (
            "form" in elicitation or "url" not in elicitation
        )
        if not (request.ask and can_show_a_form):
            raise Refused(f"'{tool}' needs approval, and this client cannot ask for it")
        masked = route.upstream.link.redactor.known_in_data(params.get("arguments") or {})
        arguments = json.dumps(masked, ensure_ascii=False)
        if len(arguments) > _LONGEST_ARGUMENTS:
            arguments = f"{arguments[:_LONGEST_ARGUMENTS]} ... ({len(arguments)} characters in all)"
        question = f"Allow the tool '{tool}' of '{route.upstream.name}' with {arguments}?"
        try:
            answer = await request.ask(
                "elicitation/create", {"mode": "form", "message": question, "requestedSchema": _NO_FIELDS}
            )
        except RpcError:
            raise Refused(f"'{tool}' needs approval, and this client did not ask") from None
        if answer.get("action") != "accept":
            raise Refused(f"the user did not approve the call of '{tool}'")

    def note(self, request: Request, result: Table) -> None:
        """So that the next round of an approved call is not asked about again."""
        if needs_input(result):
            self._unfinished[_round(request.params, result.get("requestState"))] = True
            if len(self._unfinished) > _MAX_UNFINISHED:
                del self._unfinished[next(iter(self._unfinished))]


def _round(params: Table, state: object) -> str:
    return digest([params["name"], params.get("arguments"), state])
