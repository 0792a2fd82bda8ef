"""How --help looks: commands by task, and flags by what they are about."""

import re
from inspect import cleandoc
from typing import Any

from typer.core import TyperCommand, TyperGroup

# A flag names its section in `rich_help_panel`. These two come last, in every command.
REFUSALS = "To get past a refusal"
COMMON = "Common options"
_OWN = "Options"


def with_plain_examples(text: str | None) -> str:
    """Click's mark keeps the lines of a paragraph as they are."""
    return re.sub("(?m)^(?=Examples:)", "\b\n", cleandoc(text or ""))


class HelpCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Arguments show in the usage line alone, as their metavars spell them."""
        arguments = [param for param in self.params if param.param_type_name == "argument"]
        return ["[OPTIONS]", *(argument.metavar for argument in arguments if argument.metavar)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_flags(self, ctx, formatter)


class Group(TyperGroup):
    def tasks(self) -> dict[str, tuple[str, ...]]:
        return {"Commands": tuple(self.commands)}

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in self.tasks().values() for name in names]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for task, names in self.tasks().items():
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), _summary(self.get_command(ctx, name))) for name in names]
                )
        _write_flags(self, ctx, formatter)


def _summary(command: Any) -> str:
    """Its first sentence."""
    return re.split(r"(?<=\.)\s", command.help, maxsplit=1)[0]


def _write_flags(command: Any, ctx: Any, formatter: Any) -> None:
    sections: dict[str, list[tuple[str, str]]] = {}
    for param in command.get_params(ctx):
        if param.param_type_name == "option" and not param.hidden:
            section = COMMON if param.name == "help" else param.rich_help_panel or _OWN
            sections.setdefault(section, []).append(_row(param, ctx))
    for section in sorted(sections, key=lambda title: (title == COMMON, title == REFUSALS, title != _OWN)):
        with formatter.section(section):
            formatter.write_dl(sections[section])


def _row(option: Any, ctx: Any) -> tuple[str, str]:
    """Choices are spelled as in a usage line, and a default is a sentence."""
    flags = re.sub("[<>]", "", option.get_help_record(ctx)[0])
    has_default = option.default is not None and not option.is_flag
    return flags, option.help + (f" Default: {option.default}." if has_default else "")
