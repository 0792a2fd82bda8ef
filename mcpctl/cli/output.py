"""Data goes to stdout and all else to stderr. No text from a file or a server can steer the terminal."""

import io
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from mcpctl import shell
from mcpctl.errors import McpctlError
from mcpctl.formats.text import UNSAFE_CHARACTER
from mcpctl.problem import Problem
from mcpctl.system.terminal import allow_colours, is_terminal

Cell = str | tuple[str, str]  # A text, or a text and its style.

_ANSI = {"red": "31", "green": "32", "yellow": "33", "cyan": "36", "bold": "1", "dim": "2"}


def prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Started with that stream closed.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if is_terminal(stream) else "utf-8", errors="backslashreplace")
    allow_colours()


def safe(text: str, keep: str = "") -> str:
    return UNSAFE_CHARACTER.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def on_terminal() -> bool:
    return is_terminal(sys.stdout)


def styled(text: str, style: str, stream: TextIO | None = None) -> str:
    is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    colours = is_wanted and is_terminal(stream or sys.stdout)
    return f"\x1b[{_ANSI[style]}m{text}\x1b[0m" if colours and style else text


def data(text: str) -> None:
    print(text)


def json_text(value: Any) -> str:
    try:
        text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False, default=str)
    except ValueError:
        return json_text(_finite(value))
    return UNSAFE_CHARACTER.sub(lambda match: "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)


def _finite(value: Any) -> Any:
    """TOML has nan and inf, and JSON has not."""
    if isinstance(value, dict):
        return {key: _finite(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any) -> None:
    print(json_text(value))


def _message(label: str, style: str, text: str) -> None:
    with suppress(OSError):  # To keep the order. If stdout fails, that is reported at the end.
        sys.stdout.flush()
    lines = safe(text, keep="\n").split("\n")
    if is_terminal(sys.stderr):
        lines = [piece for line in lines for piece in wrapped(line, len(label))]
    text = ("\n" + " " * len(label)).join(lines)
    print(styled(label, style if label else "", sys.stderr) + text, file=sys.stderr, flush=True)


def wrapped(line: str, margin: int) -> list[str]:
    """A command after a colon stays on one line, to be copied."""
    import textwrap

    width = max(40, (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - margin)
    if len(line) <= width:
        return [line]
    prose, colon, command = line.partition(": mcpctl ")
    lines = textwrap.wrap(prose + colon[:1], width, break_long_words=False, break_on_hyphens=False)
    return [*lines, f"  mcpctl {command}"] if colon else lines


def note(text: str) -> None:
    _message("", "", text)


def indented(text: str, columns: int) -> None:
    _message(" " * columns, "", text)


def warning(text: str) -> None:
    _message("warning: ", "yellow", text)


def error(text: str, hint: str | None = None) -> None:
    _message("error: ", "red", text)
    if hint:
        _message(" hint: ", "cyan", hint)


def failure(problem: McpctlError) -> None:
    error(problem.message)
    for line in problem.quoted:
        verbatim(f"     | {line}", "dim")
    if problem.hint:
        _message(" hint: ", "cyan", problem.hint)


def problem_as_json(problem: Problem) -> dict[str, Any]:
    return {"code": problem.code, "message": problem.in_full, "fix": problem.fix}


def error_as_json(problem: Problem) -> None:
    """The last line of stderr, unless a person reads that."""
    if not is_terminal(sys.stderr):
        fields = {
            "code": problem.code,
            "message": problem.message,
            "hint": problem.full_hint,
            "path": problem.file,
        }
        print(json.dumps({"error": fields}, default=str), file=sys.stderr, flush=True)


def verbatim(line: str, style: str = "") -> None:
    print(styled(safe(line, keep="\t"), style, sys.stderr), file=sys.stderr, flush=True)


def mention_no_servers() -> None:
    note("No servers yet. To bring in those of your clients: mcpctl import --all")


def mention_sync() -> None:
    if on_terminal():
        note("Run `mcpctl sync` to pass this on to your clients.")


def _text(cell: Cell) -> str:
    return safe(cell if isinstance(cell, str) else cell[0])


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, clip_last: bool = False) -> None:
    """Aligned and coloured on a terminal. In a pipe: tab-separated, whole, and without the headers."""
    if not on_terminal():
        sys.stdout.write("".join("\t".join(map(_text, row)) + "\n" for row in rows))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [
        [Text(_text(cell), style="" if isinstance(cell, str) else cell[1]) for cell in row] for row in rows
    ]
    console = Console(highlight=False, markup=False, emoji=False)
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    widths = [max([len(header), *(row[i].cell_len for row in cells)]) for i, header in enumerate(headers)]
    room = console.width - 2 * (len(widths) - 1) - min(widths.pop(), console.width // 4)
    while sum(widths) > max(room, 4 * len(widths)):  # The widest column gives way, and its text folds.
        widths[widths.index(max(widths))] -= 1
    for header, width in zip(headers, widths, strict=False):
        grid.add_column(header, width=width, overflow="fold")
    rest = max(len(headers[-1]), console.width - sum(widths) - 2 * len(widths))
    grid.add_column(
        headers[-1], max_width=rest, no_wrap=clip_last, overflow="ellipsis" if clip_last else "fold"
    )
    for row in cells:
        grid.add_row(*row)
    console.print(grid)


def facts(pairs: Iterable[tuple[str, Cell]]) -> None:
    """Labels beside their values. Empty ones are left out."""
    table(["", ""], ([(label, "dim"), value] for label, value in pairs if value))


def diff(text: str) -> None:
    styles = {"+": "green", "-": "red", "@": "cyan"}
    for index, line in enumerate(safe(text, keep="\n\t").split("\n")):
        print(styled(line, "bold" if index < 2 else styles.get(line[:1], "")))


def short_path(path: Path | str) -> str:
    """Shortened for a terminal, and whole for a script."""
    path = Path(path)
    if on_terminal():
        home, here = Path.home(), Path(os.path.realpath(os.curdir) if os.path.exists(os.curdir) else "/")
        if path.is_relative_to(here) and not home.is_relative_to(here):
            return str(path.relative_to(here))
        if path.is_relative_to(home):
            return str("~" / path.relative_to(home))
    return str(path)


def command_line(words: Iterable[Any]) -> str:
    """For reading: only a word that would be ambiguous is quoted."""
    return " ".join(
        shell.quote(word) if re.search(r"""[\s'"]|^$""", word) else word for word in map(str, words)
    )


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
