from support.registry import npm_package, server_json


def set_up(computer):
    time = {"command": "uvx", "args": ["mcp-server-time"]}
    notes = {"command": "npx", "args": ["-y", "notes-mcp"]}
    archive = {"command": "npx", "args": ["-y", "notes-mcp", "--folder", "archive"]}
    computer.write("~/.claude.json", {"mcpServers": {"time": time, "notes": notes}})
    computer.write("~/.cursor/mcp.json", {"mcpServers": {"time": time, "notes": archive}})
    token = {"name": "MEMO_TOKEN", "isRequired": True, "isSecret": True}
    remote = {"type": "streamable-http", "url": "https://notes.example.com/mcp"}
    package = npm_package("memo-mcp", environmentVariables=[token])
    computer.registry.publish(
        server_json("com.example/memo", "1.0.0", "Keeps memos.", packages=[package], remotes=[remote])
    )
