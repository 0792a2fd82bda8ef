from support.manual.computer import NOTES_TOOLS

ORIGIN = "git@example.com:acme/shop.git"


def set_up(computer):
    computer.packages.stand_in("notes-mcp", "1.0.0", NOTES_TOOLS, needs="NOTES_TOKEN")
    computer.show(computer.base / "origin.git", ORIGIN)
    computer.run(f"git init -q --bare {ORIGIN} && git remote add origin {ORIGIN} && git push -qu origin main")
    computer.run("export NOTES_TOKEN=example-secret-value")
    computer.move_in()


def a_teammate_arrives(computer):
    computer.change_person()
    computer.run("mcpctl sync")


def all_is_set_up(computer):
    computer.run("echo example-secret-value | mcpctl secret set notes")
    computer.trust_the_project_in_the_clients()


def two_branches_conflict(computer):
    for name, branch in (("search", "-b search"), ("shell", "main")):
        computer.packages.stand_in(f"{name}-mcp", "1.0.0", {name: "Does its work."})
        computer.run(f"git checkout -q {branch} && mcpctl add {name} --scope project -- npx -y {name}-mcp")
        computer.run(f"mcpctl lock --scope project && git commit -q -a -m 'Add {name}'")
    computer.run("! git merge -q search && git checkout -q --ours .mcp.toml")
    _declare(computer, 'search]\ncommand = "npx"\nargs = ["-y", "search-mcp"]')


def a_server_is_added_by_hand(computer):
    _declare(computer, 'clock]\ncommand = "uvx"\nargs = ["mcp-server-time"]')


def _declare(computer, rest):
    with (computer.project / ".mcp.toml").open("a") as file:
        file.write(f"\n[mcp_servers.{rest}\n")
