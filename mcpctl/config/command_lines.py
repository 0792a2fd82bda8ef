"""Reads a runner's command line. It stops at an option that it does not know, and guesses nothing."""

import re
from typing import NamedTuple

from mcpctl.config.runners import NPM_EXEC, STARTS, Runner, program_name
from mcpctl.formats.values import Table

_ASSIGNMENT = re.compile(r"(?s)([A-Za-z_]\w*)=(.*)")


class Option(NamedTuple):
    name: str
    value: str | None
    at: int  # The argument that ends with its value.

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"

    @property
    def words(self) -> list[str]:
        is_apart = len(self.name) == 2 and self.value is not None
        return [self.name, self.value or ""] if is_apart else [str(self)]


class CommandLine(NamedTuple):
    runner: Runner
    program: str
    variables: dict[str, str]  # Those that an `env` before it sets.
    options: list[Option]
    start: int  # The argument after its subcommand, where more options can go.
    first_word: int  # The first argument that is no option: the package, or the program in it.
    unclear: str | None  # The option at which the reading stopped.

    def given(self, names: str) -> list[Option]:
        wanted = names.replace("=", "").split()
        return [option for option in self.options if option.name in wanted]


def command_line_of(config: Table) -> CommandLine | None:
    """None unless the command is a known runner, perhaps after `env NAME=VALUE`."""
    program, args = config.get("command"), config.get("args")
    if not (isinstance(program, str) and isinstance(args, list) and all(isinstance(w, str) for w in args)):
        return None
    at, variables = 0, {}
    if program_name(program) == "env":
        while args[at + 1 :] and (found := _ASSIGNMENT.fullmatch(args[at])):
            variables[found[1]], at = found[2], at + 1
        program, at = "".join(args[at : at + 1]), at + 1
    name = program_name(program)
    for (its_name, *subcommand), runner in STARTS.items():
        if its_name == name:
            unread = CommandLine(runner, program, variables, [], at, at, None)
            if line := _read(unread, args, subcommand):
                return line
    return None


def _read(line: CommandLine, args: list[str], subcommand: list[str]) -> CommandLine | None:
    """None if the line is one of another subcommand. Options may stand before each of its words."""
    at, options = line.start, list[Option]()
    for word in subcommand:
        at, unclear = _take_options(line.runner, args, at, options)
        if unclear and word in args[at:]:
            return line._replace(unclear=unclear)
        if args[at : at + 1] != [word]:
            return None
        at += 1
    first_word, unclear = _take_options(line.runner, args, at, options)
    later = first_word
    # Unlike npx, npm takes each option before a -- for its own.
    while line.runner is NPM_EXEC and later < len(args) and not unclear and args[later - 1] != "--":
        later, unclear = _take_options(line.runner, args, later + 1, options)
    return line._replace(options=options, start=at, first_word=first_word, unclear=unclear)


def _take_options(runner: Runner, args: list[str], at: int, options: list[Option]) -> tuple[int, str | None]:
    """Returns the place of the next plain word, or of an option that is unclear, with its name."""
    while at < len(args) and args[at].startswith("-"):
        if args[at] == "--":
            return at + 1, None
        for name, value in _spelled_out(runner, args[at]):
            if not runner.knows(name):
                return at, name
            if value is None and runner.takes_a_value(name):
                at += 1
                # What follows may be its value or the next option. Only docker is known to take any word.
                if at == len(args) or (args[at].startswith("-") and runner.ecosystem != "oci"):
                    return at - 1, name
                value = args[at]
            options.append(Option(name, value, at))
        at += 1
    return at, None


def _spelled_out(runner: Runner, word: str) -> list[tuple[str, str | None]]:
    """Short options may share a word, as in -it and -eNAME. The runners of npm have no such rule."""
    name, sign, value = word.partition("=")
    if word.startswith("--") or runner.ecosystem == "npm" or len(name) <= 2:
        return [(name, value if sign else None)]
    found: list[tuple[str, str | None]] = []
    for at in range(1, len(word)):
        name, rest = f"-{word[at]}", word[at + 1 :]
        if runner.takes_a_value(name) or rest.startswith("="):
            return [*found, (name, rest.removeprefix("=") if rest else None)]
        found.append((name, None))
    return found
