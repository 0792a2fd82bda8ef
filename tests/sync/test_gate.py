"""`sync --scope project --check --strict` gives one verdict on every machine, and mends without --check."""

import json
import os
import shutil

import pytest
from support.clients import entries
from support.locks import pin_by_hand
from support.machine import write
from support.team import GATE, MEND, cloning, found

CURSORS = ".cursor/mcp.json"


@pytest.fixture
def author(repository):
    return found(repository, ["claude-code", "cursor"], "one", "two")


def verdicts(author, *flags):
    """Of the hook before the commit, of the author after it, and of a shallow clone."""

    def verdict(person):
        result = person.enter()(*GATE, *flags, "--json", code=None)
        rows = result.json["changes"]
        return result.code, [(row["name"], row["action"], row.get("client")) for row in rows]

    author.git("add", "-u")
    found = [verdict(author)]
    author.git("commit", "-q", "--allow-empty", "-m", "Change")
    found += [verdict(author), verdict(job := cloning(author, "job", "--depth=1"))]
    author.enter()
    shutil.rmtree(job.base)
    assert found == [found[0]] * 3
    return found[0][0]


def append(path, text):
    write(path, path.read_text() + text)


def by_hand(author, name, **keys):
    data = json.loads((author.project / CURSORS).read_text())
    data["mcpServers"].setdefault(name, {}).update(keys)
    write(author.project / CURSORS, data)


def tracked(author, name, content):
    write(author.project / name, content)
    author.git("add", name)


MENDED = {
    "added": lambda author: append(author.project_file, '[mcp_servers.new]\ncommand = "server"\n'),
    "changed": lambda author: author("set", "one", "args+=v2", "--no-sync"),
    "retired": lambda author: author("remove", "one", "-s", "project", "--no-sync"),
    "disabled": lambda author: author("disable", "one", "-s", "project", "--no-sync"),
    "for one client": lambda author: author("set", "one", "clients=cursor", "--no-sync"),
    "a profile": lambda author: author("set", "one", "profiles=work", "--no-sync"),
    "a deleted file": lambda author: (author.project / CURSORS).unlink(),
    "edited": lambda author: by_hand(author, "one", args=["mine"]),
    "another client": lambda author: tracked(
        author, ".kiro/settings/mcp.json", {"mcpServers": {"one": {"command": "old"}}}
    ),
}


@pytest.mark.parametrize("fault", MENDED)
def test_a_stale_commit_fails_alike_everywhere_and_any_clone_mends_it(author, fault):
    MENDED[fault](author)
    assert verdicts(author) == 1
    stranger = cloning(author, "stranger")
    assert stranger(*GATE, code=1).err.endswith(f"To mend that: mcpctl {' '.join(MEND)}\n")
    stranger(*MEND)
    stranger.git("add", "-A")
    assert verdicts(stranger) == 0


LEFT = {
    "undeclared": (lambda author: by_hand(author, "mine", command="x"), "--prune"),
    "a variable": (lambda author: by_hand(author, "one", env={"DEBUG": "1"}), "--force"),
}


@pytest.mark.parametrize("fault", LEFT)
def test_what_somebody_wrote_by_hand_fails_and_goes_only_on_request(author, fault):
    make, flag = LEFT[fault]
    make(author)
    for _ in ("uncommitted", "committed"):
        before = author.files()
        assert author(*MEND, code=4).err.endswith(f"mcpctl {' '.join(MEND)} {flag}\n")
        assert author.files() == before and verdicts(author) == 1
    author(*MEND, flag)
    assert verdicts(author) == 0


@pytest.mark.parametrize("fault", LEFT)
def test_or_is_declared_by_the_command_that_is_named(author, fault):
    LEFT[fault][0](author)
    author.commit()
    teammate = cloning(author, "teammate")
    hint = next(line for line in teammate(*MEND, code=4).err.splitlines() if "To declare" in line)
    teammate(*hint.split(": mcpctl ")[1].split())
    teammate(*MEND)
    assert verdicts(teammate) == 0
    assert ("DEBUG" if fault == "a variable" else "mine") in (teammate.project / ".mcp.json").read_text()


def test_an_uncommitted_edit_is_not_mended_away(author):
    by_hand(author, "one", args=["mine"])
    author(*MEND, code=4)
    assert entries("cursor", author.project / CURSORS)["one"]["args"] == ["mine"]


HARMLESS = {
    "a key of the client": lambda author: by_hand(author, "one", autoApprove=["read"]),
    "an editor's settings": lambda author: tracked(author, ".zed/settings.json", {"tab_size": 2}),
    "an extension's settings": lambda author: by_hand(author, "extension", settings={"a": 1}),
    "a switch": lambda author: append(author.project_file, "[mcp_servers.yours]\nenabled = false\n"),
    "a variable that is not set": lambda author: author("set", "one", "env.A=${NOT_SET}"),
    "an env file that is not there": lambda author: author("set", "one", "env_file=.env"),
    "a broken user file": lambda author: write(author.user_file, "[broken"),
    "a broken local file": lambda author: write(author.local_file, "[broken"),
    "other clients": lambda author: write(author.local_file, 'mcpctl.clients = ["codex"]'),
    "a patch": lambda author: write(author.local_file, "[mcp_servers]\none.env.A = '1'\ngone.args = []"),
    "an untracked file": lambda author: write(author.project / ".vscode/mcp.json", "{broken"),
    "an untracked lock": lambda author: write(author.project / ".mcp.lock", "[broken"),
    "damaged state": lambda author: [
        write(path, "{")
        for folder in (author.state, author.project / ".mcpctl")
        for path in folder.glob("*.json")
    ],
}


@pytest.mark.parametrize("change", HARMLESS)
def test_it_passes_whatever_one_machine_has(author, change):
    HARMLESS[change](author)
    assert verdicts(author) == 0


def test_a_profile_of_one_person_changes_nothing(author):
    author("set", "one", "profiles=work", "--no-sync")
    os.environ["MCPCTL_PROFILE"] = "work"
    assert author(*GATE, "--json", code=1).outcomes["one"] == ("removed", None)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("[broken", 5),
        ("[mcp_servers.new]\ncommand = 1\n", 5),
        ("[mcp_servers.new]\ncommand = 1\nprofiles = ['work']\n", 5),
        ("[mcp_servers.mine]\nenv.A = '1'\n", 5),
        ("[mcp_server.new]\ncommand = 'server'\n", 1),
        ("[mcp_servers.new]\ncommand = 'server'\nenv.API_KEY = 'YOUR_API_KEY'\n", 1),
    ],
)
def test_it_validates_the_teams_file_alone(author, text, code):
    write(author.user_file, "[mcp_servers.mine]\ncommand = 'server'\n")
    append(author.project_file, text)
    author(*MEND, code=code)
    assert verdicts(author) == code
    author("validate", "--scope", "project", "--strict", code=5)
    author("validate", "--scope", "user", "--strict")


def test_validate_looks_at_one_scope(author):
    write(author.user_file, "[broken")
    write(author.local_file, "[mcp_servers.one]\nargs = 1\n")
    assert "2 servers, 0 errors" in author("validate", "--scope", "project", "--strict").err
    for scope in ("user", "local"):
        findings = author("validate", "--scope", scope, "--json", code=5).json["findings"]
        assert {each["scope"] for each in findings} == {scope}


def test_locked_checks_the_committed_lock_and_holds_back_what_it_lacks(author):
    author("remove", "two", "-s", "project")
    lock = pin_by_hand(author.project_file, "one", tools={"read": {"description": "Reads."}})
    lock.write_text(lock.read_text().replace('"description" =', "description ="))
    assert "git add" in author(*GATE, "--locked", code=1).err and verdicts(author, "--locked") == 1
    author.commit()
    assert verdicts(author, "--locked") == 0
    append(author.project_file, '[mcp_servers.new]\ncommand = "server"\n')
    assert "'new' is not locked" in author(*MEND, "--locked", code=1).err
    assert list(entries("cursor", author.project / CURSORS)) == ["one"]


def test_a_lock_that_only_this_machine_remembers_does_not_count(author):
    author("remove", "two", "-s", "project")
    pin_by_hand(author.project_file, "one", tools={"read": {}})
    author("sync")
    author.commit()
    author.git("rm", "-q", ".mcp.lock")
    assert (verdicts(author), verdicts(author, "--locked")) == (0, 1)


def test_a_file_that_was_never_added_fails_for_its_author_too(author):
    write(author.project_file, author.project_file.read_text().replace("'cursor'", "'cursor', 'gemini'"))
    author("add", "mine", "--", "private")
    author("sync")
    before = author.files()
    assert "git add -f -N" in author(*MEND).err and author.files() == before
    assert verdicts(author) == 1
    tracked(author, ".gitignore", ".gemini/\n")
    assert verdicts(author) == 0


def test_a_tracked_file_is_kept_up_whatever_the_settings_say(author):
    write(author.project_file, author.project_file.read_text().replace(", 'cursor'", ""))
    write(author.local_file, 'mcpctl.clients = ["codex"]')
    author("set", "one", "args+=v2")
    assert verdicts(author) == 0
    author("remove", "two", "-s", "project", "--no-sync")
    author("sync")
    assert verdicts(author) == 0


def test_a_check_of_nothing_does_not_pass(repository):
    mcpctl = repository
    for command in (GATE, ["sync", "--check"], ["lock", "--check"], ["validate", "--scope", "project"]):
        assert "nothing to check" in mcpctl(*command, code=1).err
    mcpctl("add", "one", "-s", "project", "--", "server")
    mcpctl.commit()
    for command in (GATE, ["sync", "--check"]):
        assert "nothing to check" in mcpctl(*command, code=1).err


def test_a_check_with_a_mistyped_config_does_not_pass(author):
    for command, code in ((GATE, 1), (["sync", "--check"], 1), (["lock", "--check"], 1), (["validate"], 5)):
        assert "typo.toml does not exist" in author(*command, "--config", "typo.toml", code=code).err


def test_without_git_the_ledger_decides(mcpctl):
    mcpctl("add", "team", "-s", "project", "--", "server")
    mcpctl("add", "mine", "--", "server")
    mcpctl("sync", "--client", "cursor")
    mcpctl(*GATE)
    mcpctl("set", "team", "args=v2", "--no-sync")
    mcpctl(*GATE, code=1)
    mcpctl(*MEND)
    mcpctl(*GATE)
