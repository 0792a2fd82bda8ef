def set_up(computer):
    computer.write(
        "~/.claude.json", {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}
    )


def the_clients_are_started(computer):
    computer.trust_the_project_in_the_clients()
