"""One end of a JSON-RPC conversation, which both asks and answers. It reads no more than the envelope."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcpctl.errors import Failed, McpctlError, NotFound
from mcpctl.formats.values import Table

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

NOT_MCP = "sent an answer that is not valid MCP"
TOO_DEEP = "the message is nested too deeply for mcpctl"
CANCELLED = "notifications/cancelled"
NO_PARAMS: Table = {}  # This very object stands for absent params, so that they stay absent.

_WHOLE_ANSWER_SECONDS = 1
_NEVER_CANCELLED = ("initialize", "server/discover")

Id = int | str
OnRequest = Callable[[str, Table, Id], Awaitable[Table]]
OnNotification = Callable[[str, Table], Awaitable[None]]


class RpcError(Exception):
    """An error answer, whole, so that it can be passed on."""

    def __init__(self, error: Table) -> None:
        self.error = error

    @classmethod
    def of(cls, code: int, message: str, **more: Any) -> "RpcError":
        return cls({"code": code, "message": message, **more})

    @classmethod
    def no_such_method(cls) -> "RpcError":
        return cls.of(METHOD_NOT_FOUND, "Method not found")

    @property
    def code(self) -> Any:
        return self.error.get("code")

    def __str__(self) -> str:
        return str(self.error.get("message", ""))


def _as_error(error: Exception) -> Table:
    if isinstance(error, RpcError):
        return error.error
    if isinstance(error, McpctlError):
        code = INVALID_PARAMS if isinstance(error, NotFound) else INTERNAL_ERROR
        return {"code": code, "message": error.problem.in_full}
    if isinstance(error, RecursionError):
        return {"code": INTERNAL_ERROR, "message": TOO_DEEP}
    # Its text could quote a secret.
    return {"code": INTERNAL_ERROR, "message": f"mcpctl could not relay this ({type(error).__name__})"}


def _is_id(value: object) -> bool:
    return isinstance(value, int | str | float)


class Peer:
    def __init__(
        self, send: Callable[[Table], None], on_request: OnRequest, on_notification: OnNotification
    ) -> None:
        self._send, self._on_request, self._on_notification = send, on_request, on_notification
        self._numbers = itertools.count(1)
        self.waiting: dict[Id, asyncio.Future[Table]] = {}  # Our requests.
        self.answering: dict[Id, asyncio.Task[None]] = {}  # Theirs.
        self._closed_by: McpctlError | None = None

    def new_id(self) -> int:
        return next(self._numbers)

    async def request(self, method: str, params: Table = NO_PARAMS, request_id: Id | None = None) -> Table:
        """To cancel the wait is to cancel the request at the other end."""
        if self._closed_by:
            raise self._closed_by.with_traceback(None)
        request_id = request_id or self.new_id()
        answer = self.waiting[request_id] = asyncio.Future[Table]()
        try:
            self._tell(method, params, id=request_id)
            return await answer
        except asyncio.CancelledError as cancellation:
            if answer.cancelled() and method not in _NEVER_CANCELLED:
                reason = {"reason": cancellation.args[0]} if cancellation.args else {}
                self.notify(CANCELLED, {"requestId": request_id} | reason)
            raise
        finally:
            del self.waiting[request_id]

    def notify(self, method: str, params: Table = NO_PARAMS) -> None:
        if not self._closed_by:
            self._tell(method, params)

    def _tell(self, method: str, params: Table, **envelope: Id) -> None:
        message: Table = {"jsonrpc": "2.0", **envelope, "method": method}
        self._send(message if params is NO_PARAMS else message | {"params": params})

    def refuse(self, request_id: Id | None, error: Exception) -> None:
        try:
            self._send({"jsonrpc": "2.0", "id": request_id, "error": _as_error(error)})
        except RecursionError as too_deep:
            self._send({"jsonrpc": "2.0", "id": request_id, "error": _as_error(too_deep)})

    def receive_damaged(self, envelope: Table) -> None:
        """Whoever waits for it gets an error. It may be only a print of an answer that is about to come."""
        request_id = envelope.get("id")
        if "method" not in envelope:
            asyncio.get_running_loop().call_later(_WHOLE_ANSWER_SECONDS, self._settle, request_id, {})
        elif request_id is not None:
            self.refuse(request_id, RpcError.of(PARSE_ERROR, "Parse error"))

    async def receive(self, message: Table) -> None:
        request_id, method, params = message.get("id"), message.get("method"), message.get("params")
        params = NO_PARAMS if params in (None, []) else params
        if method is None:
            self._settle(request_id, message)
        elif not (isinstance(method, str) and isinstance(params, dict)):
            if _is_id(request_id):
                self.refuse(request_id, RpcError.of(INVALID_REQUEST, "Invalid request"))
        elif request_id is not None and _is_id(request_id):
            self.answering[request_id] = asyncio.create_task(self._answer(request_id, method, params))
        elif method != CANCELLED:
            with suppress(RecursionError):  # Nobody waits for it.
                await self._on_notification(method, params)
        elif _is_id(params.get("requestId")) and (task := self.answering.get(params["requestId"])):
            task.cancel(params.get("reason"))
        await asyncio.sleep(0)  # Whoever this message woke runs now, so that the next cannot overtake it.

    def _settle(self, request_id: Any, message: Table) -> None:
        if isinstance(request_id, str) and request_id.isdecimal() and len(request_id) < 20:
            request_id = int(request_id)  # Some servers give a number back as text.
        answer = self.waiting.get(request_id) if _is_id(request_id) else None
        if answer is None or answer.done():
            return
        if isinstance(message.get("error"), dict):
            answer.set_exception(RpcError(message["error"]))
        elif isinstance(message.get("result"), dict):
            answer.set_result(message["result"])
        else:
            answer.set_exception(Failed(NOT_MCP))

    async def _answer(self, request_id: Id, method: str, params: Table) -> None:
        try:
            result = await self._on_request(method, params, request_id)
            self._send({"jsonrpc": "2.0", "id": request_id, "result": result})
        except Exception as error:
            self.refuse(request_id, error)
        finally:
            if self.answering.get(request_id) is asyncio.current_task():
                del self.answering[request_id]

    def fail(self, request_id: Id, error: Exception) -> None:
        if (answer := self.waiting.get(request_id)) and not answer.done():
            answer.set_exception(error)

    def close(self, error: McpctlError) -> None:
        """Our open and later requests fail with `error`, and theirs are given up."""
        self._closed_by = self._closed_by or error
        for request_id in self.waiting:
            self.fail(request_id, error)
        for task in self.answering.values():
            task.cancel()
