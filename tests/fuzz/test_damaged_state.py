"""Whatever has become of a file that mcpctl stores, a command works or says why not."""

import json
import shutil

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st
from support.machine import write
from support.mutations import bytes_like, data_like, fewer_examples, json_like, looks_without_harm, toml_of
from support.stored import SAMPLES, restore_machine

FAILED, REFUSED, INVALID = 1, 4, 5
LOCK = (SAMPLES / "mcp.lock").read_text()


def with_one_damaged(mcpctl, data, paths, commands, may_fail_with=(INVALID,)):
    """A damaged path may lead anywhere, so the commands only look."""
    path = data.draw(st.sampled_from(sorted(paths)))
    whole = path.read_bytes()
    try:
        write(path, data.draw(json_like(json.loads(whole))))
        looks_without_harm(mcpctl, *commands(path), may_fail_with=may_fail_with)
    finally:
        write(path, whole)


@pytest.fixture
def history(mcpctl):
    restore_machine(mcpctl, "history")


@pytest.fixture
def state(mcpctl):
    restore_machine(mcpctl, "state")
    login = (SAMPLES / "credentials.json").read_text().replace("ROOT", mcpctl.project.as_posix())
    write(mcpctl.state / "credentials.json", login)
    write(mcpctl.user_file, (SAMPLES / "mcp.toml").read_bytes())
    synced = {"version": 1, "earlier": {"kiro": ["project"]}, "clients": {"cursor": ["user"]}}
    write(mcpctl.state / "synced.json", synced)


@fewer_examples
@given(st.data())
def test_a_record_of_the_history(mcpctl, history, data):
    def commands(path):
        number = path.name.partition(".")[0]
        return f"history {number} --json", f"undo {number} --force --dry-run"

    with_one_damaged(mcpctl, data, mcpctl.state.glob("history/*"), commands)


@fewer_examples
@given(st.data())
def test_a_ledger(mcpctl, state, data):
    def commands(path):
        if "json-" in path.name:
            return "sync --client cursor,kiro --prune --dry-run", "import --client cursor,kiro --dry-run"
        return "list --json", "enable resting --scope project --dry-run", "status --client kiro"

    with_one_damaged(mcpctl, data, mcpctl.project.glob(".mcpctl/*"), commands, (REFUSED, INVALID))


@fewer_examples
@given(st.data())
def test_any_other_state(mcpctl, state, data):
    commands = {
        "trust.json": ["set notes args=x --scope project --dry-run", "status --client cursor"],
        "credentials.json": ["list --json", "secret list", "rename api other --dry-run"],
        "profiles.json": ["use", "list"],
        "renames.json": ["status --client cursor"],
        "synced.json": ["disable notes --scope project --dry-run", "sync --client cursor --dry-run"],
        "withheld.json": ["status --client cursor"],
    }
    with_one_damaged(mcpctl, data, mcpctl.state.glob("*.json"), lambda path: commands[path.name])


@fewer_examples
@given(bytes_like(LOCK) | data_like(tomli.loads(LOCK)).map(toml_of))
def test_a_lock_never_changes_which_package_runs(mcpctl, content):
    write(mcpctl.user_file, '[mcp_servers.notes]\ncommand = "npx"\nargs = ["-y", "notes"]\n')
    write(mcpctl.state / "config.lock", content)
    looks_without_harm(mcpctl, "lock --check", may_fail_with=(FAILED, INVALID))
    commands = "export --client claude-code", "rename notes other --dry-run"
    exported, _ = looks_without_harm(mcpctl, *commands, may_fail_with=(INVALID,))
    if exported.code == 0:
        for entry in exported.json["mcpServers"].values():
            assert entry["args"][-1].partition("@")[0] == "notes"


GIT_FILES = {
    "project/.git": "gitdir: ../main/.git/worktrees/w\n",
    "main/.git/HEAD": "ref: refs/heads/main\n",
    "main/.git/info/exclude": "*.log\n# mcpctl, for 'project'\n/.cursor/mcp.json\n",
    "main/.git/worktrees/w/commondir": "../..\n",
    "main/.git/worktrees/w/gitdir": "../../../../project/.git\n",
}


@fewer_examples
@given(st.sampled_from(list(GIT_FILES)), st.data())
def test_gits_own_files(mcpctl, name, data):
    shutil.rmtree(mcpctl.project / ".git", ignore_errors=True)
    for each, text in GIT_FILES.items():
        write(mcpctl.base / each, data.draw(bytes_like(text)) if each == name else text)
    write(mcpctl.base / "main/.mcp.local.toml", '[mcp_servers.a]\ncommand = "x"\n')
    write(mcpctl.project / ".cursor/mcp.json", {"mcpServers": {"b": {"command": "x"}}})
    looks_without_harm(mcpctl, "status --client cursor", may_fail_with=())
