def set_up(computer):
    (computer.home / ".cursor").rmdir()


def all_is_set_up(computer):
    computer.run("echo example-secret-value | mcpctl secret set tracker")
    computer.trust_the_project_in_the_clients()
