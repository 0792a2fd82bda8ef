"""Adds to a confined server's failure what its sandbox has to do with it."""

from collections.abc import Awaitable, Callable

from mcpctl.connect.channel import Channel
from mcpctl.connect.prepared import Prepared
from mcpctl.connect.rpc import RpcError
from mcpctl.errors import Refused
from mcpctl.formats.values import Table
from mcpctl.problem import Problem


class _Note(str):
    """Text of mcpctl's in a result. No server can pass its own off as that."""


def denial_in(result: Table) -> str | None:
    content = result.get("content")
    last = content[-1] if isinstance(content, list) and content else None
    return str(last["text"]) if isinstance(last, dict) and isinstance(last.get("text"), _Note) else None


def explanation(denial: Problem, prepared: Prepared) -> str:
    """As a hint, which the fix follows."""
    message = prepared.redactor.known(denial.message)
    return f"{message[0].upper()}{message[1:]}. {denial.hint or ''}".strip()


async def with_its_denial(channel: Channel, params: Table, ask: Callable[[], Awaitable[Table]]) -> Table:
    box = channel.box
    assert box
    if refusal := box.refusal_of(params):
        raise Refused(refusal.message, code=refusal.code)
    before = box.refusals

    def note_on(said: str) -> str | None:
        denial = box.cause_of(said, params, before)
        return denial and channel.prepared.redactor.known(f"mcpctl: {denial.in_full}")

    try:
        result = await ask()
    except RpcError as error:
        if note := note_on(message := str(error.error.get("message"))):
            raise RpcError(error.error | {"message": f"{message}\n{note}"}) from None
        raise
    if result.get("isError") and isinstance(content := result.get("content"), list):
        said = "\n".join(str(each.get("text", "")) for each in content if isinstance(each, dict))
        if note := note_on(said):
            return result | {"content": [*content, {"type": "text", "text": _Note(note)}]}
    return result
