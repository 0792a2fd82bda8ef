"""Random months of use: commands and undo, between hand edits, checkouts, pulls, cleans and lost ledgers.

There are two checkouts of one repository, and a teammate with a clone.
"""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support.machine import Machine, write

PROJECT_FILES = [".cursor/mcp.json", ".mcp.json"]
HAND_WRITTEN = re.compile(r"hand\d+\b")
PRIVATE = re.compile(r"private\d+\b")

places = st.sampled_from(["main", "main", "linked"])
names = st.sampled_from(["a", "b"])
scopes = st.sampled_from(["user", "project", "local", "local"])
forced = st.sampled_from([[], ["--force"]])


class LifeWithGit(RuleBasedStateMachine):
    base = None

    def __init__(self):
        super().__init__()
        folder = Path(tempfile.mkdtemp(dir=self.base))
        self.mcpctl, self.teammate = Machine(folder / "me").enter(), Machine(folder / "teammate")
        for client in (".cursor", ".claude", ".codex"):
            (self.mcpctl.home / client).mkdir()
        self.mcpctl.git("init", "-q", "-b", "main")
        self.folders = {"main": self.mcpctl.project, "linked": self.mcpctl.worktree()}
        shutil.rmtree(self.teammate.project)
        self.mcpctl.git("clone", "-q", ".", self.teammate.project)
        self.count, self.hand_written = 0, set()
        self.mark()

    def number(self):
        self.count += 1
        return self.count

    def git(self, place, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return self.mcpctl.execute(["git", *identity, "-C", self.folders[place], *args])

    def history(self):
        return self.mcpctl("history", "--json").json

    def latest(self):
        return max((int(path.stem) for path in self.mcpctl.state.glob("history/*.json")), default=0)

    def in_files(self):
        return set(HAND_WRITTEN.findall(b" ".join(self.mcpctl.files().values()).decode()))

    def mark(self):
        """Somebody other than mcpctl has changed files, so undo can lead back to here and no further."""
        self.marked = self.latest(), self.mcpctl.files()

    def run(self, place, *args):
        """Whatever a command takes away of what is hand-written, its undo must bring back."""
        before, latest = self.in_files(), self.latest()
        result = self.mcpctl("-C", self.folders[place], *args, code=None)
        assert result.code in (0, 3, 4, 5), result.text
        if before - self.in_files():
            after = self.mcpctl.files()
            self.mcpctl("undo", latest + 1)
            assert self.in_files() >= before
            self.mcpctl("undo", latest + 2)
            assert self.mcpctl.files() == after
        return result

    def hidden_handwriting(self):
        paths = [(place, self.folders[place] / name) for place in self.folders for name in PROJECT_FILES]
        hidden = [
            path for place, path in paths if path.exists() and self.git(place, "check-ignore", path).code == 0
        ]
        return self.hand_written & set(HAND_WRITTEN.findall(" ".join(map(Path.read_text, hidden))))

    def sync_what_is_hidden(self):
        """Only a run of mcpctl can bring out a file that the user wrote into while it was hidden."""
        if self.hidden_handwriting():
            said = "".join(self.run(place, "sync").err for place in self.folders)
            hidden = self.hidden_handwriting() - self.declared()
            assert not hidden or "stays hidden" in said
            self.hand_written -= hidden

    def declared(self):
        texts = [
            content.decode() for path, content in self.mcpctl.files().items() if path.name == ".mcp.toml"
        ]
        return set(HAND_WRITTEN.findall(" ".join(texts) + self.shown_by_history()))

    def shown_by_history(self):
        return " ".join(self.mcpctl("history", each["id"]).out for each in self.history())

    @initialize(start=st.sampled_from([[], ["project"], ["local"], ["project", "local"]]))
    def move_in(self, start):
        for name, scope in zip("ab", start, strict=False):
            self.add("main", name, scope, [])
        self.run("main", "sync")

    @rule(place=places, name=names, scope=scopes, force=forced)
    def add(self, place, name, scope, force):
        word = f"{'private' if scope == 'local' else 'shared'}{self.number()}"
        self.run(place, "add", name, "--scope", scope, *force, "--", "npx", word)

    @rule(place=places, name=names, where=st.sampled_from(["--all", "-sproject", "-slocal"]), force=forced)
    def remove(self, place, name, where, force):
        self.run(place, "remove", name, where, *force)

    @rule(place=places, name=names, command=st.sampled_from(["enable", "disable"]), scope=scopes)
    def switch(self, place, name, command, scope):
        self.run(place, command, name, "--scope", scope)

    @rule(place=places, flags=st.sampled_from([[], [], ["--force"], ["--prune"], ["--adopt"]]))
    def sync(self, place, flags):
        self.run(place, "trust", "--yes")
        self.run(place, "sync", *flags)
        before = self.mcpctl.files()
        self.run(place, "sync", *flags)
        assert self.mcpctl.files() == before

    @rule(place=places, client=st.sampled_from(["cursor", "claude-code"]))
    def import_(self, place, client):
        self.run(place, "import", "--client", client, "--scope", "project")

    @rule(back=st.none() | st.integers(0, 5), force=forced)
    def undo(self, back, force):
        self.run("main", "undo", *force, *([] if back is None else [max(1, self.latest() - back)]))
        self.sync_what_is_hidden()

    @rule()
    def undo_in_full(self):
        first, files = self.marked
        for number in range(self.latest(), first, -1):
            result = self.mcpctl("undo", number, code=None)
            if "would go back into a file that git tracks" in result.err:  # It was committed meanwhile.
                break
            result.expect(0)
        else:
            assert self.mcpctl.files() == files
        self.mark()
        self.sync_what_is_hidden()

    @rule(
        place=places, file=st.sampled_from([*PROJECT_FILES, "~/.cursor/mcp.json"]), name=names | st.just("c")
    )
    def write_by_hand(self, place, file, name):
        path, word = self.folders[place] / os.path.expanduser(file), f"hand{self.number()}"
        data = json.loads(path.read_text()) if path.exists() else {}
        servers = data.setdefault("mcpServers", {})
        self.hand_written -= set(HAND_WRITTEN.findall(str(servers.get(name))))  # The user's own doing.
        servers[name] = {"command": "npx", "args": [word]}
        write(path, data)
        self.hand_written.add(word)
        self.mark()
        self.sync_what_is_hidden()

    @rule(place=places)
    def commit(self, place):
        self.git(place, "add", "-A")
        self.git(place, "commit", "-qm", "Change")
        self.git(place, "tag", f"v{self.number()}")
        assert not PRIVATE.findall(self.git(place, "grep", "private", "HEAD").out)

    @rule(place=places, data=st.data())
    def checkout(self, place, data):
        commits = self.git(place, "rev-list", "--all", "--topo-order").out.split()
        self.git(place, "checkout", "-q", "--detach", commits[data.draw(st.integers(0, 9)) % len(commits)])
        self.mark()

    @rule(place=places, name=names)
    def pull(self, place, name):
        self.teammate.enter()("add", name, "--scope", "project", "--", "npx", f"theirs{self.number()}")
        self.teammate("sync", "--client", "cursor,claude-code,codex")
        self.teammate.commit()
        self.mcpctl.enter()
        if self.git(place, "pull", "-q", "--no-rebase", "--no-edit", self.teammate.project, "main").code:
            self.git(place, "merge", "--abort")
        self.git(place, "tag", f"v{self.number()}")
        self.mark()

    @rule(place=places)
    def clean(self, place):
        """Of what git ignores. What it shows as untracked, the user deletes knowingly."""
        self.git(place, "clean", "-fdX").expect(0)
        self.mark()

    @rule(place=places | st.just("user"))
    def lose_the_ledgers(self, place):
        folder = self.mcpctl.state / "ledgers" if place == "user" else self.folders[place] / ".mcpctl"
        shutil.rmtree(folder, ignore_errors=True)

    @invariant()
    def nothing_hand_written_is_beyond_both_undo_and_git(self):
        if elsewhere := self.hand_written - self.in_files():
            kept = self.git("main", "log", "--all", "-p").out + self.shown_by_history()
            assert elsewhere <= set(HAND_WRITTEN.findall(kept))

    def teardown(self):
        self.undo_in_full()


@pytest.mark.slow
def test_life_with_git(repository):
    LifeWithGit.base = repository.base
    run_state_machine_as_test(
        LifeWithGit, settings=settings(max_examples=settings().max_examples // 6, stateful_step_count=25)
    )
