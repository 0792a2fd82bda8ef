from support.machine import write


def set_up(computer):
    (computer.home / ".config/mcpctl/conf.d").mkdir(parents=True)


def a_server_is_added_in_cursor(computer):
    entry = {"command": "npx", "args": ["-y", "notes-mcp@1.0.0"]}
    write(computer.home / ".cursor/mcp.json", {"mcpServers": {"notes": entry}})
