"""Reads a client's files, or a snippet, into batches of entries to import. Writes nothing."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import Reading
from mcpctl.clients.detect import detect, parse_snippet
from mcpctl.clients.locations import GIVEN_WAY, Location, locations_of, project_location
from mcpctl.clients.registry import all_clients
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.aliases import meaning
from mcpctl.config.paths import OVERLAY_NAMES, Scope
from mcpctl.config.workspace import Workspace
from mcpctl.edit.add import NewEntry, why_invalid
from mcpctl.edit.changes import Change, Report
from mcpctl.errors import NotFound, Refused
from mcpctl.formats.values import KeyPath, Table, same, table_at
from mcpctl.store import git, ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import fingerprint
from mcpctl.store.snapshot import take_snapshot
from mcpctl.store.target import real


@dataclass
class Batch:
    """The servers of one place, on their way into one of our scopes."""

    scope: Scope
    grants_trust: bool
    location: Location | None = None  # Where to take them over.
    new_entries: list[NewEntry] = field(default_factory=list)
    records: dict[str, Table] = field(default_factory=dict)  # By the client's name: the keys that were read.
    report: Report = field(default_factory=Report)
    guarded: set[str] = field(default_factory=set)  # Names whose entry this import must not replace.

    def add(self, their_name: str, name: str, reading: Reading) -> None:
        if name != their_name:
            self.report.warnings.append(f"renamed '{their_name}' to '{name}'")
        if reading.not_carried:
            self.report.warnings.append(f"{name}: not carried over: {', '.join(reading.not_carried)}")
        self.new_entries.append(NewEntry(name, reading.config))
        self.records[their_name] = fingerprint(reading.carried)


def _fill(batch: Batch, workspace: Workspace, client: Client, data: Table, table: KeyPath) -> None:
    servers, report = table_at(data, table), batch.report
    uses = Counter(map(convert.usable_name, servers))
    for their_name, entry in servers.items():
        name = convert.usable_name(their_name)
        change = partial(Change, their_name, batch.scope, workspace.paths.file(batch.scope))
        try:
            reading = _read(client, name, entry)
        except _Skipped as skipped:
            report.changes.append(change("skipped", *skipped.args))
            continue
        if name != their_name and (uses[name] > 1 or _is_taken(workspace, batch.scope, name, reading.config)):
            detail, hint = f"would be renamed to '{name}', which is taken", "Rename it in its own file first."
            report.changes.append(change("refused", "collision", detail, hint))
        elif their_name in batch.guarded and _is_another_server(workspace, batch.scope, name, reading.config):
            detail = f"is another server than {client.title}'s of that name"
            hint = "Rename one. Or replace yours with --force, or the client's with: "
            hint += f"mcpctl sync --client {client.id} --adopt"
            report.changes.append(replace(change("refused", "collision", detail, hint), name=name))
        else:
            batch.add(their_name, name, reading)
    for keys in client.outside_keys:
        if table_at(data, keys[:-1]).get(keys[-1]):
            report.warnings.append(f"not carried over: the file's '{'.'.join(keys)}' setting")


class _Skipped(Exception):
    """With a reason for scripts, and a detail for people."""


def _read(client: Client, name: str, entry: object) -> Reading:
    if convert.is_launcher(client, entry):
        raise _Skipped("launcher", "it starts mcpctl itself")
    try:
        reading = convert.read(client, entry)
    except Inexpressible as what:
        raise _Skipped("unsupported", f"mcpctl has no way to declare {what}") from None
    if problem := why_invalid(name, reading.config, is_new=True):
        raise _Skipped("invalid", problem)
    return reading


def _is_taken(workspace: Workspace, scope: Scope, name: str, config: Table) -> bool:
    existing = workspace.source(scope).servers
    return name in existing and not (
        isinstance(existing[name], dict) and same(meaning(existing[name]), config)
    )


def _is_another_server(workspace: Workspace, scope: Scope, name: str, config: Table) -> bool:
    ours = workspace.find(name, scope)
    return bool(ours and ours.server and not convert.connects_alike(ours.config, config))


def client_batches(workspace: Workspace, client: Client, only: Scope | None, *, force: bool) -> list[Batch]:
    own = [each for each in locations_of(workspace, client).values() if only in (None, each.scope)]
    borrowed = [
        project_location(workspace, client, Scope.project, workspace.paths.root / name)
        for name in client.also_reads
        if only in (None, Scope.project)
    ]
    batches = [
        _batch_from(workspace, location, takes_over=location in own, force=force)
        for location in own + borrowed
        if location.target.real_path not in workspace.paths.real_files
    ]
    if not any(location.target.path.exists() for location in own + borrowed):
        paths = " or ".join(dict.fromkeys(str(location.target.path) for location in own))
        raise NotFound(
            f"{client.title} has no file at {paths}" if paths else f"{client.title} has no {only} file here"
        )
    return batches


def _batch_from(workspace: Workspace, location: Location, *, takes_over: bool, force: bool) -> Batch:
    is_users_own = location.target.root is None
    batch = Batch(location.scope, grants_trust=is_users_own, location=location if takes_over else None)
    draft = take_snapshot(location.target).draft()
    table = location.table_in(draft.data)
    _leave_out_synced(workspace, draft, table, batch)
    if not force:
        owned = {entry.name for entry in workspace.entries(location.scope) if workspace.owner(entry)}
        batch.guarded = {
            name for name in owned & draft.table(table).keys() if (*table, name) not in draft.ledger.records
        }
    _fill(batch, workspace, location.client, draft.data, table)
    return batch


def _leave_out_synced(workspace: Workspace, draft: Draft, table: KeyPath, batch: Batch) -> None:
    """What sync wrote is declared already, perhaps with more than the client could take."""
    for their_name in list(draft.table(table)):
        path = (*table, their_name)
        record = draft.ledger.records.get(path)
        names = (their_name, convert.usable_name(their_name), their_name.replace(GIVEN_WAY, ""))
        entry = next(filter(None, map(workspace.find, names)), None)
        if record and batch.scope is Scope.project and record.source == OVERLAY_NAMES[Scope.local]:
            change = Change(their_name, Scope.local, workspace.paths.file(Scope.local), "unchanged")
            if ownership.was_edited(draft, path):
                detail = "it is personal, and would go to the team. Make that edit in the local file"
                change = replace(change, action="skipped", reason="personal", detail=detail)
            batch.report.changes.append(change)
            draft.delete(path)
        elif (
            not record
            and draft.ledger.incomplete
            and batch.scope is Scope.project
            and not _is_teams(workspace, their_name)
        ):
            detail = "it may be personal, since its file is hidden from git and its ledger was lost"
            hint = "To import it all the same, name that file."
            file = workspace.paths.file(batch.scope)
            batch.report.changes.append(
                Change(their_name, batch.scope, file, "skipped", "personal", detail, hint)
            )
            draft.delete(path)
        elif record and entry and not ownership.was_edited(draft, path):
            batch.report.changes.append(Change(entry.name, entry.scope, entry.path, "unchanged"))
            draft.delete(path)


def _is_teams(workspace: Workspace, name: str) -> bool:
    return workspace.scopes_with(name) == [Scope.project]


def file_batch(
    workspace: Workspace,
    text: str,
    label: str,
    path: Path | None,
    client: Client | None,
    scope: Scope,
    *,
    force: bool,
) -> Batch:
    """`path` is None for stdin, and `client` for a format that is to be detected."""
    data, syntax = parse_snippet(text, label)
    detected, table = detect(data, label, syntax)
    is_foreign = path is not None and _is_from_a_repository(path, workspace)
    if is_foreign and scope is Scope.user and not force:
        raise Refused(
            f"{label} is a repository's file, and the user scope needs no trust",
            "Read the file, then add --force. Or use --scope local, and review it with mcpctl trust.",
        )
    batch = Batch(scope, grants_trust=not is_foreign or scope is Scope.user)
    _fill(batch, workspace, client or detected, data, table)
    return batch


def _is_from_a_repository(path: Path, workspace: Workspace) -> bool:
    names = [name for client in all_clients() for name in (*client.project_files, client.local_file) if name]
    is_project_file = real(path) in {real(workspace.paths.root / name) for name in names}
    return (is_project_file and not workspace.paths.root_is_home) or git.is_tracked(real(path))
