from mcpctl.cli import options, output
from mcpctl.cli.connecting import about, cost_of, enabled_entry, open_preparer, run_async
from mcpctl.cli.options import Context
from mcpctl.formats.values import Table, table_at


def main(
    ctx: Context,
    server: options.ServerName,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List the tools that a server offers.

    Those that its entry withholds are left out. An argument with ? is optional. In a pipe, each row has name,
    arguments, description and an estimate of the tokens that the tool takes.

    Examples:
      mcpctl tools github
      mcpctl tools github --json | jq '.[].inputSchema'
    """
    from mcpctl.connect.call import list_tools

    preparer = open_preparer(ctx, [server], show_secrets=show_secrets)
    entry = enabled_entry(preparer, server)
    with about(server):
        found = run_async(lambda: list_tools(preparer, entry, output.warning))
    if as_json:
        output.as_json(found)
    elif found:
        output.table(["TOOL", "TOKENS", "ARGUMENTS", "DESCRIPTION"], map(_row, found), clip_last=True)
        output.note(cost_of(len(found), sum(tool["tokens"] for tool in found)))
    else:
        output.note(f"'{server}' offers no tools.")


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
