from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_state
from mcpctl.cli.options import Context
from mcpctl.cli.views import state_of, views_of
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import Table


def main(
    ctx: Context,
    scope: options.ReadScope = None,
    raw: options.Raw = False,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List the servers.

    Nothing is started. In a pipe, each row has name, scope, transport, state and command or URL.

    Examples:
      mcpctl list
      mcpctl list --scope project --raw
      mcpctl list --json | jq -r '.[] | select(.enabled) | .name'
    """
    state = open_state(ctx)
    views = views_of(state, state.entries(scope), raw, show_secrets)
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
        output.table(["NAME", "SCOPE", "TRANSPORT", "STATE", "COMMAND OR URL"], rows, clip_last=True)
        for view in views:
            for problem in view["problems"] if view["enabled"] and view["active"] else []:
                output.warning(f"{view['name']}: {problem}")
    elif output.on_terminal() and not state.errors():
        output.mention_no_servers()
    exit_on(state.errors(scope or Scope.local))


def _target_of(config: Table) -> str:
    if "command" not in config:
        return str(config.get("url", ""))
    args = config.get("args", [])
    return output.command_line([config["command"], *(args if isinstance(args, list) else [args])])
