"""Which program builds a sandbox here, and what to do if it cannot."""

import os
import platform
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from mcpctl import shell
from mcpctl.errors import Failed
from mcpctl.sandbox.bubblewrap import APART
from mcpctl.sandbox.seccomp import MACHINES
from mcpctl.system.processes import Start, run
from mcpctl.system.programs import find_program

BUBBLEWRAP, SRT = "bwrap", "srt"
_VARIABLE = "MCPCTL_SANDBOX_ENGINE"  # The tests run the translation for macOS by it.
_BY_SYSTEM = {"linux": BUBBLEWRAP, "darwin": SRT}
_INSTALLING = {
    BUBBLEWRAP: ("bubblewrap", shell.command("sudo", "apt", "install", "bubblewrap")),
    SRT: ("sandbox-runtime", shell.command("npm", "install", "-g", "@anthropic-ai/sandbox-runtime")),
}
_PROFILE = "bwrap-userns-restrict"
_LOADING_THE_PROFILE = (
    shell.command("sudo", "apt", "install", "apparmor-profiles")
    + shell.command("sudo", "cp", f"/usr/share/apparmor/extra-profiles/{_PROFILE}", "/etc/apparmor.d/")
    + shell.command("sudo", "apparmor_parser", "-r", f"/etc/apparmor.d/{_PROFILE}")
)
_SIGNS_OF_APPARMOR = ("RTM_NEWADDR", "setting up uid map")
_PROBE_SECONDS = 30


class Engine(NamedTuple):
    name: str
    program: Path


def find_engine(server: str) -> Engine:
    name = SRT if os.environ.get(_VARIABLE) == SRT and os.name == "posix" else _BY_SYSTEM.get(sys.platform)
    if name is None or (name == BUBBLEWRAP and platform.machine() not in MACHINES):
        hint, fix = "Use it under Linux, WSL or macOS. To run it unconfined:", _lifting(server)
        raise Failed("mcpctl has no sandbox for this system", hint, fix=fix, code="no-sandbox")
    if program := find_program(name):
        return Engine(name, Path(program))
    title, fix = _INSTALLING[name]
    raise Failed(
        f"its sandbox needs {title}, which is not found", "Install it, as with:", fix=fix, code="no-sandbox"
    )


def _lifting(server: str) -> shell.Fix:
    return shell.mcpctl("set", server, "sandbox=false")


def try_engine(engine: Engine) -> Failed | None:
    """Why it cannot confine anything here."""
    words = [*APART, "--ro-bind", "/", "/", "--proc", "/proc", "--perms", "0111", "--tmpfs", "/dev"]
    words = words if engine.name == BUBBLEWRAP else ["--"]
    try:
        with tempfile.TemporaryDirectory(prefix="mcpctl-") as empty:  # srt searches its folder.
            done = run(
                Start([str(engine.program), *words, "/bin/sh", "-c", ":"], cwd=Path(empty)),
                seconds=_PROBE_SECONDS,
            )
    except OSError as error:
        return _failure(engine, str(error.strerror))
    return None if done.code == 0 else _failure(engine, done.stderr.decode(errors="replace"))


def _failure(engine: Engine, said: str) -> Failed:
    title, installing = _INSTALLING[engine.name]
    message = f"{title} cannot make its sandbox: {' '.join(said.split())[:300] or 'it gave no reason'}"
    if any(sign in said for sign in _SIGNS_OF_APPARMOR):
        hint = "On Ubuntu, AppArmor forbids that until its profile for bubblewrap is loaded:"
        return Failed(message, hint, fix=_LOADING_THE_PROFILE, code="no-sandbox")
    if "namespace" in said:
        hint = "It needs user namespaces, which a container may forbid. To switch them on:"
        fix = shell.command("sudo", "sysctl", "user.max_user_namespaces=15000")
        return Failed(message, hint, fix=fix, code="no-sandbox")
    return Failed(message, "Install a current one:", fix=installing, code="no-sandbox")
