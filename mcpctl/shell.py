"""Commands for hints, in the words of the shell that started mcpctl."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

VARIABLE = "MCPCTL_SHELL"
_PLAIN_IN_ALL = re.compile(r"[\w./:=+-]+", re.ASCII)


def _for_fish(word: str) -> str:
    return shlex.quote(word.replace("\\", "\\\\"))


def _for_powershell(word: str) -> str:
    """It takes typographic quotes for plain ones."""
    is_plain = re.fullmatch(r"[\w./:=+\\-]+", word)
    return word if is_plain else "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def _for_cmd(word: str) -> str:
    """It expands %NAME% within quotes too, so each percent sign stands outside them."""
    if re.fullmatch(r"[\w./:=+@\\-]+", word):
        return word
    return "^%".join(in_double_quotes(part) if part else "" for part in word.split("%")) or '""'


def in_double_quotes(word: str) -> str:
    """As a Windows program reads it back. A quote is doubled, so that cmd.exe too stays within quotes."""
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'


class _Shell(NamedTuple):
    quote: Callable[[str], str]
    setting: str = "export {name}=VALUE"
    adding_to_path: str = 'export PATH={quoted}:"$PATH"'
    editor: str = "${EDITOR:-vi}"
    making_a_folder: str = "mkdir -p"
    then: str = " && "


EDITOR = "notepad" if sys.platform == "win32" else "vi"
_SH = _Shell(shlex.quote)
_FISH = _Shell(
    _for_fish, adding_to_path="set -gx PATH {quoted} $PATH", editor="""sh -c '${EDITOR:-vi} "$0"'"""
)
_POWERSHELL = _Shell(
    _for_powershell,
    "$env:{name} = 'VALUE'",
    "$env:PATH = (Convert-Path -LiteralPath {quoted}) + '" + os.pathsep + "' + $env:PATH",
    EDITOR,
    "New-Item -Force -Type Directory",
    "; ",  # The one that Windows comes with has no &&.
)
_SHELLS = {
    "fish": _FISH,
    "powershell": _POWERSHELL,
    "pwsh": _POWERSHELL,
    "cmd": _Shell(_for_cmd, "set {name}=VALUE", 'set "PATH={bare};%PATH%"', EDITOR, "mkdir"),
}


def _current() -> _Shell:
    return _SHELLS.get(os.environ.get(VARIABLE) or _detected(), _SH)


@cache
def _detected() -> str:
    import shellingham

    try:
        return str(shellingham.detect_shell()[0])  # type: ignore[no-untyped-call]
    except OSError:
        return "powershell" if sys.platform == "win32" else "sh"


def quote(word: str | Path) -> str:
    return str(word) if _PLAIN_IN_ALL.fullmatch(str(word)) else _current().quote(str(word))


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


@dataclass(frozen=True)
class Fix:
    """Commands to run in turn, each a list of arguments. Words in capitals are the user's to fill in."""

    commands: tuple[tuple[str, ...], ...] = ()

    def __add__(self, then: "Fix") -> "Fix":
        return Fix(self.commands + then.commands)

    def as_owner(self, owner: str) -> "Fix":
        """For a server that belongs to a script."""
        flag, commands = f"--owner={owner}", []
        for words in self.commands:
            lacks_it = words[0] == "mcpctl" and words[1] in ("set", "rename", "move") and flag not in words
            commands.append((*words[:2], flag, *words[2:]) if lacks_it else words)
        return Fix(tuple(commands))

    def __str__(self) -> str:
        lines = list(map(_line, self.commands))
        return _current().then.join(lines) if lines[1:] else "".join(lines)


def _line(words: tuple[str, ...]) -> str:
    """The one place that prints a command. Each shell has its own way to say the first four."""
    match words:
        case "$EDITOR", file:
            return f"{_current().editor} {quote(file)}"
        case "export", variable:
            return _current().setting.format(name=variable)
        case "add-to-path", folder:
            return _current().adding_to_path.format(bare=folder, quoted=quote(folder))
        case "mkdir", path:  # A reference stays one where the shell expands it, so its value is not shown.
            has_references = "$" in path and re.fullmatch(r"(?:[\w./ -]|\$\{[A-Z_0-9]+\})*", path)
            word = f'"{path}"' if has_references and _current() is _SH else quote(path)
            return f"{_current().making_a_folder} {word}"
    return join(words)


def command(*words: str | Path) -> Fix:
    return Fix((tuple(map(str, words)),))


def mcpctl(verb: str, /, *arguments: str | Path, **flags: str | Path | bool | None) -> Fix:
    """A flag that is None or False is left out. No name or value reads as a flag, whatever it begins with."""
    words, options = list(map(str, arguments)), []
    for name, value in flags.items():
        flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if value is True:
            options.append(flag)
        elif value:
            options += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    if any(word.startswith("-") for word in words):
        return command("mcpctl", *verb.split(), *options, "--", *words)
    return command("mcpctl", *verb.split(), *words, *options)


SYNC = mcpctl("sync")


def editing(file: Path | str) -> Fix:
    """For what only a person can mend."""
    return command("$EDITOR", file)


def making_writable(file: Path) -> Fix:
    return command("attrib", "-r", file) if sys.platform == "win32" else command("chmod", "u+w", file)


def kept_single_quotes(words: list[str]) -> bool:
    """Whether they were typed for another shell. To cmd.exe, a single quote is plain text."""
    has_some = sys.platform == "win32" and any(re.match(r"(?:[\w.-]+=)?'", word) for word in words)
    return has_some and _current() is _SHELLS["cmd"]


def split(line: str) -> list[str]:
    """As sh does, but on Windows a backslash is part of a path. Raises ValueError."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if sys.platform == "win32" else words.escape
    return list(words)
