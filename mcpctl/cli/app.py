"""Finds the command, runs it, and turns what went wrong into a message and an exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from itertools import takewhile
from keyword import iskeyword
from typing import Any

import typer

from mcpctl import __version__, shell
from mcpctl.cli import output
from mcpctl.cli.help import COMMON, Group, HelpCommand, with_plain_examples
from mcpctl.cli.invocation import Exit, Invocation, exit_code
from mcpctl.cli.options import option
from mcpctl.errors import BadUsage, Failed, Interrupted, McpctlError, did_you_mean
from mcpctl.problem import Problem

# As --help shows them. Only the command that runs is imported and built.
_TASKS = {
    "Every day": ("list", "get", "add", "set", "remove", "check", "sync", "status", "doctor", "logs", "undo"),
    "Bring servers in": ("import", "search", "install", "add-json", "add-toml"),
    "Change servers": ("enable", "disable", "edit", "rename", "move", "use", "history", "eject"),
    "Give access": ("trust", "login", "logout", "secret"),
    "Lock versions": ("lock", "outdated", "update"),
    "Use a server's tools": ("tools", "call", "run", "serve"),
    "For scripts, editors and shells": ("validate", "export", "schema", "completion"),
}
COMMANDS = tuple(name for names in _TASKS.values() for name in names)
_TAKE_A_PROFILE = ("list", "get", "validate", "check", "serve", "export", "sync", "status", "doctor")

_TRACEBACK = "MCPCTL_TRACEBACK"

_HELP = """Declare an MCP server once, prove that it works, and put it into every client.

Examples:
  mcpctl import --all
  mcpctl add time -- uvx mcp-server-time
  mcpctl check
  mcpctl sync
"""


def _build(name: str, function: Callable[..., None]) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(name, cls=HelpCommand, help=with_plain_examples(function.__doc__))(function)
    return typer.main.get_command(app)


def _remember(ctx: typer.Context, param: typer.CallbackParam, value: Any) -> None:
    if value not in (None, (), []):
        setattr(ctx.obj, str(param.name), value)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.data(f"mcpctl {__version__}")
        raise typer.Exit


_common = partial(option, rich_help_panel=COMMON, callback=_remember, expose_value=False)


def _global_options(
    directory: str | None = _common("-C DIR", "Run as if started in this folder."),
    config: str | None = _common("--config FILE", "Use this as the user config file."),
    profile: list[str] | None = _common("--profile A,B", "Treat these profiles as the active ones."),
    version: bool = _common("--version", "Show the version.", False, callback=_print_version),
) -> None:
    """All but the last are taken after a command's name too."""


class _Commands(Group):
    def tasks(self) -> dict[str, tuple[str, ...]]:
        return _TASKS

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in COMMANDS and cmd_name not in self.commands:
            module = cmd_name.replace("-", "_") + "_" * iskeyword(cmd_name)
            definition = import_module(f"mcpctl.cli.commands.{module}").main
            self.commands[cmd_name] = self._load(cmd_name, definition, cmd_name in _TAKE_A_PROFILE)
        return self.commands.get(cmd_name)

    def _load(self, name: str, definition: Any, takes_profile: bool = False) -> Any:
        if isinstance(definition, dict):
            commands = {key: self._load(key, value) for key, value in definition["commands"].items()}
            text = with_plain_examples(definition["help"])
            return Group(name=name, commands=commands, help=text, rich_markup_mode=None)
        command = _build(name, definition)
        command.params += self.params[: 3 if takes_profile else 2]
        return command

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-"):
            hint = did_you_mean(args[0], COMMANDS) or "See them all with: mcpctl --help"
            raise BadUsage(f"no such command: {args[0]}", hint)
        return super().resolve_command(ctx, args)


@cache
def root_command() -> Any:
    return _Commands(
        name="mcpctl",
        params=_build("mcpctl", _global_options).params,
        help=with_plain_examples(_HELP),
        epilog="For the flags and examples of one: mcpctl COMMAND --help",
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(argv: list[str]) -> int:
    output.prepare_streams()
    try:
        _dispatch(argv)
    except (Exception, Interrupted) as error:
        end = error if isinstance(error, Exit) else _explained(error, argv)
        if "--json" in takewhile("--".__ne__, argv):
            output.error_as_json(end.problem)
        return end.code
    return 0


def _dispatch(argv: list[str]) -> None:
    if shell.kept_single_quotes(argv):
        output.warning("cmd.exe passes single quotes on as text. To quote a word there, use double ones.")
    main = partial(root_command().main, standalone_mode=False, windows_expand_args=False)
    try:
        if main(argv or ["--help"], "mcpctl", obj=Invocation(argv)):  # Typer returns the code of a Ctrl-C.
            raise typer.Abort
    finally:
        sys.stdout.flush()


def _explained(error: BaseException, argv: list[str]) -> Exit:
    """Says what went wrong."""
    if isinstance(error, Interrupted | typer.Abort):
        return Exit(128 + getattr(error, "signal_number", 2), Problem("interrupted", "it was interrupted"))
    if isinstance(error, McpctlError):
        failure = error
    elif isinstance(error, typer.TyperException):
        failure = _bad_usage(error, argv)
    elif isinstance(error, OSError):
        what = error.filename or "cannot write the output"
        failure = Failed(f"{what}: {error.strerror or error}", file=error.filename)
        with suppress(OSError):  # Python would try the dead stream again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    elif os.environ.get(_TRACEBACK):
        raise error
    else:  # Its own text may hold a secret.
        message = f"a fault in mcpctl itself ({type(error).__name__}). To see where, set {_TRACEBACK}=1"
        failure = Failed(message, code="internal")
    if not isinstance(error, BrokenPipeError):
        output.failure(failure)
    return Exit(exit_code(failure), failure.problem)


def _bad_usage(error: typer.TyperException, argv: list[str]) -> BadUsage:
    from mcpctl.secrets.detect import literal_secrets
    from mcpctl.secrets.mask import Redactor

    ctx = getattr(error, "ctx", None)
    command = ctx.command_path if ctx else "mcpctl"
    hint = f"See: {command} --help"
    if command == "mcpctl add" and "--" not in argv and hasattr(error, "option_name"):
        hint = f"The server's own flags go after --, as in: mcpctl add NAME -- npx -y PACKAGE\n{hint}"
    typed = Redactor(secret.value for secret in literal_secrets({"args": argv}))
    return BadUsage(typed.known(error.format_message()), hint)
