"""Secrets in files that other users of the machine can read."""

from collections.abc import Iterator
from pathlib import Path

from mcpctl import shell
from mcpctl.clients.convert import config_or_nothing
from mcpctl.config.scopes import Scope
from mcpctl.doctor.finding import Finding
from mcpctl.edit.checks import new_secrets
from mcpctl.edit.exposure import others_can_read
from mcpctl.formats.values import Table
from mcpctl.state.credentials import credentials_file
from mcpctl.store.target import real
from mcpctl.sync.sync import Sync


def secrets(sync: Sync) -> Iterator[Finding]:
    """One in the team's file is among the findings of `validate`."""
    for source in sync.state.sources():
        if source.scope is not Scope.project:
            yield from _among(source.servers, source.path, None)
    for place in sync.planned.all():
        client, file = place.location.client, place.location.target.path
        # In our words, a list of names such as Goose's `env_keys` does not look like one of keys.
        servers = {name: config_or_nothing(client, entry) or entry for name, entry in place.before.items()}
        yield from _among(servers, file, client.id)
    if others_can_read(credentials := credentials_file(sync.state.paths).path):
        yield _finding(credentials, None, None)


def _among(servers: Table, file: Path, client: str | None) -> Iterator[Finding]:
    for name, entry in servers.items() if others_can_read(file) else ():
        if new_secrets(None, entry):
            yield _finding(file, name, client)


def _finding(file: Path, name: str | None, client: str | None) -> Finding:
    fix = f"chmod 600 {shell.quote(real(file))}"
    return Finding("warning", name, client, f"other users can read a secret in {file}", fix)
