"""Nothing personal reaches git, and the team's files are the same for everyone."""

import shutil

import pytest
from support.clients import EVERY_CLIENT, entries, user_file
from support.machine import Machine, write

from mcpctl.clients.registry import all_clients


def test_local_values_never_reach_git(repository):
    mcpctl, path = repository, repository.project / ".cursor/mcp.json"
    mcpctl("add", "team", "--scope", "project", "--", "x")
    mcpctl("add", "mine", "--", "x")
    assert "out of git" in mcpctl("sync", EVERY_CLIENT).err
    mcpctl.git("add", "-A")
    assert mcpctl.execute(["git", "grep", "--cached", "mine"]).code == 1
    assert list(entries("cursor", path)) == ["team", "mine"]

    mcpctl.git("add", "-f", "-N", path)
    mcpctl("sync", "--client", "cursor")
    assert list(entries("cursor", path)) == ["team"] and list(entries("cursor")) == ["mcpctl-local"]
    assert "/.cursor/mcp.json\n" not in (mcpctl.project / ".git/info/exclude").read_text()


@pytest.mark.slow
def test_two_clones_produce_the_same_tracked_files(repository, web):
    first, server = repository, web("oauth")
    first("add", "api", "--scope", "project", *server.flags)
    first(
        "add",
        "tool",
        "--scope",
        "project",
        "-e",
        "T=${secret:t}",
        "--cwd",
        "sub",
        "--",
        "npx",
        "${workspaceFolder}",
    )
    first("add", "plain", "--scope", "project", "-e", "A=${A}", "--", "npx")
    first("sync", EVERY_CLIENT)
    first.git("add", "-A")
    first.git("commit", "-qm", "Declare servers")
    tracked = first.git("ls-files").split()
    project_files = [client.project_files[0] for client in all_clients() if client.project_files]
    project_files.remove(".github/mcp.json")  # Beside .mcp.json, Copilot would not read it.
    assert tracked == sorted([".mcp.toml", *project_files]) and len(tracked) >= 10
    first.spawn("login", "api")
    first("disable", "plain", code=4)
    first("add", "mine", "--", "x")
    first("sync", EVERY_CLIENT, code=4)
    first("sync", EVERY_CLIENT, "--check")
    assert first.git("status", "--porcelain") == ""

    second = Machine(first.base / "second")
    shutil.rmtree(second.project)
    first.git("clone", "-q", first.project, second.project)
    second.enter()("sync", "--check")
    write(second.user_file, '[mcpctl]\ndisabled_tools = ["*"]\n[mcp_servers.api]\ncommand = "other"\n')
    write(second.local_file, '[mcp_servers.plain]\nenv.A = "personal"\n')
    second("trust", "--yes")
    for name in set(tracked) - {".mcp.toml"}:
        (second.project / name).unlink()
    second("sync", EVERY_CLIENT, code=4)
    second("sync", EVERY_CLIENT, "--check")
    assert second.git("status", "--porcelain") == ""


def test_a_folder_that_becomes_a_repository_later(repository):
    mcpctl = repository
    shutil.rmtree(mcpctl.project / ".git")
    for name in ("one", "two"):
        mcpctl("add", name, "--", "x")
        mcpctl("sync", "--client", "cursor")
    mcpctl.git("init", "-q")
    assert mcpctl.git("status", "--porcelain") == "?? .gitignore\n"
    mcpctl("add", "team", "--scope", "project", "--", "x")
    for name in ("one", "two"):
        mcpctl("remove", name)
    assert "?? .cursor/" in mcpctl.git("status", "--porcelain")
    mcpctl("add", "three", "--", "x")
    mcpctl.git("add", "-f", mcpctl.local_file)
    assert "git tracks this personal file" in mcpctl("validate").err


def test_no_secret_is_copied_into_a_dotfiles_repository(repository):
    mcpctl = repository
    for link in (user_file("cursor"), mcpctl.user_file):
        link.parent.mkdir(parents=True)
        link.symlink_to(write(mcpctl.project / link.name, ""))
    mcpctl.git("add", "-A")
    mcpctl("add", "a", "--scope", "user", "-e", "TOKEN=literal", "--", "x")
    assert "literal" not in mcpctl.user_file.read_text()
    mcpctl("sync")
    assert entries("cursor")["a"]["args"][0] == "run" and "TOKEN" not in user_file("cursor").read_text()


def staged_with(mcpctl, word):
    mcpctl.git("add", "-A")
    return mcpctl.execute(["git", "grep", "-l", "--cached", word]).out


def test_a_gitignore_that_wants_the_file_counts_as_tracking_it(repository):
    write(repository.project / ".gitignore", ".vscode/*\n!.vscode/mcp.json\n")
    repository("add", "mine", "--", "private")
    repository("sync", "--client", "vscode")
    assert list(entries("vscode")) == ["mcpctl-local"]
    assert not staged_with(repository, "private")


def test_neither_another_work_tree_nor_another_owner_uncovers_a_file(repository):
    mcpctl, linked = repository, repository.base / "linked"
    mcpctl.git("commit", "-q", "--allow-empty", "-m", "Start")
    mcpctl.git("worktree", "add", "-q", linked)
    mcpctl("add", "mine", "--", "private")
    mcpctl("sync", "--client", "cursor", "--owner", "me")
    mcpctl("remove", "mine")
    for folder in (linked, mcpctl.project):
        mcpctl("-C", folder, "add", "team", "--scope", "project", "--", "x")
        mcpctl("-C", folder, "sync", "--client", "cursor")
        assert not staged_with(mcpctl, "private")


def test_a_personal_entry_is_not_imported_for_the_team_and_can_become_the_teams(repository):
    mcpctl, path = repository, repository.project / ".cursor/mcp.json"
    mcpctl("add", "a", "--", "private")
    mcpctl("sync", "--client", "cursor")
    synced = path.read_text()
    write(path, synced.replace("private", "private2"))
    assert mcpctl("import", "--client", "cursor", "--json").outcomes == {"a": ("skipped", "personal")}
    assert not staged_with(mcpctl, "private")
    write(path, synced)
    mcpctl("remove", "a")
    mcpctl("add", "a", "--scope", "project", "--", "private")
    mcpctl("sync")
    assert staged_with(mcpctl, "private").split() == [".cursor/mcp.json", ".mcp.toml"]
