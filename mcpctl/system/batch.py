"""Starts a `.cmd` or `.bat` file, such as npx, whose arguments cmd.exe reads as a script."""

import os
import re
import sys
from functools import cache
from pathlib import Path

from mcpctl.errors import Failed
from mcpctl.shell import in_double_quotes
from mcpctl.system import processes
from mcpctl.system.processes import Start
from mcpctl.system.programs import encodable

# Keeps cmd.exe from trying the current folder, which may be a repository, before PATH.
PATH_ALONE = {"NoDefaultCurrentDirectoryInExePath": "1"}
ENDINGS = (".cmd", ".bat")

_SPECIAL = re.compile(r'[&|<>^%!"\r\n]')
_PLAIN = re.compile(r"[\w@./:+\\-]+")
_LINE_VARIABLE = "MCPCTL_COMMAND_LINE"
_LONGEST_LINE = 8000  # cmd.exe takes 8191 characters, and the file puts its own words before ours.
# With these, a file has its arguments read a second time.
_SECOND_READINGS = {"!": rb"(?i)enabledelayedexpansion", "%^": rb"(?i)\bcall\b.*%\*"}


class Unpassable(Failed):
    code = "batch-file"


def _refusal(file: str, what: str) -> Unpassable:
    return Unpassable(
        f"{os.path.basename(file)} is a batch file, and cmd.exe cannot pass it {what}",
        "Give the value in env, or name the program that this file starts, such as node.",
    )


def _is_batch(file: str) -> bool:
    return sys.platform == "win32" and file.lower().endswith(ENDINGS)


def has_special_signs(args: list[str]) -> bool:
    return any(map(_SPECIAL.search, args))


def on_path_alone(env: dict[str, str]) -> dict[str, str]:
    return env | PATH_ALONE if sys.platform == "win32" else env


def start_of(file: str, args: list[str], env: dict[str, str], cwd: Path | None = None) -> Start:
    """The start with which any program gets exactly these arguments."""
    if not _is_batch(file):
        variables = {encodable(name): encodable(value) for name, value in env.items()}
        return Start([file, *map(encodable, args)], variables, cwd)
    check_arguments(file, *args)
    return _through_cmd([file, *args], env)._replace(cwd=cwd)


def _through_cmd(words: list[str], env: dict[str, str]) -> Start:
    """Quotes guard all but percent signs, and those are safe in a variable, which is expanded only once."""
    cmd = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    command = [cmd, "/d", "/q", "/e:on", "/v:off", "/c", f"%{_LINE_VARIABLE}%"]
    return Start(command, on_path_alone(env) | {_LINE_VARIABLE: _line(words)})


def _line(words: list[str]) -> str:
    return " ".join(word if _PLAIN.fullmatch(word) else in_double_quotes(word) for word in words)


def check_arguments(file: str, *args: str) -> None:
    """Raises Unpassable. No message quotes an argument, which may be a secret."""
    if not _is_batch(file):
        return
    if len(_line([file, *args])) > _LONGEST_LINE:
        raise _refusal(file, f"more than {_LONGEST_LINE} characters")
    text = "".join(args)
    if re.search(r"[\r\n\x1a]", text):
        raise _refusal(file, "an argument with a line break or Ctrl-Z")
    for signs, pattern in _SECOND_READINGS.items():
        for sign in [sign for sign in signs if sign in text]:
            if re.search(pattern, Path(file).read_bytes()):
                raise _refusal(file, f"an argument with {sign}, since the file expands that again")
    if "%" in file + text and not _keeps_percent_signs():
        raise _refusal(file, "a path or an argument with %")


@cache
def _keeps_percent_signs() -> bool:
    """Windows' own cmd.exe should, and Wine's does not. A changed argument is too costly to take on trust."""
    import tempfile

    sample = "%OS% a%20b"
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "echo-arguments.cmd")).write_text("@echo %*\n")
        return sample.encode() in processes.run(_through_cmd([str(file), sample], dict(os.environ))).stdout
