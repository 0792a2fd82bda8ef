def set_up(computer):
    computer.write(
        "~/.claude.json", {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}
    )
    computer.trust_the_project_in_the_clients()
