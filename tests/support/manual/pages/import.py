def set_up(computer):
    time = {"command": "uvx", "args": ["mcp-server-time"]}
    notes = {"command": "npx", "args": ["-y", "notes-mcp"]}
    archive = {"command": "npx", "args": ["-y", "notes-mcp", "--folder", "archive"]}
    computer.write("~/.claude.json", {"mcpServers": {"time": time, "notes": notes}})
    computer.write("~/.cursor/mcp.json", {"mcpServers": {"time": time, "notes": archive}})
