"""The work of `eject`: a last sync, of the user's files and of each known project, without launchers."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from mcpctl.clients import convert
from mcpctl.clients.consent import ejected_clients, setting_consent
from mcpctl.clients.registry import client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.plan.ejection import Ejection
from mcpctl.plan.ejection_rules import LOSES_A_PATCH
from mcpctl.plan.forms import Placement
from mcpctl.plan.planned import Operation, SyncPlan
from mcpctl.policy.env_files import EnvFiles
from mcpctl.secrets.mask import MASK
from mcpctl.secrets.sources import Secrets
from mcpctl.secrets.vault import Vault
from mcpctl.state.state import State
from mcpctl.sync.elsewhere import sync_in


class Ejected(NamedTuple):
    report: Report
    placements: list[Placement]  # Those that lose something, hold a secret, or are left out.


def values_to_write(state: State, accepted: frozenset[str], *, runs_commands: bool) -> Ejection:
    """A value that cannot be had is left out, and so is the server that needs it."""
    sources, secrets, env_files = Secrets(state, Vault(state)), {}, {}
    for project in Facts(state).known_projects:
        files = EnvFiles(project.state, opens_pipes=True)
        for entry in _usable(project.state):
            with suppress(McpctlError):
                if "env_file" in entry.config and (entry.scope.in_project or project.state is state):
                    env_files[project.state.paths.root, entry.name] = files.variables(entry)
                for name in entry.inputs.secrets:
                    is_run = name in sources.commands
                    secrets[name] = MASK if is_run and not runs_commands else sources.value(name)
    return Ejection(secrets, env_files, accepted, kept=frozenset(_kept_earlier(state)))


def _kept_earlier(state: State) -> Iterator[tuple[str, str]]:
    clients = list(map(client_named, ejected_clients(state) & set(CLIENT_IDS)))
    for project, client in product(Facts(state).known_projects, clients):
        for location in project.locations_of(client).values():
            with suppress(McpctlError):
                draft = project.snapshot(location.target).draft()
                for name, entry in draft.table(table := location.table_in(draft.data)).items():
                    if (*table, name) in draft.ledger.records and not convert.is_launcher(client, entry):
                        yield client.id, name


def _usable(state: State) -> Iterator[Entry]:
    for entry in [] if state.errors() else [*state.entries(Scope.user), *state.entries()]:
        if state.is_in_use(entry) and not (entry.defects or state.trust.pending(entry)):
            yield entry


def eject(edit: Edit, clients: list[str], ejection: Ejection) -> Ejected:
    edit.transaction.secrets.update(
        ejection.secrets.values(), *(each.values() for each in ejection.env_files.values())
    )
    report = Report()
    rows: dict[object, Operation] = {}
    placements: dict[object, Placement] = {}
    roots = [each.state.paths.root for each in Facts(edit.state).known_projects]
    for root in roots:
        plan = sync_in(edit, root, clients, ejection)
        report.errors += plan.errors
        withheld = {
            (each.client.id, each.key)
            for each in plan.placements
            if each.ours.audience == "user" and each.problem and each.problem.message == LOSES_A_PATCH
        }
        ejection = replace(ejection, withheld=ejection.withheld | withheld)
        for row in [each for each in plan.operations if each.is_write or _keeps_a_launcher(plan, each)]:
            rows[row.path, row.table, row.key] = row
        for each in [each for each in plan.placements if _is_news(plan, each)]:
            placements.setdefault((each.client.id, each.ours.entry.path, each.key, each.ours.audience), each)
    report.changes += rows.values()
    edit.update(setting_consent(edit.state, {client: [] for client in clients}))
    return Ejected(report, list(placements.values()))


def _keeps_a_launcher(plan: SyncPlan, row: Operation) -> bool:
    place = plan.place_of(row)
    is_refused = place and row.action == "refused"
    return bool(place and is_refused and convert.is_launcher(place.location.client, place.after.get(row.key)))


def _is_news(plan: SyncPlan, placement: Placement) -> bool:
    if placement.problem:
        return placement.problem.code in ("not-restricted", "unsupported")
    place = placement.location and plan.at(placement.location)
    if (
        not place or place.desired.entries.get(placement.key) is not placement
    ):  # A personal one has replaced it.
        return False
    is_rewritten = place.before.get(placement.key) != place.after.get(placement.key)
    return bool(is_rewritten and (placement.written_out or placement.theirs.lost))
