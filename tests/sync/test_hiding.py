"""Nothing hand-written is hidden from git, and nothing personal is shown to it."""

import json
import shutil

import pytest
from support.clients import entries
from support.machine import write


def is_ignored(mcpctl, path):
    return mcpctl.execute(["git", "-C", path.parent, "check-ignore", path]).code == 0


def add_by_hand(path, entry):
    data = json.loads(path.read_text())
    data["mcpServers"]["by-hand"] = entry
    write(path, data)


@pytest.fixture
def hidden(repository):
    repository("add", "team", "-s", "project", "--", "x")
    repository("add", "mine", "--", "private")
    repository("sync", "--client", "cursor")
    return repository.project / ".cursor/mcp.json"


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("cursor", ".cursor/mcp.json", '{"mcpServers": {"by-hand": {"command": "x"}}}'),
        ("cursor", ".cursor/mcp.json", "// A note.\n{}"),
        ("gemini", ".gemini/settings.json", '{"sandbox": false}'),
        ("codex", ".codex/config.toml", "# A note.\n"),
        ("opencode", ".opencode/opencode.json", '{"model": "m"}'),
    ],
)
def test_a_hand_written_file_gets_personal_entries_only_once_the_user_ignores_it(
    repository, client, name, text
):
    mcpctl, path = repository, write(repository.project / name, text)
    mcpctl("add", "mine", "--", "private")
    assert mcpctl("sync", "--client", client, "--json").outcomes == {"mine": ("added", None)}
    assert list(entries(client)) == ["mcpctl-local"]
    assert path.read_text() == text and not is_ignored(mcpctl, path)
    exclude = mcpctl.project / ".git/info/exclude"
    write(exclude, exclude.read_text() + name + "\n")
    assert "mine" not in mcpctl("sync", "--client", client).err
    assert "mine" in entries(client, path) and not entries(client)
    mcpctl("sync", "--client", client, "--check")


@pytest.mark.parametrize("text", ['{"mcp": {}}', '{"$schema": "https://example.com/schema.json"}'])
def test_an_empty_frame_is_not_hand_written(repository, text):
    path = write(repository.project / ".opencode/opencode.json", text)
    repository("add", "mine", "--", "private", "https://a/*b*/")
    for _ in range(2):
        repository("sync", "--client", "opencode")
        assert "mine" in entries("opencode", path) and is_ignored(repository, path)


def test_writing_into_a_hidden_file_brings_it_out_without_the_personal_entries(repository, hidden):
    add_by_hand(hidden, {"command": "x"})
    assert "hand-written" in repository("sync").err
    assert list(entries("cursor", hidden)) == ["team", "by-hand"] and not is_ignored(repository, hidden)


def test_a_secret_written_into_a_hidden_file_keeps_it_hidden(repository, hidden):
    add_by_hand(hidden, {"command": "x", "env": {"TOKEN": "literal"}})
    assert "stays hidden" in repository("sync").err
    assert "mine" in entries("cursor", hidden)
    repository("remove", "mine")
    repository("sync")
    assert is_ignored(repository, hidden)


@pytest.mark.usefixtures("no_sync")
def test_an_edited_personal_entry_keeps_it_hidden(repository, hidden):
    write(hidden, hidden.read_text().replace("private", "edited"))
    repository("remove", "mine")
    assert "stays hidden" in repository("sync", code=4).err
    assert is_ignored(repository, hidden)


@pytest.mark.usefixtures("no_sync")
def test_after_a_lost_ledger_it_stays_hidden_until_the_unknown_entries_are_gone(repository, hidden):
    mcpctl = repository
    shutil.rmtree(mcpctl.project / ".mcpctl")
    mcpctl("remove", "mine", "--adopt")
    for _ in range(2):
        assert "To keep mine, declare it" in mcpctl("sync").err and is_ignored(mcpctl, hidden)
    assert mcpctl("import", "--client", "cursor", "--json").outcomes["mine"] == ("skipped", "personal")
    mcpctl("sync", "--prune")
    assert list(entries("cursor", hidden)) == ["team"] and not is_ignored(mcpctl, hidden)
    mcpctl("undo")
    mcpctl("sync")
    assert "mine" in entries("cursor", hidden) and is_ignored(mcpctl, hidden)


def test_what_was_imported_from_a_clients_personal_file_stays_there(repository):
    text = json.dumps({"model": "m", "mcp": {"mine": {"type": "local", "command": ["npx"]}}})
    path = write(repository.project / ".opencode/opencode.json", text)
    for line in ("import --client opencode", "trust --yes", "sync --client opencode"):
        repository(*line.split())
    assert path.read_text() == text and not is_ignored(repository, path)


def test_hiding_in_one_checkout_never_hides_anothers_hand_written_file(repository):
    linked = repository.worktree()
    theirs = write(linked / ".cursor/mcp.json", {"mcpServers": {"by-hand": {"command": "x"}}})
    repository("add", "mine", "--", "private")
    repository("sync", "--client", "cursor")
    assert list(entries("cursor")) == ["mcpctl-local"]
    assert not is_ignored(repository, theirs)


@pytest.mark.parametrize("command", ["remove --force", "move"])
def test_a_worktrees_line_goes_with_it_and_not_with_a_rename(repository, hidden, command):
    mcpctl, linked, moved = repository, repository.worktree(), repository.base / "moved"
    mcpctl("-C", linked, "sync", "--client", "cursor")
    mcpctl.git("worktree", *command.split(), linked, *[moved] * (command == "move"))
    mcpctl("remove", "mine", "--no-sync")
    mcpctl("sync")
    assert is_ignored(mcpctl, hidden) == (command == "move")
    if command == "move":
        mcpctl("-C", moved, "sync")
        mcpctl("sync")
        assert not is_ignored(mcpctl, hidden)


def test_a_file_that_is_hidden_for_another_checkout_draws_a_warning(repository, hidden):
    linked = repository.worktree()
    theirs = write(linked / ".cursor/mcp.json", {"mcpServers": {"by-hand": {"command": "x"}}})
    assert f"mcpctl sync -C {repository.project}" in repository("-C", linked, "sync").err
    repository("sync")
    assert not is_ignored(repository, theirs)


def test_a_subprojects_local_file_stays_hidden_when_its_folder_is_renamed(repository):
    folder = write(repository.project / "web/.mcp.toml", "").parent
    for name in "ab":
        repository("-C", folder, "add", name, "--", "private")
    folder.rename(repository.project / "site")
    write(repository.project / ".mcp.local.toml.example", "")
    assert repository.git("ls-files", "-o", "--exclude-standard").split() == [
        ".mcp.local.toml.example",
        "site/.mcp.toml",
    ]


@pytest.mark.usefixtures("no_sync")
def test_neither_a_backup_nor_the_history_shows_in_a_dotfiles_repository(repository):
    mcpctl, folder = repository, repository.project / "dotfiles"
    write(
        folder / "cursor/mcp.json", {"mcpServers": {"a": {"command": "x", "env": {"TOKEN": "old-literal"}}}}
    )
    (folder / "mcpctl").mkdir()
    (mcpctl.home / ".cursor").symlink_to(folder / "cursor")
    mcpctl.state.symlink_to(folder / "mcpctl")
    for line in ("import --client cursor", "sync"):
        mcpctl(*line.split())
    mcpctl.commit()
    assert mcpctl.execute(["git", "grep", "old-literal"]).code == 1
    assert "would put a secret back" in mcpctl("undo", code=4).err
    assert mcpctl.execute(["git", "grep", "old-literal"]).code == 1
    mcpctl("undo", "--allow-inline-secrets")
    mcpctl.execute(["git", "grep", "old-literal"]).expect(0)
