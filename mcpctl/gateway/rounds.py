"""Asks a client of the new protocol, which takes no requests.

Its call gets the questions as a result, `input_required`, and goes on here until the client calls again.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

from mcpctl.connect.protocol import meta_of
from mcpctl.connect.rpc import INTERNAL_ERROR, NO_PARAMS, RpcError
from mcpctl.connect.session import Ask
from mcpctl.errors import Failed
from mcpctl.formats.values import Table, table_at, without

METHODS = ("tools/call", "prompts/get", "resources/read")  # Only these may need input.
NOT_OPEN = "the question that this call answers is no longer open"

_MAX_HELD = 256
_HOLD_SECONDS = 30 * 60  # A client does not say when it gives up.

Work = Callable[[Ask], Coroutine[Any, Any, Table]]


class _Call:
    def __init__(self, identity: object, work: Work) -> None:
        self.identity = identity
        self.news = asyncio.Event()
        self._questions: dict[str, tuple[Table, asyncio.Future[Table]]] = {}
        self._sent: list[str] = []
        self.task = asyncio.create_task(self._run(work))

    async def _run(self, work: Work) -> Table:
        try:
            return await work(self._ask)
        finally:
            self.news.set()

    async def _ask(self, method: str, params: Table) -> Table:
        key, answer = secrets.token_hex(4), asyncio.get_running_loop().create_future()
        self._questions[key] = (
            {"method": method} | ({} if params is NO_PARAMS else {"params": params}),
            answer,
        )
        self.news.set()
        try:
            return dict(await answer)
        finally:
            del self._questions[key]

    def take_questions(self) -> Table:
        self.news.clear()
        found = {key: question for key, (question, answer) in self._questions.items() if not answer.done()}
        self._sent = list(found)
        return found

    def answer(self, answers: Table) -> None:
        for key, (_, answer) in self._questions.items():
            if key in self._sent and not answer.done():
                if isinstance(answers.get(key), dict):
                    answer.set_result(answers[key])
                else:
                    answer.set_exception(RpcError.of(INTERNAL_ERROR, "The client gave no answer"))

    def give_up(self, *reason: Any) -> None:
        self.task.cancel(*reason)
        self.take_questions()
        self.answer({})


class Rounds:
    def __init__(self) -> None:
        self._mark = f"mcpctl-{secrets.token_hex(4)}-"  # Any other state is a server's own.
        self._held: dict[str, tuple[_Call, asyncio.TimerHandle, Any]] = {}
        self._later_tokens: dict[str, Any] = {}

    async def answer(self, method: str, params: Table, work: Work) -> Table:
        identity = method, without(params, "_meta", "requestState", "inputResponses")
        state, token = params.get("requestState"), meta_of(params).get("progressToken")
        first_token = token
        if isinstance(state, str) and state.startswith(self._mark):
            # An answer counts once, and for the call that was asked about.
            if state not in self._held or self._held[state][0].identity != identity:
                raise Failed(NOT_OPEN)
            call, timer, first_token = self._held.pop(state)
            timer.cancel()
            self._later_tokens[repr(first_token)] = token
            call.answer(table_at(params, ("inputResponses",)))
        else:
            call = _Call(identity, work)
        try:
            while not (questions := call.take_questions()):
                if call.task.done():
                    return call.task.result()
                await call.news.wait()
        except asyncio.CancelledError as cancellation:
            call.give_up(*cancellation.args)
            raise
        finally:
            self._later_tokens.pop(repr(first_token), None)
        return {
            "resultType": "input_required",
            "inputRequests": questions,
            "requestState": self._hold(call, first_token),
        }

    def _hold(self, call: _Call, token: Any) -> str:
        state = self._mark + secrets.token_hex(16)
        self._held[state] = (
            call,
            asyncio.get_running_loop().call_later(_HOLD_SECONDS, self._drop, state),
            token,
        )
        if len(self._held) > _MAX_HELD:
            self._drop(next(iter(self._held)))
        return state

    def _drop(self, state: str) -> None:
        call, timer, _ = self._held.pop(state)
        timer.cancel()
        call.give_up()

    def progress(self, params: Table) -> Table:
        """The server knows a call by its first round's token, and the client by its latest."""
        later = self._later_tokens.get(repr(params.get("progressToken")))
        return params if later is None else params | {"progressToken": later}
