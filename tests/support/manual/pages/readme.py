def set_up(computer):
    computer.write(
        "~/.claude.json", {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}
    )
    computer.write("~/notes/todo.txt", "Buy milk.\n")
