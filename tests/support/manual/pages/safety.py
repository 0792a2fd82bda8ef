HAND_WRITTEN = """\
# Ask the docs team before you change this.
[mcp_servers.notes]
command = "npx"
args = ["-y", "notes-mcp"]
env_vars = ["NOTES_TOKEN"]
"""


def set_up(computer):
    computer.move_in()
    computer.run("mcpctl add tracker https://mcp.example.com/mcp --scope user && mcpctl history --clear")
    computer.write(".mcp.toml", HAND_WRITTEN)
