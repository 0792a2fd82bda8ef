from support.manual.computer import NOTES_TOOLS
from support.provider import Provider


def set_up(computer):
    computer.packages.stand_in("notes-mcp", "1.0.0", NOTES_TOOLS, needs="NOTES_TOKEN")
    (computer.home / ".cursor").rmdir()
    computer.run("mcpctl add time --scope user -- uvx mcp-server-time && mcpctl sync")
    computer.run("mcpctl add notes --scope user --no-sync -- npx -y notes-mcp")
    computer.run("export NOTES_TOKEN=example-token")


def cursor_is_installed(computer):
    (computer.home / ".cursor").mkdir()


def gemini_is_installed(computer):
    computer.write("~/.gemini/settings.json", {"mcp": {"excluded": ["time"]}})


def claude_desktop_is_installed(computer):
    computer.write("~/.config/Claude/claude_desktop_config.json", {})
    computer.run("mcpctl sync")


def time_is_edited_in_codex(computer):
    computer.run("""sed -i 's/"mcp-server-time"/&, "--local-timezone=UTC"/' ~/.codex/config.toml""")


def files_is_declared_and_in_codex_already(computer):
    with (computer.home / ".codex" / "config.toml").open("a") as file:
        file.write('\n[mcp_servers.files]\ncommand = "mcp-server-filesystem"\n')
    computer.run("mcpctl add files --scope user -- npx -y @modelcontextprotocol/server-filesystem ~")


def a_pull_brings_a_server(computer):
    computer.write(".mcp.toml", '[mcp_servers.browser]\ncommand = "npx"\nargs = ["-y", "@playwright/mcp"]\n')


def a_server_wants_a_login(computer):
    provider = computer.enter_context(Provider())
    computer.callback(provider.shutdown)
    computer.show(provider.base, "https://issues.example")
    computer.run(f"mcpctl add issues {provider.url}")


def the_file_gets_a_typo(computer):
    computer.write(".mcp.local.toml", "[mcp_servers.db]\ncommand = db-server\n")
