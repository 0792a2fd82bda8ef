from support.manual.computer import NOTES_TOOLS


def set_up(computer):
    computer.packages.stand_in("notes-mcp", "1.0.0", NOTES_TOOLS, needs="NOTES_TOKEN")
    (computer.home / ".cursor").rmdir()
    computer.run("mcpctl add time --scope user -- uvx mcp-server-time && mcpctl sync")
    computer.run("mcpctl add notes --scope user --no-sync -- npx -y notes-mcp")
    computer.run("export NOTES_TOKEN=example-token")


def claude_desktop_is_installed(computer):
    computer.write("~/.config/Claude/claude_desktop_config.json", {})
    computer.run("mcpctl sync")


def time_is_edited_in_codex(computer):
    computer.run("""sed -i 's/"mcp-server-time"/&, "--local-timezone=UTC"/' ~/.codex/config.toml""")
