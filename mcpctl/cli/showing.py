"""`list` and `get`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_workspace
from mcpctl.config.entries import Entry
from mcpctl.config.masking import shown
from mcpctl.config.places import Scope
from mcpctl.config.trust import Trust
from mcpctl.config.vault import Vault, login_of
from mcpctl.config.workspace import Workspace
from mcpctl.files.values import Table

Raw = Annotated[bool, typer.Option("--raw", help="Show references as they are written.")]


def list_servers(
    ctx: typer.Context,
    scope: options.ReadScope = None,
    raw: Raw = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List the servers. Starts nothing.

    In a pipe, each row has name, scope, transport, state and command or URL, with tabs between them.

    \b
    Examples:
      mcpctl list
      mcpctl list --scope project --raw
      mcpctl list --json | jq -r '.[] | select(.enabled) | .name'
    """
    workspace = open_workspace(ctx)
    views = _views(workspace, workspace.entries(scope), raw, show_secrets)
    if as_json:
        output.as_json(views)
    elif views:
        rows: list[list[output.Cell]] = [
            [
                (view["name"], "bold"),
                view["scope"],
                view["transport"] or "-",
                _state(view),
                target_of(view["config"]),
            ]
            for view in views
        ]
        output.table(["NAME", "SCOPE", "TYPE", "STATE", "COMMAND OR URL"], rows, clip_last=True)
        for view in views:
            for problem in view["problems"] if view["enabled"] else []:
                output.warning(f"{view['name']}: {problem}")
    elif output.on_terminal() and not workspace.errors():
        output.note("No servers yet. Start with `mcpctl add` or `mcpctl import`.")
    exit_on(workspace.errors(scope or Scope.local))


def get(
    ctx: typer.Context,
    server: options.ServerName,
    scope: options.ReadScope = None,
    raw: Raw = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Show one server. Starts nothing.

    \b
    Examples:
      mcpctl get github
      mcpctl get github --json | jq .config
    """
    workspace = open_workspace(ctx)
    [view] = _views(workspace, [workspace.entry(server, scope)], raw, show_secrets)
    if as_json:
        output.as_json(view)
    else:
        output.facts(_details(view))
    exit_on(workspace.errors(scope or Scope.local))


def _views(workspace: Workspace, entries: list[Entry], raw: bool, show_secrets: bool) -> list[Table]:
    trust, vault = Trust(workspace.places), Vault(workspace)
    views = []
    for entry in entries:
        config = shown(entry.config, None if raw else workspace.values, show_secrets=show_secrets)
        if entry.transport == "stdio":
            config = {"command": "", "args": [], "env": {}} | config
        views.append(
            {
                "name": entry.name,
                "scope": entry.scope,
                "path": str(entry.path),
                "transport": entry.transport,
                "enabled": entry.enabled,
                "owner": workspace.owner(entry),
                "config": config,
                "shadowed_by": list(entry.other_scopes),
                "problems": workspace.problems(entry),
                "trusted": not trust.pending(entry),
                "login": login_of(workspace, vault, entry.config),
            }
        )
    return views


def _state(view: Table) -> output.Cell:
    if not view["enabled"]:
        return "disabled", "dim"
    if view["problems"]:
        return "problem", "red"
    if not view["trusted"]:
        return "untrusted", "yellow"
    return (
        ("login-expired", "yellow") if view["login"] == "expired" else (view["login"] or "enabled", "green")
    )


def target_of(config: Table) -> str:
    if "command" not in config:
        return str(config.get("url", ""))
    args = config.get("args", [])
    return output.command_line([config["command"], *(args if isinstance(args, list) else [args])])


def _details(view: Table) -> list[tuple[str, output.Cell]]:
    return [
        ("name", (view["name"], "bold")),
        ("state", _state(view)),
        ("scope", view["scope"]),
        ("file", output.short_path(view["path"])),
        ("also in", ", ".join(view["shadowed_by"])),
        ("owner", view["owner"] or "none (written by hand)"),
        ("transport", view["transport"] or ""),
        *config_rows(view["config"]),
        *(("problem", (problem, "red")) for problem in view["problems"]),
    ]


def config_rows(config: Table, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from config_rows(value, f"{prefix}{key}.")
        elif value != [] or key != "args":
            yield prefix + key, _value_text(value)


def _value_text(value: Any) -> str:
    if isinstance(value, list):
        return output.command_line(value) or "[]"
    return str(value).lower() if isinstance(value, bool) else str(value) or "''"
