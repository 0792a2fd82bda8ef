from support.manual.computer import NOTES_TOOLS

ORIGIN = "git@example.com:acme/shop.git"


def set_up(computer):
    computer.packages.stand_in("notes-mcp", "1.0.0", NOTES_TOOLS, needs="NOTES_TOKEN")
    computer.show(computer.base / "origin.git", ORIGIN)
    computer.run(f"git init -q --bare {ORIGIN} && git remote add origin {ORIGIN} && git push -qu origin main")


def a_teammate_arrives(computer):
    computer.change_person()


def a_release_comes_out(computer):
    tools = NOTES_TOOLS | {"read_note": "Reads a note, and marks it as read."}
    computer.packages.stand_in("notes-mcp", "1.1.0", tools, needs="NOTES_TOKEN")


def a_job_starts(computer):
    computer.change_person()
    computer.run(f"rm -r .claude .codex .cursor && git clone -q {ORIGIN} shop && cd shop")
    computer.run("export NOTES_TOKEN=example-secret-value")


def a_server_is_added_by_hand(computer):
    with (computer.project / ".mcp.toml").open("a") as file:
        file.write('\n[mcp_servers.time]\ncommand = "uvx"\nargs = ["mcp-server-time"]\n')


def that_change_is_dropped(computer):
    computer.run("git checkout -q .mcp.toml")


def two_branches_add_a_server(computer):
    for name, branch in (("search", "-b search"), ("shell", "main")):
        computer.packages.stand_in(f"{name}-mcp", "1.0.0", {name: "Does its work."})
        computer.run(f"git checkout -q {branch} && mcpctl add {name} --scope project -- npx -y {name}-mcp")
        computer.run(f"mcpctl lock --scope project && git commit -q -a -m 'Add {name}'")


def the_config_is_resolved(computer):
    computer.run("git checkout -q --ours .mcp.toml")
    with (computer.project / ".mcp.toml").open("a") as file:
        file.write('\n[mcp_servers.search]\ncommand = "npx"\nargs = ["-y", "search-mcp"]\n')


def the_clients_are_started(computer):
    computer.trust_the_project_in_the_clients()
