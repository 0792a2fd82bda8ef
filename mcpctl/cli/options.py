"""Arguments and flags that several commands share."""

import os
import re
from functools import partial
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from mcpctl.cli.help import COMMON, REFUSALS
from mcpctl.config.scopes import Scope
from mcpctl.errors import BadUsage
from mcpctl.store.ownership import DEFAULT_OWNER, Claim

Context = typer.Context


def argument(metavar: str, default: Any = ...) -> Any:
    return Argument(default, metavar=metavar)


def option(usage: str, text: str, default: Any = None, **more: Any) -> Any:
    """`usage` is as in "--env -e KEY=VALUE". Without a flag in it, the parameter's name is the flag."""
    flags, metavar = re.findall(r"(?<!\S)-\S+", usage), re.sub(r"(?<!\S)-\S+ ?", "", usage)
    return Option(default, *flags, metavar=metavar or None, help=text, **more)


switch = partial(option, default=False)
common = partial(Option, rich_help_panel=COMMON)
past_a_refusal = partial(Option, rich_help_panel=REFUSALS)

# Completion offers server names for an argument that is called `server` or `servers`.
ServerName = Annotated[str, Argument(metavar="NAME")]
OptionalServer = Annotated[str | None, Argument(metavar="[NAME]")]
SomeServers = Annotated[list[str], Argument(metavar="NAME...")]
ServerNames = Annotated[list[str] | None, Argument(metavar="[NAME]...")]
CommandId = Annotated[int | None, Argument(metavar="[ID]")]

Json = Annotated[bool, common("--json", help="Print JSON.")]
ShowSecrets = Annotated[bool, common("--show-secrets", help="Do not mask secrets.")]
ReadScope = Annotated[Scope | None, Option("--scope", "-s", help="Use only what this scope declares.")]
ShownScope = Annotated[
    Literal["system", "user", "project", "local"] | None,
    Option("--scope", "-s", help="Use only what this scope declares."),
]
DeclaringScope = Annotated[
    Scope | None, Option("--scope", "-s", help="Use this scope's entry, if several have the name.")
]
WriteScope = Annotated[Scope, Option("--scope", "-s", help="Write to this scope's file.")]
SwitchScope = Annotated[
    Scope | None,
    Option(
        "--scope",
        "-s",
        help="Write to this scope's file. Default: your own entry's, or local for the team's.",
    ),
]
Raw = Annotated[bool, Option("--raw", help="Show ${VAR} as it is written, and not its value.")]
Clients = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help="Use only these clients. Default: those of the `clients` setting, or all that are installed.",
    ),
]
SyncScope = Annotated[
    Literal["user", "project"] | None,
    Option("--scope", "-s", help="Use only the user's files, or only this project's."),
]
LockScope = Annotated[Scope | None, Option("--scope", "-s", help="Use only this scope's lock.")]
RegistryTimeout = Annotated[
    float,
    Option("--timeout", metavar="SEC", min=0.001, help="Wait this long for each answer of the registry."),
]
OfRegistry = Annotated[bool, Option("--registry", help="Do it for the MCP registry, and not for a server.")]
DryRun = Annotated[bool, common("--dry-run", help="Show what would change, and write nothing.")]
NoSync = Annotated[bool, common("--no-sync", help="Leave the clients as they are, until the next sync.")]
Owner = Annotated[
    str | None,
    common(
        "--owner",
        metavar="OWNER",
        help="For scripts: the owner whose entries are written. Default: $MCPCTL_OWNER, or mcpctl.",
    ),
]
Adopt = Annotated[bool, past_a_refusal("--adopt", help="Take over an entry that mcpctl did not write.")]
Force = Annotated[bool, past_a_refusal("--force", help="Overwrite a hand edit, or another owner's entry.")]
AllowInlineSecrets = Annotated[
    bool, past_a_refusal("--allow-inline-secrets", help="Allow a literal secret in the project file.")
]
StoreSecrets = Annotated[
    bool | None,
    Option(
        "--store-secrets/--no-store-secrets",
        help="Move literal secrets into the secret store, which is the default.",
    ),
]
ClientEnv = Annotated[
    bool, Option("--client-env", help="Read the variables of a client that passes none on.")
]
ProgramFolders = Annotated[list[str] | None, Option(metavar="DIR", help="Look for programs here first.")]
ConflictAnswer = Literal["keep", "take", "both", "skip"]
OnConflict = Annotated[
    ConflictAnswer | None,
    Option(help="If another server has the name: keep yours, take the new one, keep both, or skip it."),
]


def claim_of(owner: str | None, adopt: bool = False, force: bool = False) -> Claim:
    return Claim(owner or os.environ.get("MCPCTL_OWNER") or DEFAULT_OWNER, adopt, force)


def server_or_registry(server: str | None, registry: bool) -> str:
    """The name under which its login is kept."""
    from mcpctl.packages.registry.address import LOGIN_NAME

    if (server is None) != registry:
        raise BadUsage("give the name of a server, or --registry")
    return LOGIN_NAME if server is None else server


def comma_separated(texts: list[str] | None) -> list[str] | None:
    return None if texts is None else [item for text in texts for item in text.replace(",", " ").split()]
