from contextlib import closing
from itertools import islice

from mcpctl.cli import options, output
from mcpctl.cli.connecting import about, cost_of, enabled_entry, open_preparer, run_async, waiting
from mcpctl.cli.invocation import exit_on
from mcpctl.cli.options import Context, option
from mcpctl.errors import BadUsage
from mcpctl.formats.values import Table, table_at

_HEADERS = ["TOOL", "TOKENS", "ARGUMENTS", "DESCRIPTION"]


def main(
    ctx: Context,
    server: options.OptionalServer = None,
    search: str | None = option("WORDS", "Rank the tools of all servers, as `serve --search` does."),
    limit: int | None = option("N", "Show only this many. Default: 10 with --search, else all.", min=1),
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List the tools that a server offers.

    Those that its entry withholds are left out. An argument with ? is optional. In a pipe, each row has name,
    arguments, description and an estimate of the tokens that the tool takes. With --search, the name is the
    one that `serve` gives it.

    Examples:
      mcpctl tools github
      mcpctl tools github --json | jq '.[].inputSchema'
      mcpctl tools --search 'create an issue'
    """
    if search is not None:
        _search(ctx, server, search, limit or 10, show_secrets=show_secrets, as_json=as_json)
        return
    if server is None:
        raise BadUsage("give the name of a server, or --search WORDS", "See: mcpctl tools --help")
    from mcpctl.connect.call import list_tools

    preparer = open_preparer(ctx, [server], show_secrets=show_secrets)
    entry = enabled_entry(preparer, server)
    with about(server):
        found = run_async(lambda: list_tools(preparer, entry, output.warning))[:limit]
    if as_json:
        output.as_json(found)
    elif found:
        output.table(_HEADERS, map(_row, found), clip_last=True)
        output.note(cost_of(len(found), sum(tool["tokens"] for tool in found)))
    else:
        output.note(f"'{server}' offers no tools.")


def _search(
    ctx: Context, server: str | None, query: str, limit: int, *, show_secrets: bool, as_json: bool
) -> None:
    from mcpctl.connect.search import served_tools
    from mcpctl.connect.tool_cost import estimated_tokens
    from mcpctl.connect.tool_index import ToolIndex

    preparer = open_preparer(ctx, [server] if server else None, show_secrets=show_secrets)
    entries = [enabled_entry(preparer, server)] if server else preparer.state.entries_to_serve()
    with waiting("listing the tools", preparer, entries):
        tools, errors = run_async(lambda: served_tools(preparer, entries))
    with closing(ToolIndex(tools)) as index:
        found = list(islice(index.search(query, server), limit))
    if as_json:
        output.as_json([each.as_json() for each in found])
    elif found:
        rows = (
            _row(each.tool | {"name": each.name, "tokens": estimated_tokens(each.tool)}) for each in found
        )
        output.table(_HEADERS, rows, clip_last=True)
    else:
        output.note("No tool was found.")
    exit_on(errors)


def _row(tool: Table) -> list[output.Cell]:
    required = tool["inputSchema"].get("required")
    required = required if isinstance(required, list) else []
    names = [name + "?" * (name not in required) for name in table_at(tool, ("inputSchema", "properties"))]
    row: list[output.Cell] = [
        (tool["name"], "bold"),
        " ".join(names),
        (tool.get("description", "").strip().partition("\n")[0], "dim"),
    ]
    row.insert(1 if output.on_terminal() else len(row), str(tool["tokens"]))
    return row
