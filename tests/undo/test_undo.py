import json
import os
import shutil

import pytest
from support.clients import EVERY_CLIENT, actions, entries, user_file
from support.locks import pin_by_hand
from support.machine import servers_in, write

from mcpctl.secrets.vault import MAX_FORMER_VALUES

COMMENTED = """\ufeff# My servers.\r
\r
# Why a.\r
[mcp_servers.a]   # odd spacing\r
command = 'x'  # the program\r
since = 2024-05-06T07:08:09Z\r
\r
[mcp_servers.b]\r
command = "y\""""


def owners(mcpctl):
    return {each["name"]: (each["owner"], each["trusted"]) for each in mcpctl("list", "--json").json}


@pytest.mark.parametrize(
    "command",
    [
        "add new -- x",
        "add a --adopt -- other word",
        "remove a --force",
        "remove b --all --force",
        "disable a",
        "disable b --scope user",
        "add-toml ../snippet.toml --scope project",
        "import --client cursor",
        f"sync {EVERY_CLIENT} --force",
    ],
)
def test_undo_gives_back_every_byte_and_owner_and_a_redo_the_commands(repository, command):
    mcpctl = repository
    write(mcpctl.user_file, COMMENTED)
    write(mcpctl.local_file, COMMENTED)
    write(mcpctl.base / "snippet.toml", '# New.\n[mcp_servers.c]\ncommand = "z"\n')
    write(user_file("cursor"), '{"mcpServers":{"a":{ /* mine */ "url":"https://h"},"d":{"command":"d"},}}')
    write(mcpctl.project / ".cursor/mcp.json", '{"mcpServers": {"e": {"command": "e"}}}')
    if command.startswith("import"):
        mcpctl.user_file.unlink()
    mcpctl("trust", "a", "b", "--yes")

    def state():
        return mcpctl.files(), owners(mcpctl), mcpctl("status", "--json").json, mcpctl.git("status", "-s")

    before = state()
    mcpctl(*command.split())
    after = state()
    assert after[0] != before[0]
    assert mcpctl("undo", "--dry-run", "--json").json["diffs"] and state() == after
    mcpctl("undo")
    assert state() == before
    mcpctl("undo", 3)
    assert state() == after


def test_repeating_it_walks_back_to_nothing(mcpctl):
    assert "nothing to undo" in mcpctl("undo").err
    for name in "abc":
        mcpctl("add", name, "--", "x")
    for left in (["a", "b"], ["a"], []):
        mcpctl("undo")
        assert list(owners(mcpctl)) == left
    before = mcpctl.snapshot()
    assert mcpctl("undo", "--json").json["changes"] == []
    assert "undone already" in mcpctl("undo", 2).err
    assert "no command 99" in mcpctl("undo", 99, code=3).err
    assert mcpctl.snapshot() == before


def test_a_redo_is_the_latest_command_again(mcpctl):
    mcpctl("add", "a", "--", "x")
    mcpctl("undo")
    mcpctl("add", "b", "--", "x")
    mcpctl("undo", 2)
    for left in (["b"], []):
        mcpctl("undo")
        assert list(owners(mcpctl)) == left
    assert "nothing to undo" in mcpctl("undo").err


def test_whatever_else_changed_since_stays_and_comments_come_back(mcpctl):
    write(mcpctl.user_file, COMMENTED)
    original = servers_in(mcpctl.user_file)
    mcpctl("remove", "a", "--scope", "user", "--force")
    write(mcpctl.user_file, mcpctl.user_file.read_bytes() + b"\r\n# By hand.\r\n[other]\r\n")
    mcpctl("add", "later", "--scope", "user", "--", "x")
    assert mcpctl("undo", 1, "--json").outcomes == {"a": ("added", None)}
    assert servers_in(mcpctl.user_file) == original | {"later": {"command": "x"}}
    text = mcpctl.user_file.read_bytes().decode()
    assert "# Why a.\r\n[mcp_servers.a]   # odd spacing\r\ncommand = 'x'  # the program\r\n" in text
    assert "# By hand.\r\n[other]" in text


@pytest.mark.parametrize("others", [("", ""), ('"z": {},\n', ""), ("", ',\n"z": {}')])
def test_a_json_entry_comes_back_as_it_was_written(mcpctl, others):
    entry = '{\n  // Why.\n  "command": "x", /* and how */ "args": [ "1" ],\n}'
    path = write(
        mcpctl.project / ".cursor/mcp.json", f'{{"mcpServers": {{\n{others[0]}"a": {entry}{others[1]}\n}}}}'
    )
    mcpctl("add", "z", "-s", "project", "--", "z")
    mcpctl("sync", "--prune", "--adopt")
    write(path, "// Later.\n" + path.read_text())
    mcpctl("undo")
    assert entry in path.read_text() and path.read_text().startswith("// Later.")


def test_a_clients_own_changes_stay_in_its_file_and_on_its_list(mcpctl):
    path, project = write(user_file("claude-code"), {"starts": 1}), str(mcpctl.project)
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("disable", "a", "--scope", "local")
    mcpctl("sync")
    data = json.loads(path.read_text())
    data["projects"][project]["disabledMcpServers"].append("theirs")
    write(path, data | {"starts": 2})
    mcpctl("undo")
    assert json.loads(path.read_text()) == {
        "starts": 2,
        "projects": {project: {"disabledMcpServers": ["theirs"]}},
    }


def test_an_entry_that_was_changed_since_is_refused_and_then_no_file_changes(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "codex,cursor")
    write(user_file("cursor"), user_file("cursor").read_text().replace('"x"', '"by hand"'))
    before = mcpctl.snapshot()
    result = mcpctl("undo", "--json", code=4)
    assert actions(result) == {("codex", "a"): "skipped", ("cursor", "a"): "refused"}
    assert "--force" in result.err and mcpctl.snapshot() == before
    mcpctl("undo", "--force")
    assert entries("codex") == entries("cursor") == {}
    mcpctl("undo", 3)
    assert entries("cursor")["a"]["command"] == "by hand"


def test_a_client_that_only_the_command_made_is_not_found_afterwards(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync", EVERY_CLIENT)
    mcpctl("undo")
    assert os.listdir(mcpctl.home) == ["mcpctl"]


def test_the_trust_that_a_command_gave_goes_with_it(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "x", "1")
    mcpctl("add", "a", "--scope", "project", "--", "x", "2")
    second = mcpctl.project_file.read_text()
    mcpctl("undo")
    assert owners(mcpctl) == {"a": ("mcpctl", True)}
    write(mcpctl.project_file, second)
    assert owners(mcpctl) == {"a": ("mcpctl", False)}


@pytest.mark.usefixtures("no_sync")
def test_personal_entries_that_come_back_are_hidden_again(repository):
    mcpctl = repository
    mcpctl("add", "team", "--scope", "project", "--", "x")
    mcpctl("add", "mine", "--", "private")
    mcpctl("sync", "--client", "cursor")
    mcpctl("remove", "mine")
    mcpctl("sync")
    assert ".cursor" in mcpctl.git("status", "-s")
    mcpctl("undo")
    assert "mine" in entries("cursor", mcpctl.project / ".cursor/mcp.json")
    assert ".cursor" not in mcpctl.git("status", "-s")


def test_a_project_that_is_gone_does_not_block_the_way_back(mcpctl):
    other = mcpctl.base / "other"
    other.mkdir()
    mcpctl("add", "a", "--", "x")
    mcpctl("-C", other, "add", "b", "--", "x")
    mcpctl("-C", other, "remove", "b")
    shutil.rmtree(other)
    assert "is gone" in mcpctl("undo", 3).err
    mcpctl("undo")
    assert not other.exists() and not mcpctl.local_file.exists()


def test_undo_after_the_file_was_moved_and_linked_leaves_no_dangling_link(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl.user_file.symlink_to(mcpctl.user_file.rename(mcpctl.home / "dotfiles.toml"))
    mcpctl("undo")
    assert mcpctl("list", "--json").json == []


def test_on_a_branch_without_the_entry_it_takes_neither_its_owner_nor_its_trust(repository):
    mcpctl = repository
    mcpctl.commit()
    mcpctl("add", "a", "--scope", "project", "--", "x")
    mcpctl.commit()
    mcpctl.git("checkout", "-q", "HEAD~")
    assert "no file changes" in mcpctl("undo").err
    mcpctl.git("checkout", "-q", "-")
    assert owners(mcpctl) == {"a": ("mcpctl", True)}


@pytest.mark.parametrize("which", [[], ["2"]])
def test_what_was_undone_on_the_wrong_branch_can_still_be_undone_on_the_right_one(repository, which):
    mcpctl = repository
    for name in ("a", "b"):
        mcpctl("add", name, "--scope", "project", "--", "x")
        mcpctl.commit()
    mcpctl.git("checkout", "-q", "HEAD~")
    mcpctl("undo")
    assert "Undoing 1" in mcpctl("undo", "--dry-run").err
    mcpctl.git("checkout", "-q", "-")
    assert "Undoing 2" in mcpctl("undo", *which).err
    assert owners(mcpctl) == {"a": ("mcpctl", True)}
    assert "undone already" in mcpctl("undo", "2").err


def test_it_says_when_it_makes_a_file_that_another_branch_has(repository):
    mcpctl = repository
    mcpctl.commit()
    for name in ("a", "b"):
        mcpctl("add", name, "--scope", "project", "--", "x")
    mcpctl("remove", "b", "--scope", "project")
    mcpctl.commit()
    assert "made anew" not in mcpctl("undo", "--dry-run").err
    mcpctl.git("checkout", "-q", "HEAD~")
    assert f"{mcpctl.project_file} was gone, and is made anew" in mcpctl("undo").err


def test_a_redo_does_not_bring_back_trust_that_was_revoked(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "x")
    for line in ("trust --revoke", "undo 1", "undo 3"):
        mcpctl(*line.split())
    assert owners(mcpctl) == {"a": ("mcpctl", False)}


def test_it_calls_each_entry_by_the_scope_that_sync_did(mcpctl):
    for scope in ("user", "project", "local"):
        mcpctl("add", scope, "--scope", scope, "--", "x")
    mcpctl("sync", "--client", "cursor,claude-code")
    assert [change["scope"] == change["name"] for change in mcpctl("undo", "--json").json["changes"]] == [
        True
    ] * 6


@pytest.fixture
def other(mcpctl):
    (mcpctl.base / "other/.git").mkdir(parents=True)
    return mcpctl.base / "other"


def test_it_takes_back_this_projects_and_the_users_commands_and_no_other_projects(mcpctl, other):
    mcpctl("sync", "--client", "claude-code")
    mcpctl("add", "here", "--", "x")
    write(other / ".mcp.toml", '[mcp_servers.team]\ncommand = "node"\n')
    for line in ("add mine -s user -- x", "add there -- x", "trust --yes"):
        mcpctl("-C", other, *line.split())
    assert [list(mcpctl("undo", "--json").outcomes) for _ in range(3)] == [["mine"], ["here"], []]
    assert [each["trusted"] for each in mcpctl("-C", other, "list", "--json").json] == [True, True]


def test_a_command_that_changed_the_users_files_and_another_project_needs_its_id(mcpctl, other):
    for line in ("add a -- x", "move a user"):
        mcpctl("-C", other, *line.split())
    before = mcpctl.snapshot()
    assert "mcpctl undo 2" in mcpctl("undo", code=4).err and mcpctl.snapshot() == before


def test_secrets_come_back_from_the_store_and_never_from_the_history(mcpctl):
    def value():
        return mcpctl("secret", "get", "k", code=None).out.strip()

    for each in ("first-value", "second-value"):
        mcpctl("secret", "set", "k", stdin=each)
    mcpctl("secret", "remove", "k")
    assert "was changed since" in mcpctl("undo", 2, code=4).err
    for expected in ("second-value", "first-value", ""):
        mcpctl("undo")
        assert value() == expected
    mcpctl("undo", 6)
    assert value() == "first-value"
    holding = [path.name for path, content in mcpctl.snapshot().items() if b"-value" in (content or b"")]
    assert holding == ["credentials.json"]
    mcpctl("history", "--clear")
    assert value() == "first-value" and "second-value" not in (mcpctl.state / "credentials.json").read_text()


def test_a_secret_whose_former_value_is_gone_is_refused(mcpctl):
    for each in range(MAX_FORMER_VALUES + 2):
        mcpctl("secret", "set", "k", stdin=str(each))
    assert "lost its former value" in mcpctl("undo", 2, "--force", code=4).err


def test_use_and_trust_are_taken_back_with_their_clients(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.team]\ncommand = "node"\n')
    mcpctl("add", "a", "-s", "user", "--profile", "work", "--", "x")
    mcpctl("sync", "--client", "cursor", code=4)
    states = []
    for line in ("use work", "trust --yes", "trust --revoke"):
        states.append((mcpctl.files(), mcpctl("list", "--json").json))
        mcpctl(*line.split())
    for state in reversed(states):
        assert (mcpctl.files(), mcpctl("list", "--json").json) != state
        mcpctl("undo")
        assert (mcpctl.files(), mcpctl("list", "--json").json) == state


def test_an_earlier_edit_goes_from_the_clients_that_were_synced_since(mcpctl):
    for line in ("sync --client codex", "add a -s user -- x", "add b -s user -- x", "sync --client cursor"):
        mcpctl(*line.split())
    mcpctl("undo", 1)
    assert list(entries("codex")) == list(entries("cursor")) == ["b"]


def test_an_edit_whose_entry_a_person_has_changed_in_a_client_is_refused_whole(mcpctl):
    for line in ("sync --client cursor", "add a -s user -- x"):
        mcpctl(*line.split())
    write(user_file("cursor"), user_file("cursor").read_text().replace('"x"', '"by hand"'))
    before = mcpctl.snapshot()
    assert "--force" in mcpctl("undo", code=4).err and mcpctl.snapshot() == before


@pytest.mark.parametrize(
    ("relocation", "later"),
    [
        ("rename a b", "set b disabled_tools=t -s local"),
        ("rename a b", "-C ../other set b disabled_tools=t -s local"),
        ("rename a b", "lock b"),
        ("move a user", "set a disabled_tools=t -s project"),
        ("move a user", "lock a"),
    ],
)
def test_a_rename_or_a_move_is_not_taken_back_without_later_patches_and_locks(
    mcpctl, other, relocation, later
):
    mcpctl("add", "a", "-s", "local" if "move" in relocation else "user", "--", "npx", "pkg")
    mcpctl(*relocation.split())
    if later.startswith("lock"):
        pin_by_hand(mcpctl.user_file, later[-1], kind="npm", package="pkg", version="1.2.3")
    else:
        mcpctl(*later.split())
    before = mcpctl.snapshot()
    assert "would stay behind" in mcpctl("undo", 2, "--force", code=4).err and mcpctl.snapshot() == before


def test_a_move_is_taken_back_where_a_later_patch_still_applies(mcpctl):
    for line in ("add a -s user -- x", "move a project", "set a disabled_tools=t -s local", "undo 2"):
        mcpctl(*line.split())
    assert mcpctl("get", "a", "--json").json["config"]["disabled_tools"] == ["t"]


@pytest.mark.parametrize(("old", "new"), [("local", "project"), ("project", "local")])
def test_git_sees_a_file_as_before_though_a_move_left_its_text_alone(repository, old, new):
    repository("add", "a", "-s", old, "--", "x")
    repository("sync", "--client", "cursor")
    before = repository.git("status", "-s")
    repository("move", "a", new)
    assert (".cursor" in before) != (".cursor" in repository.git("status", "-s"))
    repository("undo")
    assert repository.git("status", "-s") == before


def test_it_puts_no_personal_entry_into_a_file_that_git_tracks_by_now(repository):
    mcpctl, path = repository, repository.project / ".cursor/mcp.json"
    for line in ("add team -s project -- x", "add a -- private", "add b -- private", "sync --client cursor"):
        mcpctl(*line.split())
    for line in ("remove a --no-sync", "sync", "remove b"):
        mcpctl(*line.split())
    mcpctl.commit()
    mcpctl("undo")
    assert "b" in servers_in(mcpctl.local_file) and list(entries("cursor")) == ["mcpctl-local"]
    assert "is personal" in mcpctl("undo", "--force", code=4).err
    assert list(entries("cursor", path)) == ["team"]


ANNOTATED = {
    "goose": "extensions:\n  z:\n    name: z\n    cmd: z\n{}",
    "vibe": '[[mcp_servers]]\nname = "z"\ncommand = "z"\n\n{}',
}
OWN_TEXTS = {
    "goose": "  # Why a.\n  a:\n    name: a\n    type: stdio\n    enabled: true\n    cmd: x  # This.\n",
    "vibe": '# Why a.\n[[mcp_servers]]\nname = "a"\ntransport = "stdio"\ncommand = "x"  # The program.\n',
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("client", ANNOTATED)
def test_comments_come_back_in_yaml_and_in_a_list_of_tables(mcpctl, client, newline):
    path = write(user_file(client), ANNOTATED[client].format(OWN_TEXTS[client]).replace("\n", newline))
    mcpctl("import", "--client", client, "--only", "a")
    for line in (f"sync --client {client}", "remove a --all"):
        mcpctl(*line.split())
    assert "Why a" not in path.read_text()
    write(path, f"# Later.{newline}{newline}".encode() + path.read_bytes())
    mcpctl("undo")
    assert (
        OWN_TEXTS[client].replace("\n", newline).encode() in path.read_bytes() and "Later" in path.read_text()
    )
