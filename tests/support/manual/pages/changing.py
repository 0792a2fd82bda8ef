def set_up(computer):
    computer.run("mcpctl add notes --scope project -- npx -y notes-mcp")
    computer.run("mcpctl add files -- npx -y @modelcontextprotocol/server-filesystem .")
