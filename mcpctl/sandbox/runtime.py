"""What a program needs to start at all: the system's files, and its own installation."""

import glob
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mcpctl.config.session_variables import CA_VARIABLES
from mcpctl.sandbox.view import links_on_the_way
from mcpctl.store.target import real
from mcpctl.system.programs import SYSTEM_PATH, interpreter_of, which

_OF_A_PREFIX = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")
_OF_THE_SYSTEM = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include")
_STORES = ("/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew")
_SETTINGS = (
    *("hosts", "resolv.conf", "nsswitch.conf", "passwd", "group", "localtime", "os-release", "mime.types"),
    *("alternatives", "ld.so.cache", "java*", "fonts"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/tls/certs", "pki/tls/cert.pem", "pki/ca-trust"),
)
SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".sh", ".jar")
_DEEPEST = 3  # Interpreters of interpreters.


def system_files(env: Mapping[str, str]) -> Iterator[Path]:
    yield from (Path(top, name) for top in ("/", "/usr", "/usr/local") for name in _OF_THE_SYSTEM)
    yield from map(Path, _STORES)
    yield from (Path(file) for name in _SETTINGS for file in glob.glob(f"/etc/{name}"))
    yield from (Path(env[name]) for name in CA_VARIABLES if os.path.isabs(env.get(name, "")))


def own_python() -> Path:
    """Without its virtual environment."""
    return real(Path(getattr(sys, "_base_executable", sys.executable)))


def files_of_program(program: Path, env: Mapping[str, str], project: Path, depth: int = 0) -> Iterator[Path]:
    """A server may have replaced a link or a first line, so nothing but a program is followed."""
    target = real(program)
    if depth > _DEEPEST or not (os.path.isfile(target) and os.access(target, os.X_OK)):
        return
    yield program
    for name in [each for each in links_on_the_way(program) if not each.is_dir()] + [target]:
        yield from _installation_of(name, project)
    yield from [each for each in target.parents if each.name == "node_modules"][-1:]
    if interpreter := _interpreter(program, env):
        yield from files_of_program(Path(interpreter), env, project, depth + 1)


def _installation_of(program: Path, project: Path) -> Iterator[Path]:
    folder, prefix, home = program.parent, program.parent.parent, real(Path.home())
    if any(each.is_relative_to(prefix) for each in (home / ".local", project)):
        # The other files there are the user's.
        yield from [prefix / "lib"] * (prefix == home / ".local" and not program.is_symlink())
    elif folder.name == "bin":
        yield from (prefix / name for name in _OF_A_PREFIX if _stays_in(prefix, prefix / name))
    elif folder.name == "shims":  # Of a version manager, which picks one of its own installations.
        yield prefix
        yield from (each for each in [home / ".tool-versions"] if _stays_in(home, each))


def _stays_in(folder: Path, path: Path) -> bool:
    return real(path).is_relative_to(folder)


def _interpreter(program: Path, env: Mapping[str, str]) -> str | None:
    if name := interpreter_of(str(program)):
        return which(name, env.get("PATH", SYSTEM_PATH))
    with suppress(OSError), open(program, "rb") as file:
        # Where its path is too long for a first line, pip and uv put it on the second.
        found = re.match(
            rb"#!/bin/sh\n'''exec' ['\"]?(/[^'\"\n]+?)['\"]? \"\$0\"|#!\s*(/\S+)", file.read(1024)
        )
        return os.fsdecode(found[1] or found[2]) if found else None
    return None


def usual_interpreters(env: Mapping[str, str]) -> Iterator[Path]:
    """A wrapper would otherwise get the system's, which may be years older than the user's."""
    found = (which(name, env.get("PATH", SYSTEM_PATH)) for name in ("node", "python3"))
    return (Path(each) for each in found if each and os.path.isabs(each))


def files_of_script(args: list[str], cwd: Path) -> Iterator[Path]:
    """The script that an interpreter is given, and the packages that Node would find for it."""
    word = next((each for each in args if each.endswith(SCRIPT_ENDINGS)), "")
    script = real(cwd / word)
    if not (script.suffix in SCRIPT_ENDINGS and os.path.isfile(script)):
        return
    yield cwd / word
    if script.suffix.endswith(("js", "ts")):
        manifests = [
            each / "package.json" for each in script.parents if os.path.isfile(each / "package.json")
        ]
        found = [*manifests[:1], *(each / "node_modules" for each in script.parents)]
        yield from (each for each in found if real(each).name == each.name)
