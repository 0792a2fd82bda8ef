import json
import os
import sys

from mcpctl.cli import options, output
from mcpctl.cli.connecting import about, enabled_entry, open_preparer, run_async
from mcpctl.cli.invocation import FAILED, Exit
from mcpctl.cli.options import Context, argument, option
from mcpctl.connect.arguments import parse_json
from mcpctl.errors import BadUsage
from mcpctl.formats.documents import read_stream
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import Table, table_at
from mcpctl.problem import Problem


def main(
    ctx: Context,
    server: options.ServerName,
    tool: str = argument("TOOL"),
    pairs: list[str] | None = argument("[KEY=VALUE]...", None),
    args: str | None = option("JSON|-", "Give the arguments as an object."),
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Call a tool and print its result.

    Each VALUE gets the type that the tool's schema names. Exits 1 if the tool reports an error.

    Examples:
      mcpctl call time get_current_time timezone=Europe/Paris
      mcpctl call db query --args '{"sql": "select 1"}' --json
    """
    from mcpctl.connect.call import call_tool

    typed = "{}" if args is None else args
    content = read_stream(sys.stdin.buffer, "stdin", JSON) if args == "-" else os.fsencode(typed)
    given = parse_json(_text(content, "--args"))
    if not isinstance(given, dict):
        raise BadUsage("--args takes a JSON object", """For example: --args '{"path": "a.txt"}'""")
    if not all(pair.find("=") > 0 for pair in pairs or []):
        raise BadUsage("write each argument as KEY=VALUE")
    words = dict(_text(os.fsencode(pair), "an argument").split("=", 1) for pair in pairs or [])
    preparer = open_preparer(ctx, [server], show_secrets=show_secrets)
    entry = enabled_entry(preparer, server)
    with about(server):
        result = run_async(lambda: call_tool(preparer, entry, tool, words, given, output.warning))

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
        raise Exit(FAILED, Problem("tool-error", f"{server}: the tool reported an error"))


def _text(content: bytes, label: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise BadUsage(
            f"{label} is not UTF-8 text, at byte {error.start + 1}", "Convert it to UTF-8."
        ) from None


def _content_text(block: Table) -> str:
    inner = table_at(block, ("resource",)) or block
    if "text" in inner:
        return str(inner["text"])
    if block.get("type") == "resource_link":
        return str(block.get("uri"))
    size = len(str(inner.get("data", inner.get("blob", ""))).rstrip("=")) * 3 // 4
    return f"[{inner.get('mimeType', block.get('type'))}, {size} bytes; --json prints it]"
