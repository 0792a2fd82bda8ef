"""Finds the command, runs it, and turns what went wrong into a message and an exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import takewhile
from keyword import iskeyword
from typing import Annotated, Any

import typer

from mcpctl import __version__, shell
from mcpctl.cli import output
from mcpctl.cli.help import COMMON, Command, Group, with_plain_examples
from mcpctl.cli.invocation import FAILED, Exit, Invocation, exit_on
from mcpctl.errors import BadUsage, Failed, Interrupted, McpctlError, did_you_mean
from mcpctl.problem import Problem

# As --help shows them. Only the command that runs is imported and built.
_TASKS = {
    "Every day": ("list", "get", "add", "set", "remove", "check", "sync", "status", "doctor", "undo"),
    "Bring servers in": ("import", "search", "install", "add-json", "add-toml"),
    "Change servers": ("enable", "disable", "edit", "rename", "move", "use", "history"),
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
    app.command(name, cls=Command, help=with_plain_examples(function.__doc__))(function)
    return typer.main.get_command(app)


def _remember(ctx: typer.Context, param: typer.CallbackParam, value: Any) -> None:
    if value not in (None, (), []):
        setattr(ctx.obj, str(param.name), value)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.data(f"mcpctl {__version__}")
        raise typer.Exit


def _everywhere(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, help=text, rich_help_panel=COMMON, callback=_remember, expose_value=False
    )


def _global_options(
    directory: Annotated[str | None, _everywhere("-C", "DIR", "Run as if started in this folder.")] = None,
    config: Annotated[
        str | None, _everywhere("--config", "FILE", "Use this as the user config file.")
    ] = None,
    profile: Annotated[
        list[str] | None, _everywhere("--profile", "A,B", "Treat these profiles as the active ones.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            expose_value=False,
            help="Show the version.",
            rich_help_panel=COMMON,
        ),
    ] = False,
) -> None:
    """All but the last are taken after a command's name too."""


class _Commands(Group):
    def tasks(self) -> dict[str, tuple[str, ...]]:
        return _TASKS

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in COMMANDS and cmd_name not in self.commands:
            module = cmd_name.replace("-", "_") + "_" * iskeyword(cmd_name)
            definition = import_module(f"mcpctl.cli.commands.{module}").main
            self.commands[cmd_name] = self._load(
                cmd_name, definition, takes_profile=cmd_name in _TAKE_A_PROFILE
            )
        return self.commands.get(cmd_name)

    def _load(self, name: str, definition: Any, *, takes_profile: bool = False) -> Any:
        if isinstance(definition, dict):
            commands = {key: self._load(key, value) for key, value in definition["commands"].items()}
            return Group(
                name=name,
                commands=commands,
                help=with_plain_examples(definition["help"]),
                rich_markup_mode=None,
            )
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
    except Exit as end:
        if "--json" in takewhile("--".__ne__, argv):
            output.error_as_json(end.problem)
        return end.code
    return 0


def _dispatch(argv: list[str]) -> None:
    """Every way to fail ends in an `Exit`."""
    try:
        try:
            if shell.kept_single_quotes(argv):
                output.warning(
                    "cmd.exe passes single quotes on as text. To quote a word there, use double ones."
                )
            # Typer returns the code of a Ctrl-C.
            if root_command().main(
                argv or ["--help"],
                "mcpctl",
                standalone_mode=False,
                windows_expand_args=False,
                obj=Invocation(argv),
            ):
                raise typer.Abort
        finally:
            sys.stdout.flush()
    except Exit:
        raise
    except McpctlError as error:
        exit_on([error])
    except (Interrupted, typer.Abort) as signal:
        raise Exit(
            128 + getattr(signal, "signal_number", 2), Problem("interrupted", "it was interrupted")
        ) from None
    except typer.TyperException as error:
        exit_on([_bad_usage(error, argv)])
    except OSError as error:
        failure = Failed(
            f"{error.filename or 'cannot write the output'}: {error.strerror or error}", file=error.filename
        )
        with suppress(OSError):  # Python would try the dead stream again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        exit_on([failure] * (not isinstance(error, BrokenPipeError)))
        raise Exit(FAILED, failure.problem) from None
    except Exception as error:
        if os.environ.get(_TRACEBACK):
            raise
        # Its own text may hold a secret.
        message = f"a fault in mcpctl itself ({type(error).__name__}). To see where, set {_TRACEBACK}=1"
        exit_on([Failed(message, code="internal")])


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
