"""Commands for hints, in the words of the shell that started mcpctl."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable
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


def in_turn(*commands: str) -> str:
    return _current().then.join(commands)


def setting(name: str) -> str:
    return _current().setting.format(name=name)


def adding_to_path(folder: str) -> str:
    return _current().adding_to_path.format(bare=folder, quoted=quote(folder))


def editing(file: Path | str) -> str:
    """The command for what only a person can mend."""
    return f"{_current().editor} {quote(file)}"


def making_a_folder(path: str) -> str:
    """A reference stays one where the shell expands it, since its value must not be shown."""
    has_plain_references = "$" in path and re.fullmatch(r"(?:[\w./ -]|\$\{[A-Z_0-9]+\})*", path)
    word = f'"{path}"' if has_plain_references and _current() is _SH else quote(path)
    return f"{_current().making_a_folder} {word}"


def making_writable(file: Path) -> str:
    return f"{'attrib -r' if sys.platform == 'win32' else 'chmod u+w'} {quote(file)}"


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
