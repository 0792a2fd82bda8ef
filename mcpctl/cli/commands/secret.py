import getpass
import os
import re
import shlex
import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import open_state
from mcpctl.cli.options import Context, argument, switch
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.references import SECRET_NAME
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.secret_commands import refuse_a_provided_command, set_command
from mcpctl.errors import BadUsage, did_you_mean
from mcpctl.formats.documents import decode
from mcpctl.formats.secret_names import looks_random
from mcpctl.formats.values import Table
from mcpctl.secrets.commands import MAX_BYTES
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.mask import shown_arguments
from mcpctl.secrets.sources import Secrets
from mcpctl.secrets.vault import Vault
from mcpctl.shell import mcpctl
from mcpctl.state.state import State
from mcpctl.system.programs import which
from mcpctl.system.terminal import is_terminal

SecretName = Annotated[str, typer.Argument(metavar="NAME")]

# Password managers take an item's name after a secret's word, as in `lpass show --password Work/GitHub`.
_ITEM_NAME = re.compile(r"[A-Za-z]{1,15}\d?(?:[ /._-](?:[A-Za-z]{1,15}\d?|\d{1,4}))*")


@writes("no_sync")
def set_secret(
    writer: Writer, secret: SecretName, command: list[str] | None = argument("[-- COMMAND [ARG]...]", None)
) -> None:
    """Store a secret, or the command that prints it.

    Without a command, the value is read from a hidden prompt or from stdin.

    Examples:
      mcpctl secret set github
      mcpctl secret set github -- gh auth token
      mcpctl secret set db -- op read op://work/db/password
    """
    if "=" in secret or (command and writer.argv[-len(command) - 1 :] != ["--", *command]):
        raise _value_as_argument()
    if not SECRET_NAME.fullmatch(secret):
        raise BadUsage("a secret's name may have only letters, digits, and . - _")
    state, reference = writer.state, f"${{secret:{secret}}}"
    command = _checked(command) if command else None
    if not command:
        refuse_a_provided_command(state, secret)
    value = "" if command or writer.dry_run else _read_value(secret)
    had_a_command = not command and secret in state.user_settings.secrets

    def work(edit: Edit) -> Report:
        if not command:
            edit.update(Vault(state, output.note).set_secrets({secret: value}))
        return Report([set_command(edit, secret, command)] if command or had_a_command else [])

    changed = writer.write(work, tell=lambda _: None).changed
    if command and secret in state.credentials.secret_names:
        output.note(f"Its stored value is no longer used. `{mcpctl('secret remove', secret)}` removes both.")
    elif had_a_command:
        output.warning("the value takes the place of its command. To get that back: mcpctl undo")
    if writer.as_json:
        source = "command" if command else "stored"
        output.as_json({"name": secret, "reference": reference, "source": source, "changed": changed})
    elif writer.dry_run:
        output.note("Dry run: nothing written.")
    elif not command and secret in state.credentials.secret_names:
        output.note("Replaced. A server that is running may need a restart.")
    else:
        output.note(f"{'Recorded' if command else 'Stored'}. Use it as {reference}")
    if secret not in (used := state.secret_users()):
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


def get_secret(ctx: Context, secret: SecretName, as_json: options.Json = False) -> None:
    """Print a secret's value.

    If it has a command, that is run.

    Examples:
      mcpctl secret get github
    """
    state = open_state(ctx)
    value = Secrets(state, Vault(state)).value(secret)
    if as_json:
        output.as_json({"name": secret, "value": value})
    else:
        output.data(output.safe(value, keep="\n\t") if output.on_terminal() else value)


def list_secrets(
    ctx: Context,
    missing: bool = switch("--missing", "List those that are used and not set."),
    as_json: options.Json = False,
) -> None:
    """List the secrets, without their values.

    No command is run. In a pipe, each row has name, source, the servers that use it, and command.

    Examples:
      mcpctl secret list
      mcpctl secret list --missing
    """
    state = open_state(ctx)
    sources, users, commands = state.secret_sources, state.secret_users(), state.user_settings.secrets
    absent, elsewhere = [name for name in users if name not in sources], _users_in_other_projects(state)
    found = [
        {
            "name": name,
            "source": sources.get(name, "missing"),
            "used_by": users.get(name, []),
            "used_elsewhere": elsewhere[name],
            "command": shown_arguments(commands[name]) if name in commands else None,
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


def _users_in_other_projects(state: State) -> dict[str, list[Table]]:
    """One store serves all projects, so a secret that nothing here uses may still be needed."""
    found: dict[str, list[Table]] = defaultdict(list)
    for root in sorted(state.trust.projects().keys() - {state.paths.root, state.paths.main_root}):
        for entry in [each for each in state.at(root).entries() if each.scope.in_project]:
            for name in entry.inputs.secrets:
                found[name].append({"name": entry.name, "project": str(root)})
    return found


def _named(here: list[str], elsewhere: list[Table]) -> list[str]:
    return [*here, *(f"{each['name']} ({output.short_path(Path(each['project']))})" for each in elsewhere)]


def _row(secret: Table) -> list[output.Cell]:
    command = output.command_line(secret["command"] or ["-"])
    # A pipe's column holds names alone, which a script can pass to another command.
    users = _named(secret["used_by"], secret["used_elsewhere"] if output.on_terminal() else [])
    return [(secret["name"], "bold"), secret["source"], ",".join(users) or "-", (command, "dim")]


@writes("no_sync")
def remove_secret(writer: Writer, secret: SecretName) -> None:
    """Forget a secret's value and its command.

    One that is absent is no error.

    Examples:
      mcpctl secret remove github
    """
    is_stored = secret in writer.state.credentials.secret_names

    def work(edit: Edit) -> Report:
        if is_stored:
            edit.update(Vault(edit.state).remove_secret(secret))
        return Report([set_command(edit, secret, None)] if secret in edit.state.user_settings.secrets else [])

    removed = writer.write(work, tell=lambda _: None).changed
    if not removed:
        refuse_a_provided_command(writer.state, secret)
    until = " `mcpctl undo` can bring it back, until `mcpctl history --clear`." if is_stored else ""
    if writer.as_json:
        output.as_json({"name": secret, "removed": removed, "changed": removed})
    elif removed:
        output.note("Dry run: nothing written." if writer.dry_run else f"Removed '{secret}'.{until}")
    else:
        output.note(f"There is no secret named '{secret}'.")
    state = writer.state
    users = _named(state.secret_users().get(secret, []), _users_in_other_projects(state)[secret])
    if removed and users:
        output.warning(f"these servers need it: {', '.join(users)}.")


main = {
    "commands": {"set": set_secret, "get": get_secret, "list": list_secrets, "remove": remove_secret},
    "help": """Keep secrets out of the config files.

An entry refers to one as ${secret:NAME}. Its value is stored, or printed by a command.

Examples:
  mcpctl secret set github
  mcpctl secret set github -- gh auth token
  mcpctl secret list --missing
""",
}
