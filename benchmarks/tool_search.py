"""`serve --search` on labelled searches: tool_search.py FOLDER, which has tools.json and queries.json."""

import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from bare import SERVER, Session, declare
from harness import MCPCTL, print_table, throwaway_home, write

FOLDER, ROUNDS = Path(sys.argv[1]).resolve(), 40
FROM_A_FILE = SERVER.replace("\nresults = ", "\ntools = json.load(open(sys.argv[1]))\nresults = ")


def declare_all(home):
    tools, text, script = defaultdict(list), "[mcpctl]\nlazy = true\n", write(home / "server.py", FROM_A_FILE)
    for tool in json.loads((FOLDER / "tools.json").read_text()):
        tools[re.sub(r"[^\w-]", "-", tool.pop("server"))].append(tool)
    for name, own in tools.items():
        args = [str(script), str(write(home / f"{name}.json", json.dumps(own)))]
        text += f"[mcp_servers.{name}]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps(args)}\n"
    write(home / ".config/mcpctl/config.toml", text)
    subprocess.run([MCPCTL, "check"], check=True, capture_output=True)
    return [tool for own in tools.values() for tool in own]


def recall(session, query):
    """A label names no server. A served name may be shortened, so a hit is known by its definition."""
    found = session.call("search_tools", query=query["text"], limit=5)["structuredContent"]["tools"]
    names = {own_name(each) for each in found}
    right = {each["name"] for each in query["right"]}
    return len(right & names) / len(right)


def own_name(hit):
    alike = [each["name"] for each in tools if each.get("description", "") == hit["description"]]
    spelled = [name for name in alike if hit["name"].endswith("__" + re.sub(r"[^\w-]", "_", name))]
    return (spelled or alike)[0]


def size(session):
    return len(
        json.dumps(session.ask("tools/list")["tools"], ensure_ascii=False, separators=(",", ":")).encode()
    )


with throwaway_home() as home:
    tools, queries = declare_all(home), json.loads((FOLDER / "queries.json").read_text())
    with Session(MCPCTL, "serve") as merged, Session(MCPCTL, "serve", "--search") as searching:
        sizes = {"`serve`": size(merged), "`serve --search`": size(searching)}
        print_table(
            ["listing", "bytes", "tokens"], [[key, f"{n:,}", f"{n // 4:,}"] for key, n in sizes.items()]
        )
        by_kind = {kind: [each for each in queries if each["kind"] == kind] for kind in ("agent", "task")}
        print_table(
            ["queries", "count", "recall@5"],
            [
                [kind, len(own), f"{statistics.mean(recall(searching, each) for each in own):.2f}"]
                for kind, own in by_kind.items()
            ],
        )
        declare(MCPCTL, home, "bare", "--launcher")
        with Session(MCPCTL, "run", "bare") as plain:
            pairs = [
                (plain.milliseconds("echo"), searching.milliseconds("search_tools", query=each["text"]))
                for each in by_kind["agent"] * ROUNDS
            ]
    call, search = map(statistics.median, zip(*pairs, strict=True))
    print_table(
        ["a relayed call, ms", "a search, ms", "ratio"],
        [[f"{call:.2f}", f"{search:.2f}", f"{search / call:.1f}"]],
    )
