"""Wraps one start of a program in its sandbox, and serves its proxy for as long as it runs."""

import asyncio
import json
import os
import platform
import select
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from mcpctl.sandbox import bubblewrap, enter, seccomp, srt
from mcpctl.sandbox.confinement import Confinement
from mcpctl.sandbox.engines import BUBBLEWRAP, Engine
from mcpctl.sandbox.proxy import Proxy
from mcpctl.sandbox.runtime import files_of_program, own_python, system_files, usual_interpreters
from mcpctl.sandbox.view import Access, View
from mcpctl.store.target import real
from mcpctl.system.processes import Start

_FOR_THE_ENGINE = ("PATH", "HOME", "LANG", "LD_LIBRARY_PATH")


def base_view(confinement: Confinement, program: Path, env: dict[str, str]) -> View:
    """What every start sees."""
    view, root = View(), confinement.state.paths.root
    programs = [
        file
        for each in (program, own_python(), *usual_interpreters(env))
        for file in files_of_program(each, env, root)
    ]
    for path in dict.fromkeys([*system_files(env), *programs, Path(enter.__file__)]):
        view.show(path)
    view.temp = confinement.folder / "tmp"
    return view


class _Wrapping(NamedTuple):
    start: Start  # With the engine's flags in the place of a command.
    port_from: str  # For `enter`.
    listener: Callable[[], Awaitable[socket.socket | None]]


@asynccontextmanager
async def confined(
    engine: Engine, confinement: Confinement, start: Start, view: View, proxy: Proxy
) -> AsyncIterator[Start]:
    assert start.cwd and view.temp
    view.restrict(engine.program, Access.FROZEN)
    view.temp.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        cwd = real(start.cwd)
        if engine.name == BUBBLEWRAP:
            wrapping = _in_bubblewrap(stack, view, cwd, has_proxy=not proxy.hosts.need_no_proxy)
        else:
            for path in files_of_program(engine.program, os.environ, confinement.state.paths.root):
                view.show(path)  # It runs a helper of its own in there.
            wrapping = _in_srt(stack, view, cwd, confinement.project)
            if not (view.is_readable(cwd) or any(each.is_relative_to(cwd) for each in view.rules)):
                cwd = view.temp  # It has no empty folder to put in that one's place.
        inside = (start.env or {}) | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(view.temp))
        env = {name: os.environ[name] for name in _FOR_THE_ENGINE if name in os.environ}
        env |= (wrapping.start.env or {}) | {enter.PREFIX + name: value for name, value in inside.items()}
        entering = [str(own_python()), "-I", "-S", enter.__file__, wrapping.port_from, str(cwd)]
        command = [str(engine.program), *wrapping.start.command, "--", *entering, *start.command]

        async def serve() -> None:
            if listener := await wrapping.listener():
                with listener:
                    await proxy.serve(listener)

        serving = asyncio.create_task(serve())
        try:
            yield wrapping.start._replace(command=command, env=env)
        finally:
            serving.cancel()
            await asyncio.wait([serving])


def _in_bubblewrap(stack: ExitStack, view: View, cwd: Path, *, has_proxy: bool) -> _Wrapping:
    calls, filling = os.pipe()
    stack.callback(os.close, calls)
    with open(filling, "wb") as pipe:
        pipe.write(seccomp.filter_for(platform.machine()))
    flags = [*bubblewrap.APART, *["--share-net"] * (not has_proxy), "--seccomp", str(calls)]
    outside, inside = map(stack.enter_context, socket.socketpair())
    outside.send(enter.WITH_A_PORT if has_proxy else enter.WITHOUT_A_PORT)

    async def handed_out() -> socket.socket | None:
        loop, is_there = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(outside, is_there.set)
        try:
            await is_there.wait()
        finally:
            loop.remove_reader(outside)
        return _received(stack, view, outside)

    start = Start([*flags, *bubblewrap.flags_for(view, cwd)], cwd=Path("/"), files=(calls, inside.fileno()))
    return _Wrapping(start, str(inside.fileno()), handed_out)


def _received(stack: ExitStack, view: View, outside: socket.socket) -> socket.socket | None:
    if sys.platform != "linux":
        raise NotImplementedError
    mounts, *listener = socket.recv_fds(outside, 1, 2)[1]
    stack.callback(os.close, mounts)
    changes = select.poll()
    changes.register(mounts, select.POLLPRI)
    view.has_lost_a_mount = lambda: bool(changes.poll(0))
    return socket.socket(fileno=listener[0]) if listener else None


def _in_srt(stack: ExitStack, view: View, cwd: Path, project: Path | None) -> _Wrapping:
    """It is started in a folder of its own, since it puts placeholders there."""
    folder = real(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mcpctl-"))))
    view.temp = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=view.temp)))
    view.show(folder)
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    settings = folder / "settings.json"
    settings.write_text(json.dumps(srt.settings_for(view, cwd, project, listener.getsockname()[1])))
    start = Start(["--settings", str(settings)], {"TMPDIR": str(folder)}, folder)

    async def listening() -> socket.socket:
        return listener

    return _Wrapping(start, "-", listening)
