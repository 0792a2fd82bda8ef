def set_up(computer):
    (computer.home / ".cursor").rmdir()
    computer.run("mcpctl add time --scope project -- uvx mcp-server-time")
    computer.run("mcpctl add tracker https://mcp.example.com/mcp -s project -H 'X-Key: ${secret:tracker}'")


def the_secret_is_set(computer):
    computer.run("echo example-secret-value | mcpctl secret set tracker && mcpctl move tracker user")
