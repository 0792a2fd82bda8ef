def set_up(computer):
    computer.trust_the_project_in_the_clients()
    computer.run("git branch last-year")
    computer.run("mcpctl add notes --scope project -- npx -y notes-mcp && mcpctl sync")
    computer.run("git add .mcp.toml .cursor/mcp.json && git commit -q -m 'Declare notes'")


def the_add_is_undone(computer):
    computer.run("mcpctl undo")
