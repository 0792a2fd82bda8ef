"""Some clients merge entries of one name key by key. That can break them, or send a user's headers to a
project's host. This finds such clashes."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import is_launcher
from mcpctl.clients.registry import all_clients, has_address
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, overlay, same, table_at, without
from mcpctl.store.target import Target


def is_harmful(client: Client, lower: object, upper: object) -> bool:
    if client.merging is None:
        return False
    if not (isinstance(lower, dict) and isinstance(upper, dict) and has_address(upper)):
        return False  # An entry without a command or URL is meant to be merged.
    if is_launcher(client, lower) and is_launcher(client, upper):
        return lower.get("enabled") is False and "enabled" not in upper
    inherited = without(lower, *client.merging.harmless_keys)
    return not same(overlay(inherited, upper), upper)


def known_projects(facts: Facts, client: Client, user_data: Table) -> dict[Path, bool]:
    """Those that mcpctl or the client knows of, and whether either trusts each."""
    by_client = map(Path, client.merging.trusted_projects(user_data) if client.merging else [])
    projects = {facts.state.paths.root: False} | facts.state.trust.projects() | dict.fromkeys(by_client, True)
    for root, is_trusted in list(projects.items()):
        for other in facts.in_other_checkouts(root):
            projects[other] = is_trusted or projects.get(other, False)
    return projects


def project_files(facts: Facts, client: Client, root: Path) -> list[Target]:
    if root == facts.real(Path.home()):
        return []
    names = filter(None, (*client.project_files, client.local_file))
    return [Target(root / name, client.syntax, facts.state.paths.state_folder, root) for name in names]


def clashes(facts: Facts) -> Iterator[tuple[str, Path]]:
    """The user's servers that this project's client files have too, where the client would merge them."""
    root, users = facts.state.paths.root, facts.state.names(Scope.user)
    for client in [client for client in all_clients() if client.merging]:
        for file in [target.path for target in project_files(facts, client, root)]:
            with suppress(McpctlError):
                for name in sorted(table_at(facts.data_in(file, client.syntax), client.table).keys() & users):
                    yield name, file.relative_to(root)
