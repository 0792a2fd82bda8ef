"""Finds the protocol to speak with a server: the client's own if the server has it, and else the other."""

import asyncio
import math
from contextlib import suppress
from typing import NamedTuple

from mcpctl.connect.channel import Caller, Channel, Rejected, answer_in
from mcpctl.connect.protocol import NEW_VERSION, Introduction
from mcpctl.connect.rpc import NOT_MCP, RpcError
from mcpctl.errors import Failed
from mcpctl.formats.values import Table, table_at

_LONGEST_PROBE_SECONDS = 5.0
_REFUSALS = (RpcError, Rejected)


class Agreement(NamedTuple):
    version: str
    description: Table  # The result of `initialize` or `server/discover`.
    introduction: Introduction


async def shake_hands(channel: Channel, caller: Caller, *, may_probe: bool) -> Agreement:
    if not may_probe:
        return await _initialize(channel, caller)
    if (await caller.introduction()).is_new:
        return await _new_first(channel, caller)
    try:
        return await _initialize(channel, caller)
    except _REFUSALS:
        probe = asyncio.create_task(_discover(channel, caller))
        if agreement := await _outcome(probe, _patience(channel)):
            return agreement
        raise


async def _new_first(channel: Channel, caller: Caller) -> Agreement:
    """Some old servers ignore the probe, which looks like a slow start. So both questions may be open."""
    probe = asyncio.create_task(_discover(channel, caller))
    try:
        await asyncio.wait([probe], timeout=_patience(channel))
        if probe.done() and (agreement := probe.result()):
            return agreement
        try:
            return await _initialize(channel, caller)
        except _REFUSALS:
            if agreement := await _outcome(probe, _patience(channel)):
                return agreement
            raise
    finally:
        probe.cancel()


def _patience(channel: Channel) -> float | None:
    """For an answer to the probe. Over HTTP there always is one."""
    if channel.prepared.server.transport == "http":
        return None
    return min(_LONGEST_PROBE_SECONDS, (channel.prepared.startup_seconds or math.inf) / 2)


async def _outcome(probe: "asyncio.Task[Agreement | None]", seconds: float | None) -> Agreement | None:
    """After `initialize` was refused. If the probe fails too, that refusal is the better reason."""
    with suppress(Failed, TimeoutError):
        return await asyncio.wait_for(probe, seconds)
    return None


async def _discover(channel: Channel, caller: Caller, *, may_retry: bool = True) -> Agreement | None:
    introduction, channel.was_probed = await caller.introduction(), True
    try:
        result = await channel.peer.request("server/discover", {"_meta": introduction.envelope})
    except _REFUSALS as refusal:
        answer = answer_in(refusal)
        if may_retry and answer and _has_new_version(table_at(answer.error, ("data",)).get("supported")):
            return await _discover(channel, caller, may_retry=False)  # As the protocol asks.
        return None
    is_new = _has_new_version(result.get("supportedVersions"))
    return Agreement(NEW_VERSION, result, introduction) if is_new else None


def _has_new_version(versions: object) -> bool:
    return isinstance(versions, list) and NEW_VERSION in versions


async def _initialize(channel: Channel, caller: Caller) -> Agreement:
    introduction = await caller.introduction()
    result = await channel.peer.request("initialize", introduction.initialize)
    version = result.get("protocolVersion")
    if not (isinstance(version, str) and version.isascii() and version.isprintable() and version):
        raise Failed(f"{NOT_MCP}, at 'protocolVersion'")
    return Agreement(version, result, introduction)
