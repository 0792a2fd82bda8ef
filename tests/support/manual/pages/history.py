def set_up(computer):
    (computer.home / ".cursor").rmdir()
    computer.run("mcpctl add time --scope user -- uvx mcp-server-time")
    computer.run("mcpctl add tracker https://mcp.example.com/mcp --scope user")
    computer.run("mcpctl sync && mcpctl history --clear")
