"""One server as an import finds it: where it is, and what it says in our words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.limits import Limit
from mcpctl.clients.locations import Location
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.clients.settings import Settings, SettingsFile
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.entries import is_patch
from mcpctl.config.model import SANDBOX
from mcpctl.config.pins import Pin
from mcpctl.config.sandbox import DENIALS, patched, sandbox_of
from mcpctl.config.scopes import Scope
from mcpctl.edit.add import why_invalid
from mcpctl.edit.changes import Remark
from mcpctl.edit.mending import mended
from mcpctl.errors import Invalid, Refused
from mcpctl.formats.values import Table, lookup
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.disk import Disk
from mcpctl.store.ledger import Record, fingerprint
from mcpctl.store.ownership import DEFAULT_OWNER
from mcpctl.store.target import real

_NOT_CARRIED = "not carried over from {}."
_STAYS = "some keys of {} are not carried over. They stay in their own client."
_READS_LESS = "the sandbox of {} now also closes your files to reading. To open one:"
_WAS_IGNORED = "{} came from a file that git ignores, and .mcp.toml is for the team. To keep one to yourself:"


@dataclass(frozen=True)
class Origin:
    scope: Scope  # Of ours, that its servers go into.
    is_trusted: bool  # It is the user's own, and no repository's.
    client: Client | None = None  # None for a snippet.
    location: Location | None = None  # Where its entries are taken over.
    is_ignored: bool = False  # By git, though its servers go to the team.
    follows_the_text: bool = False  # No scope was asked for, so a command line's own counts.


@dataclass(frozen=True)
class Find:
    """One server, as one place has it."""

    origin: Origin
    name: str
    their_name: str
    config: Table
    remarks: list[Remark]
    entry: Table  # In their words.
    record: Record | None = None  # For the client's ledger, if it is taken over.
    pin: Pin | None = None  # One of mcpctl's, which was taken out of its command line.
    was_synced: bool = False
    added: Table | None = None  # If it is still as sync wrote it: the keys that it has gained there.
    limits: Sequence[Limit] = ()

    @property
    def is_partial(self) -> bool:
        return is_patch(self.config)


def read_find(client: Client, origin: Origin, their_name: str, entry: Any, data: Table) -> Find:
    name = convert.usable_name(their_name)
    if convert.is_launcher(client, entry):
        raise Invalid("it starts mcpctl itself", code="launcher")
    try:
        reading = convert.read_all(client, entry)
    except Inexpressible as what:
        raise Invalid(f"mcpctl has no way to declare {what}", code="unsupported") from None
    remarks: list[Remark] = []
    if origin.client and origin.scope.in_project and is_patch(reading.config) and not has_address(entry):
        # It changes a lower scope's server, and so may switch that on.
        config = reading.config | ({"enabled": True} if entry.get("enabled") is True else {})
    elif problem := why_invalid(name, reading.config, is_new=True):
        raise Invalid(problem)
    else:
        config, remarks = mended(name, reading.config, is_imported=True)
    if sandbox_of(config) is not None:
        config = _with_the_files_denials(client, config, data)
        remarks.append(Remark(_READS_LESS, name, command=("set", "sandbox.allow_read+=PATH")))
    remarks += [Remark(_STAYS if origin.client else _NOT_CARRIED, name, key) for key in reading.not_carried]
    if origin.is_ignored:
        remarks.append(Remark(_WAS_IGNORED, name, command=("move", "local")))
    off_list = origin.location and origin.location.off_list and lookup(data, origin.location.off_list)
    settings = Settings(Disk(), files=[SettingsFile(Path(), data)])
    if any(client.switches(settings, their_name, origin.scope)) or (
        isinstance(off_list, list) and their_name in off_list
    ):
        # It is not taken over, or the next sync would remove it there.
        return Find(origin, name, their_name, config | {"enabled": False}, remarks, entry)
    at = origin.location
    record = Record(DEFAULT_OWNER, at.source, fingerprint(reading.carried)) if at else None
    return Find(origin, name, their_name, config, remarks, entry, record)


def _with_the_files_denials(client: Client, config: Table, data: Table) -> Table:
    """In VS Code, those at the top of the file hold for each of its sandboxed servers."""
    as_an_entry = {"command": "x", "sandboxEnabled": True, SANDBOX: data.get(SANDBOX)}
    for_all = sandbox_of(convert.config_or_nothing(client, as_an_entry)) or {}
    if problem := why_invalid("x", {"command": "x", SANDBOX: for_all}, is_new=False):
        raise Invalid(problem)
    return patched(config, {SANDBOX: {key: for_all[key] for key in DENIALS if key in for_all}})


def origin_of_file(
    state: State, path: Path | None, label: str, chosen: Scope | None, *, force: bool
) -> Origin:
    """`path` is None for what was pasted."""
    scope = chosen or Scope.local
    is_foreign = path is not None and _is_from_a_repository(path, state)
    if is_foreign and scope is Scope.user and not force:
        raise Refused(
            f"{label} is a repository's file, and in the user scope its servers would start unreviewed",
            "Read the file, then add --force. Or use --scope local, and review it with mcpctl trust.",
        )
    return Origin(
        scope, is_trusted=not is_foreign or scope is Scope.user, follows_the_text=not (chosen or is_foreign)
    )


def _is_from_a_repository(path: Path, state: State) -> bool:
    names = [name for client in all_clients() for name in (*client.project_files, client.local_file) if name]
    is_project_file = real(path) in {real(state.paths.root / name) for name in names}
    return (is_project_file and not state.paths.root_is_home) or git.is_tracked(real(path))
