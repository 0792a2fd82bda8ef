"""`tools` and `call`."""

import sys
from typing import Annotated

import typer

from mcpctl.cli import options, output
from mcpctl.cli.connecting import about, enabled_entry, open_launcher
from mcpctl.cli.invocation import FAILED
from mcpctl.errors import BadUsage
from mcpctl.files.documents import JSON, read_stream
from mcpctl.files.values import Table, table_at
from mcpctl.live.arguments import parse_json


def tools(
    ctx: typer.Context,
    server: options.ServerName,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List a server's tools, as its filter leaves them.

    An argument with ? is optional.

    \b
    Examples:
      mcpctl tools github
      mcpctl tools github --json | jq '.[].inputSchema'
    """
    from mcpctl.live.calling import list_tools
    from mcpctl.live.runtime import run_async

    launcher = open_launcher(ctx, show_secrets=show_secrets)
    entry = enabled_entry(launcher, server)
    with about(server):
        found = run_async(lambda: list_tools(launcher, entry))
    if as_json:
        output.as_json(found)
    elif found:
        output.table(["TOOL", "ARGUMENTS", "DESCRIPTION"], map(_row, found), clip_last=True)
    else:
        output.note(f"'{server}' offers no tools.")


def _row(tool: Table) -> list[output.Cell]:
    required = tool["inputSchema"].get("required") or []
    names = [name + "?" * (name not in required) for name in table_at(tool, ("inputSchema", "properties"))]
    return [
        (tool["name"], "bold"),
        " ".join(names),
        (tool.get("description", "").strip().partition("\n")[0], "dim"),
    ]


def call(
    ctx: typer.Context,
    server: options.ServerName,
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    args: Annotated[str, typer.Option(metavar="JSON", help="Arguments as an object, or - for stdin.")] = "{}",
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Call a tool and print its result.

    Each VALUE gets the type that the tool's schema names. A tool error exits 1.

    \b
    Examples:
      mcpctl call time get_current_time timezone=Europe/Paris
      mcpctl call db query --args '{"sql": "select 1"}' --json
    """
    from mcpctl.live.calling import call_tool
    from mcpctl.live.runtime import run_async

    if args == "-":
        args = read_stream(sys.stdin.buffer, "stdin", JSON).decode("utf-8-sig", "replace")
    given = parse_json(args)
    if not isinstance(given, dict):
        raise BadUsage("--args takes a JSON object", """For example: --args '{"path": "a.txt"}'""")
    if not all(pair.find("=") > 0 for pair in pairs or []):
        raise BadUsage("write each argument as KEY=VALUE")
    words = dict(pair.split("=", 1) for pair in pairs or [])
    launcher = open_launcher(ctx, show_secrets=show_secrets)
    entry = enabled_entry(launcher, server)
    with about(server):
        result = run_async(lambda: call_tool(launcher, entry, tool, words, given, output.warning))

    texts = list(map(_content_text, result.get("content", [])))
    if not texts and "structuredContent" in result:
        texts = [output.json_text(result["structuredContent"])]
    if as_json:
        output.as_json(result)
    elif result.get("isError"):
        output.error("\n".join(texts) or "the tool reported an error")
    else:
        for text in texts:
            output.data(output.safe(text, keep="\n\t") if output.on_terminal() else text)
    if result.get("isError"):
        raise typer.Exit(FAILED)


def _content_text(block: Table) -> str:
    inner = block.get("resource", block)
    if "text" in inner:
        return str(inner["text"])
    if block["type"] == "resource_link":
        return str(block["uri"])
    size = len(inner.get("data", inner.get("blob", "")).rstrip("=")) * 3 // 4
    return f"[{inner.get('mimeType', block['type'])}, {size} bytes; --json prints it]"
