"""Finds the command, runs it, and turns what went wrong into a message and an exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from keyword import iskeyword
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from mcpctl import __version__
from mcpctl.cli import output
from mcpctl.cli.invocation import Invocation, exit_code
from mcpctl.errors import BadUsage, Interrupted, McpctlError, did_you_mean
from mcpctl.system import shell

# In the order of --help. Only the command that runs is imported and built.
COMMANDS = (
    "list",
    "get",
    "search",
    "install",
    "add",
    "add-json",
    "add-toml",
    "set",
    "edit",
    "rename",
    "move",
    "remove",
    "enable",
    "disable",
    "use",
    "validate",
    "schema",
    "check",
    "tools",
    "call",
    "login",
    "logout",
    "secret",
    "trust",
    "lock",
    "outdated",
    "update",
    "run",
    "serve",
    "import",
    "export",
    "sync",
    "status",
    "doctor",
    "history",
    "undo",
    "completion",
)
_TAKE_A_PROFILE = ("list", "get", "validate", "check", "serve", "export", "sync", "status", "doctor")

_HELP = """Declare an MCP server once, prove that it works, and put it into every client.

\b
Examples:
  mcpctl import --all
  mcpctl add time -- uvx mcp-server-time
  mcpctl check
  mcpctl sync
"""


class _Command(TyperCommand):
    """Shows arguments in the usage line alone, as their metavars spell them."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [param for param in self.params if param.param_type_name == "argument"]
        return ["[OPTIONS]", *(argument.metavar for argument in arguments if argument.metavar)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        with formatter.section("Options"):
            formatter.write_dl([row for option in options if (row := option.get_help_record(ctx))])


def _build(name: str, function: Callable[..., None]) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(name, cls=_Command)(function)
    return typer.main.get_command(app)


def _remember(ctx: typer.Context, param: typer.CallbackParam, value: Any) -> None:
    if value not in (None, (), []):
        setattr(ctx.obj, str(param.name), value)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.data(f"mcpctl {__version__}")
        raise typer.Exit


def _everywhere(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, callback=_remember, expose_value=False)


def _global_options(
    directory: Annotated[str | None, _everywhere("-C", "DIR", "Start from this folder.")] = None,
    config: Annotated[str | None, _everywhere("--config", "FILE", "Use this user file.")] = None,
    profile: Annotated[
        list[str] | None, _everywhere("--profile", "A,B", "Take these profiles as the active ones.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, expose_value=False, help="Show the version."),
    ] = False,
) -> None:
    """All but the last are taken after a command's name too."""


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in COMMANDS and cmd_name not in self.commands:
            module = cmd_name.replace("-", "_") + "_" * iskeyword(cmd_name)
            self.commands[cmd_name] = self._load(
                cmd_name, import_module(f"mcpctl.cli.commands.{module}").main
            )
        return self.commands.get(cmd_name)

    def _load(self, name: str, definition: Any) -> Any:
        if isinstance(definition, dict):
            commands = {key: self._load(key, value) for key, value in definition["commands"].items()}
            return TyperGroup(name=name, commands=commands, help=definition["help"], rich_markup_mode=None)
        command = _build(name, definition)
        command.params += self.params[: 3 if name in _TAKE_A_PROFILE else 2]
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
        help=_HELP,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(argv: list[str]) -> int:
    output.prepare_streams()
    try:
        code = _dispatch(argv)
        sys.stdout.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            output.error(f"{error.filename or 'cannot write the output'}: {error.strerror or error}")
        with suppress(OSError):  # Python would try the dead stream again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code


def _dispatch(argv: list[str]) -> int:
    try:
        if argv[:1] == ["__complete"]:
            from mcpctl.cli.candidates import print_candidates

            print_candidates(root_command(), argv[1:])
            return 0
        if shell.kept_single_quotes(argv):
            output.warning("cmd.exe passes single quotes on as text. To quote a word there, use double ones.")
        code = root_command().main(
            argv or ["--help"],
            "mcpctl",
            standalone_mode=False,
            windows_expand_args=False,
            obj=Invocation(argv),
        )
    except McpctlError as error:
        output.failure(error)
        return exit_code(error)
    except Interrupted as interruption:
        return 128 + interruption.signal_number
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        _report_usage(error, argv)
        return 2
    return int(code or 0)


def _report_usage(error: typer.TyperException, argv: list[str]) -> None:
    from mcpctl.secrets.detect import literal_secrets
    from mcpctl.secrets.mask import Redactor

    ctx = getattr(error, "ctx", None)
    command = ctx.command_path if ctx else "mcpctl"
    hint = f"See: {command} --help"
    if command == "mcpctl add" and "--" not in argv and hasattr(error, "option_name"):
        hint = f"The server's own flags go after --, as in: mcpctl add NAME -- npx -y PACKAGE\n{hint}"
    typed = Redactor(secret.value for secret in literal_secrets({"args": argv}))
    output.error(typed.known(error.format_message()), hint)
