def set_up(computer):
    computer.move_in()
    computer.run("mcpctl add notes --scope project -- npx -y notes-mcp")


def the_teams_files_are_committed(computer):
    computer.run("git add . && git commit -q -m 'Declare notes'")


def nothing_is_tracked(computer):
    computer.run("mcpctl undo && git rm -q -r --cached .")
