"""People with their own homes and clones of one repository."""

import shutil

import tomli
import tomlkit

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


def merging(person, branch, command="merge"):
    """Returns the files in conflict."""
    person.execute(
        ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *command.split(), branch]
    )
    return person.git("diff", "--name-only", "--diff-filter=U").split()


def resolve_the_config(person, side="ours"):
    """As a person would: the servers of both sides, and one side's version of what both have changed."""
    revisions = [":1", ":2", ":3"]
    if not person.git("ls-files", "--unmerged", ".mcp.toml"):  # git has put one table into it twice.
        revisions = [person.git("merge-base", "HEAD", "MERGE_HEAD").strip(), "HEAD", "MERGE_HEAD"]
    base, ours, theirs = (
        tomli.loads(person.execute(["git", "show", f"{each}:.mcp.toml"]).out) for each in revisions
    )
    was, our, their = (each.get("mcp_servers", {}) for each in (base, ours, theirs))
    servers = {}
    for name in our | their:
        changed = [each.get(name) for each in (our, their) if each.get(name) != was.get(name)] or [was[name]]
        servers[name] = changed[0 if side == "ours" else -1]
    servers = {name: each for name, each in servers.items() if each}
    write(person.project_file, tomlkit.dumps(ours | {"mcp_servers": servers}))


def cloning(origin, name, *flags):
    """Returns the new person, who is then the current one."""
    person = Machine(origin.base / name)
    shutil.rmtree(person.project)
    origin.git("clone", "-q", *flags, origin.project.as_uri(), person.project)
    return person.enter()
