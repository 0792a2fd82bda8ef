"""The work of `import`: a client's entries become ours, and mcpctl takes them over."""

import shlex
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mcpctl.clients import convert
from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import is_launcher
from mcpctl.clients.detect import detect, parse_snippet
from mcpctl.clients.locations import GIVEN_WAY, Location, locations_of, project_location
from mcpctl.clients.registry import all_clients
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.aliases import meaning
from mcpctl.config.paths import OVERLAY_NAMES, Scope
from mcpctl.config.references import references_of
from mcpctl.config.workspace import Workspace
from mcpctl.edit.add import AddOptions, NewEntry, add_servers, why_invalid
from mcpctl.edit.changes import Change, Report, held_back
from mcpctl.errors import NotFound, Refused
from mcpctl.formats.values import KeyPath, Table, same, table_at
from mcpctl.policy.trust import Trust
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.store import Vault
from mcpctl.store import git, ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Record, fingerprint
from mcpctl.store.plan import make_plan
from mcpctl.store.target import real
from mcpctl.store.transaction import change_file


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


def _filled(workspace: Workspace, batch: Batch, client: Client, data: Table, table: KeyPath) -> Batch:
    path, existing = workspace.paths.file(batch.scope), workspace.source(batch.scope).servers
    servers, report = table_at(data, table), batch.report
    uses = Counter(map(convert.usable_name, servers))
    for their_name, entry in servers.items():
        name = convert.usable_name(their_name)
        skipped = partial(Change, their_name, batch.scope, path, "skipped")
        if is_launcher(client, entry):
            report.changes.append(skipped("launcher", "it starts mcpctl itself"))
            continue
        try:
            reading = convert.read(client, entry)
        except Inexpressible as what:
            report.changes.append(skipped("unsupported", f"mcpctl has no way to declare {what}"))
            continue
        if problem := why_invalid(name, reading.config, is_new=True):
            report.changes.append(skipped("invalid", problem))
            continue
        is_taken = name in existing and not (
            isinstance(existing[name], dict) and same(meaning(existing[name]), reading.config)
        )
        if name != their_name and (uses[name] > 1 or is_taken):
            detail, hint = f"would be renamed to '{name}', which is taken", "Rename it in its own file first."
            report.changes.append(Change(their_name, batch.scope, path, "refused", "collision", detail, hint))
            continue
        ours = workspace.find(name, batch.scope) if their_name in batch.guarded else None
        if ours and ours.server and not convert.connects_alike(ours.config, reading.config):
            detail = f"is another server than {client.title}'s of that name"
            hint = "Rename one. Or replace yours with --force, or the client's with: "
            hint += f"mcpctl sync --client {client.id} --adopt"
            report.changes.append(Change(name, batch.scope, path, "refused", "collision", detail, hint))
            continue
        if name != their_name:
            report.warnings.append(f"renamed '{their_name}' to '{name}'")
        if reading.not_carried:
            report.warnings.append(f"{name}: not carried over: {', '.join(reading.not_carried)}")
        batch.new_entries.append(NewEntry(name, reading.config))
        batch.records[their_name] = fingerprint(reading.carried)
    for keys in client.outside_keys:
        if table_at(data, keys[:-1]).get(keys[-1]):
            report.warnings.append(f"not carried over: the file's '{'.'.join(keys)}' setting")
    return batch


def client_batches(workspace: Workspace, client: Client, only: Scope | None, *, force: bool) -> list[Batch]:
    locations = list(locations_of(workspace, client).values())
    borrowed = [
        project_location(workspace, client, Scope.project, workspace.paths.root / n)
        for n in client.also_reads
    ]
    batches, found = [], False
    for location in locations + borrowed:
        if only not in (None, location.scope):
            continue
        draft = make_plan(location.target, lambda draft: draft).draft
        found |= location.target.path.exists()
        if location.target.real_path not in workspace.paths.real_files:
            batch = Batch(
                location.scope,
                grants_trust=location.target.root is None,
                location=location if location in locations else None,
            )
            table = location.table_in(draft.data)
            _leave_out_synced(workspace, draft, table, batch)
            owned = {entry.name for entry in workspace.entries(location.scope) if workspace.owner(entry)}
            unknown = [name for name in draft.table(table) if (*table, name) not in draft.ledger.records]
            batch.guarded = set() if force else owned.intersection(unknown)
            batches.append(_filled(workspace, batch, client, draft.data, table))
    if not found:
        paths = " or ".join(
            dict.fromkeys(
                str(location.target.path) for location in locations if only in (None, location.scope)
            )
        )
        raise NotFound(
            f"{client.title} has no file at {paths}" if paths else f"{client.title} has no {only} file here"
        )
    return batches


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
        elif record and entry and not ownership.was_edited(draft, path):
            batch.report.changes.append(Change(entry.name, entry.scope, entry.path, "unchanged"))
            draft.delete(path)


def revisit_secrets(workspace: Workspace, batch: Batch) -> None:
    """Declares again what an earlier import left with literal secrets, so that they can be moved."""
    trust = Trust(workspace.paths)
    for change in [change for change in batch.report.changes if change.action == "unchanged"]:
        entry = workspace.find(change.name, batch.scope)
        if (
            entry
            and entry.base.scope is batch.scope
            and literal_secrets(entry.config)
            and not trust.pending(entry)
        ):
            batch.report.changes.remove(change)
            batch.new_entries.append(NewEntry(entry.name, entry.base.raw))


def import_batches(
    workspace: Workspace, batches: list[Batch], options: AddOptions, secrets: dict[str, str], vault: Vault
) -> Report:
    """A refusal anywhere leaves every file as it is. `secrets` are stored before their entries."""

    def add_all(dry_run: bool) -> Report:
        report = Report()
        for batch in batches:
            report.extend(batch.report)
            if batch.new_entries:
                each = replace(
                    options, dry_run=dry_run, grants_trust=batch.grants_trust, keep_earlier_keys=True
                )
                report.extend(add_servers(workspace, batch.scope, batch.new_entries, each))
        return report

    report = add_all(dry_run=True)
    if report.refusals:
        hint = "Add --store-secrets to move it into the secret store, or --allow-inline-secrets."
        changes = [
            replace(c, hint=hint) if c.reason == "inline-secret" else held_back(c) for c in report.changes
        ]
        return Report(changes, warnings=report.warnings)
    if not options.dry_run:
        if secrets:
            vault.set_secrets(secrets)
        report = add_all(dry_run=False)
        for batch in batches:
            if batch.location and batch.records:
                change_file(
                    batch.location.target, partial(_take_over, batch.location, batch, options), dry_run=False
                )
    untrusted = {batch.scope for batch in batches if not batch.grants_trust}
    used = {
        r.name for b in batches for d in b.new_entries for r in references_of(d.config) if r.kind == "secret"
    }
    for name in sorted(used - {*secrets, *vault.secret_names()}):
        report.warnings.append(
            f"the secret '{name}' is not stored yet: mcpctl secret set {shlex.quote(name)}"
        )
    if any(change.is_write and change.scope in untrusted for change in report.changes):
        report.warnings.append("a repository's servers are not trusted yet. Review them: mcpctl trust")
    return report


def _take_over(location: Location, batch: Batch, options: AddOptions, draft: Draft) -> None:
    for name, keys in batch.records.items():
        path = (*location.table_in(draft.data), name)
        record = draft.ledger.records.get(path)
        if record is None or record.owner == options.claim.owner or options.claim.force:
            draft.ledger.records[path] = Record(options.claim.owner, location.source, keys)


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
    data, is_toml = parse_snippet(text, label)
    detected, table = detect(data, label, is_toml=is_toml)
    is_foreign = path is not None and _is_from_a_repository(path, workspace)
    if is_foreign and scope is Scope.user and not force:
        raise Refused(
            f"{label} is a repository's file, and the user scope needs no trust",
            "Read the file, then add --force. Or use --scope local, and review it with mcpctl trust.",
        )
    batch = Batch(scope, grants_trust=not is_foreign or scope is Scope.user)
    return _filled(workspace, batch, client or detected, data, table)


def _is_from_a_repository(path: Path, workspace: Workspace) -> bool:
    names = [name for client in all_clients() for name in (*client.project_files, client.local_file) if name]
    is_project_file = real(path) in {real(workspace.paths.root / name) for name in names}
    return (is_project_file and not workspace.paths.root_is_home) or git.is_tracked(real(path))
