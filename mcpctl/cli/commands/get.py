from mcpctl.cli import options, output
from mcpctl.cli.invocation import exit_on, open_scope
from mcpctl.cli.options import Context, switch
from mcpctl.cli.views import config_rows, state_of, views_of
from mcpctl.config.entries import Entry
from mcpctl.config.paths import SERVERS
from mcpctl.config.sandbox import marked
from mcpctl.config.scopes import Scope
from mcpctl.errors import BadUsage
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.syntax import Layout
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table, same
from mcpctl.secrets.mask import shown
from mcpctl.state.state import State


def main(
    ctx: Context,
    server: options.ServerName,
    scope: options.ShownScope = None,
    raw: options.Raw = False,
    as_toml: bool = switch("--toml", "Print it as TOML, which `add-toml` takes."),
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Show one server.

    Nothing is started.

    Examples:
      mcpctl get github
      mcpctl get github --json | jq .config
      mcpctl get github --toml | mcpctl add-toml - -C ../other
    """
    if as_toml and as_json:
        raise BadUsage("give --toml or --json, not both")
    state, only = open_scope(ctx, scope, [server])
    entry = state.entry(server, only)
    [view] = views_of(state, [entry], raw, show_secrets)
    if as_toml:
        _print_toml(state, entry, show_secrets)
    elif as_json:
        output.as_json(view)
    else:
        output.facts(_details(view, entry))
    exit_on(state.errors(only or Scope.local))


def _print_toml(state: State, entry: Entry, show_secrets: bool) -> None:
    from mcpctl.edit.snippet import text_with_comments

    declared = marked(entry.config)
    config = shown(declared, None, show_secrets=show_secrets)
    text = text_with_comments([state.declared(entry.name, layer) for layer in entry.layers], config)
    is_masked = not same(config, declared)
    if text is None or is_masked or (has_secret_in_comment(text) and not show_secrets):
        text = TOML.edit("", {}, {SERVERS: {entry.name: config}}, Layout())
    text = text.removesuffix("\n")
    output.data(output.safe(text, keep="\n\t") if output.on_terminal() else text)
    if is_masked:
        output.warning("its secrets are shown as ***. --show-secrets prints them as they are.")


def _details(view: Table, entry: Entry) -> list[tuple[str, output.Cell]]:
    origins = view["origins"] if entry.layers[1:] else {}
    return [
        ("name", (view["name"], "bold")),
        ("state", state_of(view)),
        ("scope", view["scope"]),
        ("file", output.short_path(view["path"])),
        ("also in", ", ".join(view["shadowed_by"])),
        ("owner", view["owner"] or ("" if entry.layers[-1].is_provided else "none (written by hand)")),
        ("transport", view["transport"] or ""),
        *(
            (key, f"{text}  (from {output.short_path(origins[key])})" if key in origins else text)
            for key, text in config_rows(view["config"])
        ),
        *(("problem", (problem, "red")) for problem in filter(None, [view["forbidden"], *view["problems"]])),
    ]
