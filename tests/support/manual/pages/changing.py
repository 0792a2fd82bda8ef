def set_up(computer):
    computer.trust_the_project_in_the_clients()
    computer.run("mcpctl add notes --scope project -- npx -y notes-mcp && mcpctl sync")


def the_teams_files_are_committed(computer):
    computer.run("git add . && git commit -q -m 'Declare notes'")


def nothing_is_tracked(computer):
    computer.run("git rm -q -r --cached .")
    computer.run("mcpctl add files -- npx -y @modelcontextprotocol/server-filesystem .")
