"""Random weeks of a team: two people with their own homes, and a CI job with a shallow clone.

No command gets --force or --adopt. Each commit gets one verdict from all three, and holds nothing personal.
"""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from support.machine import Machine, servers_in, write
from support.servers import Plain
from support.team import GATE, cloning, merging, resolve_the_config

people = st.sampled_from(["ann", "bob"])
names = st.sampled_from(["a", "b", "c"])
syncing = st.sampled_from([True, True, True, False])
sides = st.sampled_from(["ours", "theirs"])


class Team(RuleBasedStateMachine):
    base = None
    seen = None  # What all runs together have come across.

    def __init__(self):
        super().__init__()
        self.count, self.folder = 0, Path(tempfile.mkdtemp(dir=self.base))
        self.server = Plain(self.folder / "server.log", "tools-from-file")
        self.server.offer(read="Reads.")
        ann = Machine(self.folder / "ann").enter()
        ann.git("init", "-q", "-b", "main")
        write(ann.project_file, '[mcpctl]\nclients = ["claude-code", "codex", "cursor"]\n')
        for name in ("kept", "a"):
            ann("add", name, "-s", "project", "--", *self.server.command, name)
        ann("set", "a", "launcher=false")
        ann("lock")
        ann("sync")
        ann("sync", "-s", "project", "--client", "gemini")
        ann.commit()
        self.people = {"ann": ann, "bob": cloning(ann, "bob")}
        for person, clients in zip(
            self.people.values(), ([".claude", ".cursor"], [".codex", ".gemini"]), strict=True
        ):
            for client in clients:
                (person.home / client).mkdir(exist_ok=True)
            self.catch_up(person.enter())

    def word(self, kind):
        self.count += 1
        return f"{kind}{self.count}"

    def enter(self, who):
        return self.people[who].enter()

    def other(self, person):
        return next(each for each in self.people.values() if each is not person)

    def declared(self, person):
        return servers_in(person.project_file)

    def do(self, person, *args):
        """A personal switch cannot reach a team's entry in its native form. Nothing else may fail."""
        result = person(*args, "--json", code=None)
        assert result.code == 0 or '"code": "not-restricted"' in result.err, result.text
        assert "--force" not in result.err and "--adopt" not in result.err, result.err
        return result

    def trust(self, person):
        self.do(person, "trust", "--yes", *self.declared(person))

    def catch_up(self, person):
        self.trust(person)
        self.do(person, "lock", "--scope", "project")
        self.do(person, "sync")

    def verdict(self, person):
        result = person.enter()(*GATE, "--locked", "--json", code=None)
        return result.code, [
            (row["name"], row["action"], row.get("client")) for row in result.json["changes"]
        ]

    def commit(self, person, *, is_synced):
        if is_synced:
            self.catch_up(person)
        person.git("add", "-A")
        in_the_hook = self.verdict(person)
        person.commit()
        assert not is_synced or in_the_hook[0] == 0, in_the_hook
        self.seen.add(f"exit {in_the_hook[0]}")
        assert (
            person.execute(["git", "grep", "-i", "-e", "private", "-e", str(person.home), "HEAD"]).code == 1
        )

        job, teammate = cloning(person, "job", "--depth=1"), self.other(person)
        assert self.verdict(job) == in_the_hook
        shutil.rmtree(job.base)
        teammate.enter().git("fetch", "-q", person.project, "HEAD")
        teammate.git("checkout", "-q", "--detach", "FETCH_HEAD")
        assert self.verdict(teammate) == in_the_hook
        teammate.git("checkout", "-q", "-")

    def edit(self, person, is_synced, *args):
        self.trust(person)
        self.do(person, args[0], *[] if is_synced else ["--no-sync"], *args[1:])

    @initialize(who=people, are_native=st.tuples(st.booleans(), st.booleans()), side=sides)
    def begin_with_a_conflict(self, who, are_native, side):
        """In every file, and after a stale commit. Chance alone brings that about too rarely."""
        for person, name, is_native in zip(self.people, "bc", are_native, strict=True):
            self.add(person, name, is_native, is_synced=True)
        self.change(who, "a", "env.A", is_synced=False)
        self.pull(who, side)

    @rule(who=people, name=names, is_native=st.booleans(), is_synced=syncing)
    def add(self, who, name, is_native, is_synced):
        person = self.enter(who)
        entry = f"[mcp_servers.{name}]\ncommand = {self.server.command[0]!r}\n"
        entry += f"args = {[*self.server.command[1:], self.word('v')]}\n" + "launcher = false\n" * is_native
        self.edit(person, is_synced, "add-toml", write(self.folder / "entry.toml", entry), "-s", "project")
        self.commit(person, is_synced=is_synced)

    @rule(who=people, name=names, key=st.sampled_from(["args+", "env.A", "env.B", None]), is_synced=syncing)
    def change(self, who, name, key, is_synced):
        if name in self.declared(person := self.enter(who)):
            change = [f"{key}={self.word('v')}"] if key else ["--unset", "env"]
            self.edit(person, is_synced, "set", name, *change, "-s", "project")
            self.commit(person, is_synced=is_synced)

    @rule(who=people, name=names, is_synced=syncing)
    def retire(self, who, name, is_synced):
        if name in self.declared(person := self.enter(who)):
            self.edit(person, is_synced, "remove", name, "-s", "project")
            self.commit(person, is_synced=is_synced)

    @rule(who=people)
    def update(self, who):
        self.catch_up(person := self.enter(who))
        self.server.offer(read=self.word("Reads "))
        self.do(person, "update", "kept", "--yes", "--scope", "project")
        self.server.offer(read="Reads.")
        self.commit(person, is_synced=True)

    @rule(who=people, name=names, kind=st.sampled_from(["patch", "switch", "own"]))
    def personalise(self, who, name, kind):
        self.trust(person := self.enter(who))
        if kind == "own":
            self.do(person, "add", "private", "--", *self.server.command, self.word("private"))
        elif name in self.declared(person):
            words = (
                ["disable", name] if kind == "switch" else ["set", name, f"env.MINE={self.word('private')}"]
            )
            self.do(person, *words, "-s", "local")
        self.commit(person, is_synced=False)

    @rule(who=people, to=st.sampled_from(["main", "topic"]))
    def branch(self, who, to):
        person = self.enter(who)
        person.git("checkout", "-q", *[] if person.git("branch", "--list", to) else ["-b"], to)

    @rule(who=people, side=sides)
    def merge(self, who, side):
        person = self.enter(who)
        others = person.git("branch", "--no-merged", "HEAD", "--format=%(refname:short)").split()
        if others:
            self.bring_in(person, others[0], side)

    @rule(who=people, side=sides)
    def pull(self, who, side):
        person = self.enter(who)
        person.git("fetch", "-q", self.other(person).project, "HEAD")
        self.bring_in(person, "FETCH_HEAD", side)

    def bring_in(self, person, branch, side):
        conflicted = merging(person, branch, "merge --no-commit")
        self.seen.update(conflicted)
        if ".mcp.toml:" in person("validate", "--scope", "project", code=None).err:
            resolve_the_config(person, side)
        # A server that neither side has locked needs trust first. The lock is united all the same.
        person("lock", "--scope", "project", "--on-conflict", side, code=None)
        self.commit(person, is_synced=True)

    def teardown(self):
        shutil.rmtree(self.folder)


@pytest.mark.slow
def test_a_team(repository):
    Team.base, Team.seen = repository.base, set()
    run_state_machine_as_test(
        Team, settings=settings(max_examples=settings().max_examples // 15, stateful_step_count=20)
    )
    files = {
        ".mcp.toml",
        ".mcp.lock",
        ".mcp.json",
        ".codex/config.toml",
        ".cursor/mcp.json",
        ".gemini/settings.json",
    }
    assert Team.seen >= {"exit 0", "exit 1", *files}
