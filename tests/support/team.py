"""People with their own homes and clones of one repository."""

import shutil

from support.machine import Machine, write

GATE = ("sync", "--scope", "project", "--check", "--strict")
MEND = ("sync", "--scope", "project", "--strict")


def found(author, clients, *servers):
    """Commits servers that the clients get in their own form, each with its name as its argument."""
    author.git("symbolic-ref", "HEAD", "refs/heads/main")
    write(author.project_file, f"[mcpctl]\nclients = {list(clients)}\n")
    for name in servers:
        author("add", name, "--scope", "project", "--", "server", name)
    author("sync", "--scope", "project")
    author.commit()
    return author


def cloning(origin, name, *flags):
    """Returns the new person, who is then the current one."""
    person = Machine(origin.base / name)
    shutil.rmtree(person.project)
    origin.git("clone", "-q", *flags, origin.project.as_uri(), person.project)
    return person.enter()
