"""How an entry is shown, by `list`, `get` and `trust`."""

from collections.abc import Iterator
from typing import Any

from mcpctl.cli import output
from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry
from mcpctl.config.model import SANDBOX
from mcpctl.config.references import reference_problems
from mcpctl.formats.values import Table, flattened
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.review import KeyChange
from mcpctl.secrets.mask import shown
from mcpctl.state.state import State


def views_of(state: State, entries: list[Entry], raw: bool, show_secrets: bool) -> list[Table]:
    env_files, views = EnvFiles(state), []
    for entry in entries:
        values = env_files.readable_values(entry)
        # An env file is where secrets are kept, whatever their names.
        as_written = raw or ("env_file" in entry.config and not show_secrets)
        config = shown(entry.config, None if as_written else values, show_secrets=show_secrets)
        unset = [each.message for each in env_files.problems(entry, entry.config)]
        if entry.transport == "stdio":
            config = {"command": "", "args": [], "env": {}} | config
        refusal = state.forbidding_entry(entry)
        scope = state.paths.scope_name(entry.scope, entry.path)
        scopes = [
            state.paths.scope_name(each.scope, each.path) for each in reversed(state.sources_with(entry.name))
        ]
        views.append(
            {
                "name": entry.name,
                "scope": scope,
                "path": str(entry.path),
                "transport": entry.transport,
                "enabled": entry.enabled,
                "owner": state.owner(entry),
                "config": config,
                "shadowed_by": [each for each in dict.fromkeys(scopes) if each != scope],
                "problems": [*entry.problems, *reference_problems(entry.config, None), *unset],
                "forbidden": refusal and refusal.message,
                "trusted": not state.trust.pending(entry),
                "login": state.login_of(entry.config, values),
                "active": state.is_active(entry),
                "paths": [str(each.path) for each in entry.layers],
                "origins": _origins(entry),
            }
        )
    return views


def _origins(entry: Entry) -> dict[str, str]:
    """For each key, the file that gave it."""
    tables = [
        (main_spelling(each.raw), str(each.path)) for each in entry.layers if isinstance(each.raw, dict)
    ]
    return {".".join(key): file for table, file in tables for key in flattened(table)}


def state_of(view: Table) -> output.Cell:
    if not view["enabled"]:
        return "disabled", "dim"
    if not view["active"]:
        return "inactive", "dim"
    if view["forbidden"]:
        return "forbidden", "red"
    if view["problems"]:
        return "problem", "red"
    if not view["trusted"]:
        return "untrusted", "yellow"
    return (
        ("login-expired", "yellow") if view["login"] == "expired" else (view["login"] or "enabled", "green")
    )


def config_rows(config: Table) -> Iterator[tuple[str, str]]:
    for path, value in flattened(config | ({SANDBOX: True} if config.get(SANDBOX) == {} else {})).items():
        if value != [] or path != ("args",):
            yield ".".join(path), value_text(value)


def change_text(change: KeyChange) -> str:
    before, after = ("(none)" if value is None else value_text(value) for value in change[1:])
    return f"{change.key}: {before} -> {after}"


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return output.command_line(value) or "[]"
    return str(value).lower() if isinstance(value, bool) else str(value) or "''"
