"""`mcpctl secret set`, `get`, `list` and `remove`."""

import getpass
import os
import re
import shlex
import sys
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import open_state
from mcpctl.cli.report import Reporter
from mcpctl.cli.writing import Writer
from mcpctl.config.references import SECRET_NAME
from mcpctl.edit.changes import Report
from mcpctl.edit.secret_commands import set_command
from mcpctl.errors import BadUsage, did_you_mean
from mcpctl.formats.documents import decode
from mcpctl.formats.secret_names import looks_random
from mcpctl.formats.values import Table
from mcpctl.secrets.commands import MAX_BYTES
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.mask import shown_arguments
from mcpctl.secrets.sources import Secrets
from mcpctl.secrets.store import Vault
from mcpctl.state.state import State
from mcpctl.store.ownership import Claim
from mcpctl.system.programs import which
from mcpctl.system.terminal import is_terminal

SecretName = Annotated[str, typer.Argument(metavar="NAME")]

# Password managers take an item's name after a secret's word, as in `lpass show --password Work/GitHub`.
_ITEM_NAME = re.compile(r"[A-Za-z]{1,15}\d?(?:[ /._-](?:[A-Za-z]{1,15}\d?|\d{1,4}))*")


def set_secret(
    ctx: typer.Context,
    secret: SecretName,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND [ARG]...]")] = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Store a secret, or the command that prints it.

    Without a command, the value is read from a hidden prompt or from stdin.

    \b
    Examples:
      mcpctl secret set github
      mcpctl secret set github -- gh auth token
      mcpctl secret set db -- op read op://work/db/password
    """
    if "=" in secret or (command and ctx.obj.argv[-len(command) - 1 :] != ["--", *command]):
        raise _value_as_argument()
    if not SECRET_NAME.fullmatch(secret):
        raise BadUsage("a secret's name may have only letters, digits, and . - _")
    state = open_state(ctx)
    vault = Vault(state, output.note)
    secrets, reference = Secrets(state, vault), f"${{secret:{secret}}}"
    if command:
        _write_command(ctx, secret, _checked(command), dry_run, as_json)
        if secret in vault.secret_names():
            output.note(f"Its stored value is no longer used. `mcpctl secret remove {secret}` removes both.")
    else:
        if not dry_run:
            vault.set_secrets({secret: _read_value(secret)})
        if secret in secrets.commands:
            _write_command(ctx, secret, None, dry_run, as_json)
            output.warning("the value takes the place of its command. To get that back: mcpctl undo")
    if as_json:
        output.as_json({"name": secret, "reference": reference, "source": "command" if command else "stored"})
    elif dry_run:
        output.note("Dry run: nothing written.")
    else:
        output.note(f"{'Recorded' if command else 'Stored'}. Use it as {reference}")
    if secret not in (used := secrets.users()):
        output.warning(f"no server here uses it yet. {did_you_mean(secret, used) or ''}".strip())


def _value_as_argument() -> BadUsage:
    return BadUsage(
        "a secret is never an argument, which your history and other users could see",
        "Give the name alone, then type or pipe the value. A command that prints it goes after --.",
    )


def _checked(command: list[str]) -> list[str]:
    program, *args = command
    is_found = which(program)
    suspects = literal_secrets({"args": [*command, shlex.join(command)]})  # Some span several words.
    has_secret = not all(_ITEM_NAME.fullmatch(each.value) for each in suspects)
    if has_secret or (not is_found and looks_random(os.path.basename(program))):
        raise _value_as_argument()
    if suspects or os.path.basename(program) in ("echo", "printf"):
        output.warning("its words go into your user file as they are, so none of them may be a secret itself")
    if not is_found:
        advice = "No shell splits it, so give each word by itself." if " " in program else ""
        output.warning(f"its command is not found on this machine. {advice}".strip())
    is_relative = os.path.dirname(program) and not program.startswith("~")
    return [os.path.abspath(program) if is_relative else program, *args]  # It runs in the home folder.


def _write_command(
    ctx: typer.Context, name: str, command: list[str] | None, dry_run: bool, as_json: bool
) -> None:
    writer = Writer(ctx, Reporter(as_json, dry_run, lists_changes=False))
    paths = writer.state.paths
    writer.write(lambda transaction, _: Report([set_command(transaction, paths, name, command)]), Claim())


def _read_value(name: str) -> str:
    if is_terminal(sys.stdin):
        try:
            value = getpass.getpass(f"Value of {name} (hidden): ")
        except EOFError:
            value = ""
    else:
        content = sys.stdin.buffer.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise BadUsage("the value is over the limit of 64 KiB for a secret")
        value = decode(content, "stdin", any_unicode=True).removesuffix("\n").removesuffix("\r")
    if not value or "\0" in value:
        raise BadUsage("the value is empty" if not value else "the value holds a NUL character")
    if value.strip(" ") != value:  # As the echo of cmd.exe leaves one before a pipe.
        output.warning("the value begins or ends with a space, which is stored too")
    return value


def _secrets(state: State) -> Secrets:
    return Secrets(state, Vault(state))


def get_secret(ctx: typer.Context, secret: SecretName, as_json: options.Json = False) -> None:
    """Print a secret's value.

    If it has a command, that is run.

    \b
    Examples:
      mcpctl secret get github
    """
    value = _secrets(open_state(ctx)).value(secret)
    if as_json:
        output.as_json({"name": secret, "value": value})
    else:
        output.data(output.safe(value, keep="\n\t") if output.on_terminal() else value)


def list_secrets(
    ctx: typer.Context,
    missing: Annotated[bool, typer.Option("--missing", help="List those that are used and not set.")] = False,
    as_json: options.Json = False,
) -> None:
    """List the secrets, without their values.

    No command is run. In a pipe, each row has name, source, the servers that use it, and command.

    \b
    Examples:
      mcpctl secret list
      mcpctl secret list --missing
    """
    state = open_state(ctx)
    secrets = _secrets(state)
    sources, users = secrets.sources(), secrets.users()
    absent = [name for name in users if name not in sources]
    found = [
        {
            "name": name,
            "source": sources.get(name, "missing"),
            "used_by": users.get(name, []),
            "command": shown_arguments(secrets.commands[name]) if name in secrets.commands else None,
        }
        for name in (absent if missing else sources)
    ]
    for error in state.errors():
        output.warning(f"its servers are left out: {error.message}")
    if as_json:
        output.as_json(found)
    elif found:
        output.table(["NAME", "SOURCE", "USED BY", "COMMAND"], map(_row, found))
    elif output.on_terminal() and not absent:
        output.note(
            "No secret is missing." if missing else "No secrets yet. To store one: mcpctl secret set NAME"
        )
    if absent and not as_json and output.on_terminal():
        output.note(f"Not set yet: {', '.join(absent)}. To set one: mcpctl secret set NAME")


def _row(secret: Table) -> list[output.Cell]:
    command = output.command_line(secret["command"] or ["-"])
    return [(secret["name"], "bold"), secret["source"], ",".join(secret["used_by"]) or "-", (command, "dim")]


def remove_secret(
    ctx: typer.Context, secret: SecretName, dry_run: options.DryRun = False, as_json: options.Json = False
) -> None:
    """Forget a secret's value and its command.

    One that is absent is no error.

    \b
    Examples:
      mcpctl secret remove github
    """
    state = open_state(ctx)
    vault = Vault(state)
    secrets = Secrets(state, vault)
    removed = secret in secrets.sources()
    if secret in secrets.commands:
        _write_command(ctx, secret, None, dry_run, as_json)
    for_good = " Undo does not bring its stored value back." if secret in vault.secret_names() else ""
    if not dry_run:
        vault.remove_secret(secret)
    if as_json:
        output.as_json({"name": secret, "removed": removed})
    elif removed:
        output.note("Dry run: nothing written." if dry_run else f"Removed '{secret}'.{for_good}")
    else:
        output.note(f"There is no secret named '{secret}'.")


main = {
    "commands": {"set": set_secret, "get": get_secret, "list": list_secrets, "remove": remove_secret},
    "help": """Keep secrets out of the config files.

An entry refers to one as ${secret:NAME}. Its value is stored, or printed by a command.

\b
Examples:
  mcpctl secret set github
  mcpctl secret set github -- gh auth token
  mcpctl secret list --missing
""",
}
