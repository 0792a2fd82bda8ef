import json
import shlex

from support.manual.computer import NOTES_TOOLS


def set_up(computer):
    computer.move_in()
    computer.write("~/notes/todo.txt", "Buy milk.\n")


def a_server_crashes_in_a_client(computer):
    computer.packages.stand_in("notes-mcp", "1.0.0", NOTES_TOOLS, needs="NOTES_TOKEN")
    computer.run("mcpctl add notes --scope user --launcher --required -- npx -y notes-mcp")
    greeting = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "initialize",
        "params": {"clientInfo": {"name": "claude-code"}},
    }
    computer.run(f"! echo {shlex.quote(json.dumps(greeting))} | mcpctl run notes")


def that_server_is_removed(computer):
    computer.run("mcpctl remove notes --scope user")
