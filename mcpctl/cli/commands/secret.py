"""`mcpctl secret set`, `list` and `remove`."""

import getpass
import sys
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import open_workspace
from mcpctl.config.references import SECRET_NAME
from mcpctl.errors import BadUsage
from mcpctl.formats.documents import decode
from mcpctl.secrets.store import Vault

_MAX_BYTES = 64 * 1024

SecretName = Annotated[str, typer.Argument(metavar="NAME")]


def set_secret(
    ctx: typer.Context,
    secret: SecretName,
    stray: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    as_json: options.Json = False,
) -> None:
    """Store a secret, from a hidden prompt or stdin.

    \b
    Examples:
      mcpctl secret set github
      gh auth token | mcpctl secret set github
    """
    if stray or "=" in secret:
        raise BadUsage(
            "a secret is never an argument, which your history and other users could see",
            "Give the name alone, then type or pipe the value.",
        )
    if not SECRET_NAME.fullmatch(secret):
        raise BadUsage("a secret's name may have only letters, digits, and . - _")
    Vault(open_workspace(ctx), output.note).set_secrets({secret: _read_value(secret)})
    if as_json:
        output.as_json({"name": secret, "reference": f"${{secret:{secret}}}"})
    else:
        output.note(f"Stored. Use it as ${{secret:{secret}}}")


def _read_value(name: str) -> str:
    if sys.stdin.isatty():
        try:
            value = getpass.getpass(f"Value of {name} (hidden): ")
        except EOFError:
            value = ""
    else:
        content = sys.stdin.buffer.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise BadUsage("the value is over the limit of 64 KiB for a secret")
        value = decode(content, "stdin", any_unicode=True).removesuffix("\n").removesuffix("\r")
    if not value or "\0" in value:
        raise BadUsage("the value is empty" if not value else "the value holds a NUL character")
    return value


def list_secrets(ctx: typer.Context, as_json: options.Json = False) -> None:
    """List the names of the stored secrets.

    \b
    Examples:
      mcpctl secret list
    """
    names = Vault(open_workspace(ctx)).secret_names()
    if as_json:
        output.as_json([{"name": name} for name in names])
    for name in [] if as_json else names:
        output.data(output.safe(name))


def remove_secret(ctx: typer.Context, secret: SecretName, as_json: options.Json = False) -> None:
    """Forget a secret. One that is absent is no error.

    \b
    Examples:
      mcpctl secret remove github
    """
    removed = Vault(open_workspace(ctx)).remove_secret(secret)
    if as_json:
        output.as_json({"name": secret, "removed": removed})
    else:
        output.note(f"Removed '{secret}'." if removed else f"There is no secret named '{secret}'.")


main = {
    "commands": {"set": set_secret, "list": list_secrets, "remove": remove_secret},
    "help": """Keep values for ${secret:NAME}, out of every config file.

\b
Examples:
  mcpctl secret set github
  mcpctl secret list
""",
}
