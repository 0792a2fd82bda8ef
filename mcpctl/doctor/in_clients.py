"""What `status` shows of the clients, as findings, and what those wait for or cannot find."""

import os
import re
from collections.abc import Iterator

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.registry import client_named
from mcpctl.config.entries import Entry
from mcpctl.config.references import references_of, texts_of
from mcpctl.config.scopes import Scope
from mcpctl.doctor.finding import Finding
from mcpctl.edit.changes import Change
from mcpctl.errors import command_in
from mcpctl.secrets.detect import literal_secrets
from mcpctl.sync.obstacles import Obstacles
from mcpctl.sync.run_entry import own_command
from mcpctl.sync.status import presence_of
from mcpctl.sync.sync import Sync
from mcpctl.system.programs import which

_OUT_OF_SYNC = {
    "added": "it is not in the client's file yet",
    "updated": "the client's entry differs from the declared one",
}
_NO_PERSONAL_PLACE = ("tracked", "hand-written", "other-file")


def findings(sync: Sync) -> Iterator[Finding]:
    for error in sync.report.errors:
        if location := sync.unusable.get(error):
            fix = _mode_change_in(error.hint) or shell.editing(getattr(error, "file", location.target.path))
            yield Finding("error", None, location.client.id, error.with_hint(), fix)
    obstacles = {client.id: Obstacles(sync.state, sync.planned, client) for client in sync.own_clients}
    for change in [change for change in sync.report.changes if change.client]:
        yield from _of_change(sync, change)
        if change.client in obstacles and (awaited := obstacles[change.client].awaited(change)):
            yield Finding("error", change.name, change.client, *awaited)
        if change.client in obstacles and change.launcher and not change.is_write:
            yield from _of_launcher(sync, change)
            yield from _of_variables(sync, change)
    for location, name in sync.foreign:
        if location.scope is Scope.project:
            client = location.client.id
            fix = f"mcpctl import --client {client} --only {shell.quote(convert.usable_name(name))}"
            message = "it is in the project's client files, and not declared. Use sync --prune, or declare it"
            yield Finding("warning", name, client, message, fix)
    if not sync.locations and sync.state.names():
        yield Finding("warning", None, None, "no client was found", "mcpctl sync --client ID")


def _mode_change_in(hint: str | None) -> str | None:
    found = re.search(r": ((?:chmod|attrib) .*)", hint or "")
    return found[1] if found else None


def _of_change(sync: Sync, change: Change) -> Iterator[Finding]:
    presence, name, client = presence_of(sync, change), change.name, change.client
    if change.action == "removed" or change.reason == "source-missing":
        fix = command_in(change.hint) or sync.options.command(client)
        yield Finding("warning", name, client, "it is left over in the client's file", fix)
    elif change.is_write:
        is_idle = presence.off and change.action == "added"
        gone = _missing_program(sync, change)
        message = f"its entry starts {gone}, which is gone" if gone else _OUT_OF_SYNC[change.action]
        yield Finding("warning" if is_idle else "error", name, client, message, sync.options.command(client))
    elif change.action == "refused" and not change.blocked:
        message = f"its entry in {change.path} {change.detail}"
        yield Finding("error", name, client, message, presence.fix or shell.editing(change.path))
    elif change.action == "skipped" and not change.fix:
        yield from _of_skip(sync, change)
    if change.blocked and change.fix:
        yield Finding("error", name, client, f"it is blocked, since {change.blocked}", change.fix)


def _of_skip(sync: Sync, change: Change) -> Iterator[Finding]:
    name, client, detail = shell.quote(change.name), client_named(str(change.client)), str(change.detail)
    entry, hinted = sync.state.find(change.name), command_in(change.hint) or shell.editing(change.path)
    if change.reason == "unusable":
        yield Finding("error", change.name, client.id, detail, hinted)
    elif change.reason == "not-set-up":
        message = f"{client.title} is not set up: {detail}"
        yield Finding("error", change.name, client.id, message, f"{client.programs[0]} onboard")
    elif change.reason in _NO_PERSONAL_PLACE and entry and entry.base.scope is Scope.local:
        message = f"the client does not get it, since {detail}. A user's server would reach it"
        yield Finding(
            "warning",
            change.name,
            client.id,
            message,
            shell.in_turn(f"mcpctl move {name} user", "mcpctl sync"),
        )
    elif change.reason != "no-project-file":  # Such a client knows no projects, which is no fault.
        yield Finding("warning", change.name, client.id, detail, hinted)


def _missing_program(sync: Sync, change: Change) -> str | None:
    """The full path that a sync wrote, of mcpctl or of a program of a version manager."""
    if (place := sync.planned.of_change(change)) is None:
        return None
    entry = place.before.get(change.key or change.name)
    command = str(convert.started_by(place.location.client, entry).get("command"))
    return command if os.path.isabs(command) and not os.path.exists(command) else None


def _of_launcher(sync: Sync, change: Change) -> Iterator[Finding]:
    place = sync.planned.of_change(change)
    desired = place.desired.entries.get(change.name) if place else None
    if desired and desired.is_teams_launcher and desired.ours.entry.enabled and not which("mcpctl"):
        fix = shell.adding_to_path(os.path.dirname(own_command()[0]))
        yield Finding("error", change.name, change.client, "the team's launcher needs mcpctl on PATH", fix)


def _of_variables(sync: Sync, change: Change) -> Iterator[Finding]:
    """Those that an app without a shell does not have. A stored secret needs none."""
    entry = sync.state.find(change.name, change.scope)
    if entry is None or not entry.enabled:
        return
    for variable in [each[1:] for each in change.lost if each.startswith("$")]:
        uses = [each for each in references_of(entry.config) if each.name == variable]
        is_needed = any(each.default is None for each in uses)
        message = f"the client starts without a shell, so it lacks ${variable}. Use a stored secret"
        fix = _storing(entry, variable)
        yield Finding("error" if is_needed else "warning", change.name, change.client, message, fix)


def _storing(entry: Entry, variable: str) -> str:
    """`set` takes a whole value, which must not show a secret that stands beside the reference."""
    reference, name = f"${{{variable}}}", shell.quote(entry.name)
    texts = [text for text in texts_of(entry.config) if reference in text.value]
    if texts and not any(text.field == "args" for text in texts) and not literal_secrets(entry.config):
        changes = [
            f"{text.field}={text.value.replace(reference, f'${{secret:{variable}}}')}" for text in texts
        ]
        change = f"mcpctl set {name} {shell.join(changes)}"
    else:
        change = f"mcpctl edit {name}"
    return shell.in_turn(f"mcpctl secret set {variable}", f"{change} --scope {entry.scope}", "mcpctl sync")
