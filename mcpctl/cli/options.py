"""Arguments and flags that several commands share."""

import os
from typing import Annotated, Literal

from typer import Argument, Option

from mcpctl.config.paths import Scope
from mcpctl.errors import BadUsage
from mcpctl.store.ownership import DEFAULT_OWNER, Claim

# Completion offers server names for an argument that is called `server` or `servers`.
ServerName = Annotated[str, Argument(metavar="NAME")]
ServerOrRegistry = Annotated[str | None, Argument(metavar="[NAME]")]
SomeServers = Annotated[list[str], Argument(metavar="NAME...")]
ServerNames = Annotated[list[str] | None, Argument(metavar="[NAME]...")]
CommandId = Annotated[int | None, Argument(metavar="[ID]")]

Json = Annotated[bool, Option("--json", help="Print JSON.")]
ShowSecrets = Annotated[bool, Option("--show-secrets", help="Do not mask secrets.")]
ReadScope = Annotated[Scope | None, Option("--scope", "-s", help="Take what this scope declares.")]
DeclaringScope = Annotated[
    Scope | None, Option("--scope", "-s", help="Take this scope's entry of that name.")
]
WriteScope = Annotated[Scope, Option("--scope", "-s", help="The file to change.")]
Raw = Annotated[bool, Option("--raw", help="Show references as they are written.")]
Clients = Annotated[
    list[str] | None,
    Option(metavar="ID", help="Only this client. Else [mcpctl] clients, else those found."),
]
SyncScope = Annotated[
    Literal["user", "project"] | None,
    Option("--scope", "-s", help="Only the user's or this project's files."),
]
LockScope = Annotated[Scope | None, Option("--scope", "-s", help="Only this scope's lock.")]
RegistryTimeout = Annotated[
    float, Option("--timeout", metavar="SEC", min=0.001, help="Time for each answer of the registry.")
]
OfRegistry = Annotated[bool, Option("--registry", help="Take the MCP registry, and not a server.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print a diff and write nothing.")]
Owner = Annotated[
    str | None, Option("--owner", metavar="OWNER", help="Act as this owner. Else MCPCTL_OWNER, else mcpctl.")
]
Adopt = Annotated[bool, Option("--adopt", help="Take over an entry that has no owner.")]
Force = Annotated[bool, Option("--force", help="Override another owner or a hand edit.")]
AllowInlineSecrets = Annotated[
    bool, Option("--allow-inline-secrets", help="Allow a literal secret in the project file.")
]
StoreSecrets = Annotated[bool, Option("--store-secrets", help="Move literal secrets into the secret store.")]
ConflictAnswer = Literal["keep", "take", "both", "skip"]
OnConflict = Annotated[
    ConflictAnswer | None, Option(help="Where a name differs: keep mine, take theirs, both, or leave it.")
]


def claim_of(owner: str | None, adopt: bool, force: bool) -> Claim:
    return Claim(owner or os.environ.get("MCPCTL_OWNER") or DEFAULT_OWNER, adopt, force)


def server_or_registry(server: str | None, registry: bool) -> str:
    """The name under which its login is kept."""
    from mcpctl.packages.registry.address import LOGIN_NAME

    if (server is None) != registry:
        raise BadUsage("give the name of a server, or --registry")
    return LOGIN_NAME if server is None else server


def comma_separated(texts: list[str] | None) -> list[str] | None:
    return None if texts is None else [item for text in texts for item in text.replace(",", " ").split()]
