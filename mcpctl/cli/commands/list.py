from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_scope
from mcpctl.cli.options import Context
from mcpctl.cli.views import state_of, views_of
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table


def main(
    ctx: Context,
    scope: options.ShownScope = None,
    raw: options.Raw = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List the servers.

    Nothing is started. In a pipe, each row has name, scope, transport, state and command or URL. Where
    there are drop-ins or servers of the system, the file follows.

    Examples:
      mcpctl list
      mcpctl list --scope project --raw
      mcpctl list --json | jq -r '.[] | select(.enabled) | .name'
    """
    state, only = open_scope(ctx, scope)
    entries = state.entries(only)
    views = [each for each in views_of(state, entries, raw, show_secrets) if scope in (None, each["scope"])]
    if as_json:
        output.as_json(views)
    elif views:
        rows: list[list[output.Cell]] = [
            [
                (view["name"], "bold"),
                view["scope"],
                view["transport"] or "-",
                state_of(view),
                _target_of(view["config"]),
            ]
            for view in views
        ]
        header = ["NAME", "SCOPE", "TRANSPORT", "STATE", "COMMAND OR URL"]
        if any(each.base.is_provided for each in entries):  # Else the scope says it.
            at = -1 if output.on_terminal() else len(header)
            header.insert(at, "FILE")
            for row, view in zip(rows, views, strict=True):
                row.insert(
                    at, output.short_path(view["paths"][0]) if output.on_terminal() else view["paths"][0]
                )
        output.table(header, rows, clip_last=True)
        for view in views:
            for problem in view["problems"] if view["enabled"] and view["active"] else []:
                output.warning(f"{view['name']}: {problem}")
    elif output.on_terminal() and not state.errors():
        output.mention_no_servers()
    exit_on(state.errors(only or Scope.local))


def _target_of(config: Table) -> str:
    if "command" not in config:
        return str(config.get("url", ""))
    args = config.get("args", [])
    return output.command_line([config["command"], *(args if isinstance(args, list) else [args])])
