"""Random sequences of add, remove, hand edit, disable, sync, undo and crashes, against a simple model."""

import copy
import json
import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support.clients import entries, user_file
from support.crashing import run_until_killed
from support.machine import Machine, servers_in, write

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="crashes are forked")

CLIENTS = ("cursor", "codex")
OURS = "# Mine.\r\n[mcp_servers.theirs] # by hand\r\ncommand = 'theirs'\r\nclients = []\r\n"
THEIRS = {
    "cursor": '{\n\t// Mine.\n\t"mcpServers": {\n\t\t"foreign": {"command": "f"}, // kept\n\t},\n}',
    "codex": "model = 'm'\n\n[mcp_servers.foreign]\ncommand = 'f'\n\n# About tui.\n[tui]\n",
}
names = st.sampled_from(["a", "b"])
crash_steps = st.none() | st.integers(1, 40)


class Model(RuleBasedStateMachine):
    base = None

    def __init__(self):
        super().__init__()
        self.mcpctl = Machine(Path(tempfile.mkdtemp(dir=self.base))).enter()
        self.mcpctl.edits_sync = False
        write(self.mcpctl.user_file, OURS)
        for client, text in THEIRS.items():
            write(user_file(client), text)
        self.declared = {}  # Name to (argument, enabled).
        self.synced = {client: {} for client in CLIENTS}
        self.edited = set()
        self.edits = 0
        self.undoable = []  # The files and the model before each command.

    def files(self):
        return [path.read_bytes() for path in (self.mcpctl.user_file, *map(user_file, CLIENTS))]

    def run(self, command, crash_step, tail=(), code=0):
        """A dry run must predict the real one. A crash must leave each file old or new."""
        before = self.mcpctl.snapshot()
        predicted = self.mcpctl(*command, "--json", "--dry-run", *tail, code=code).json
        assert self.mcpctl.snapshot() == before
        old, model = self.files(), copy.deepcopy((self.declared, self.synced, self.edited))
        if crash_step:
            run_until_killed(self.mcpctl, crash_step, *command, *tail)
        crashed = self.files()
        actual = self.mcpctl(*command, "--json", *tail, code=code).json
        assert all(state in (was, now) for state, was, now in zip(crashed, old, self.files(), strict=True))
        assert crash_step or actual["changes"] == predicted["changes"]
        assert len(predicted.get("diffs", [])) == sum(map(bytes.__ne__, old, self.files()))
        if crash_step:  # It may be in the history twice now.
            self.undoable.clear()
        elif old != self.files():
            self.undoable.append((old, model))

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        old, (self.declared, self.synced, self.edited) = self.undoable.pop()
        self.mcpctl("undo")
        assert self.files() == old

    @rule(name=names, argument=st.sampled_from(["1", "2"]), crash_step=crash_steps)
    def add(self, name, argument, crash_step):
        self.run(["add", name, "--scope", "user"], crash_step, ["--", "x", argument])
        self.declared[name] = (argument, self.declared.get(name, (None, True))[1])

    @rule(name=names, crash_step=crash_steps)
    def remove(self, name, crash_step):
        self.run(["remove", name, "--scope", "user"], crash_step)
        self.declared.pop(name, None)

    @precondition(lambda self: self.declared)
    @rule(data=st.data(), enabled=st.booleans(), crash_step=crash_steps)
    def toggle(self, data, enabled, crash_step):
        name = data.draw(st.sampled_from(sorted(self.declared)))
        self.run(["enable" if enabled else "disable", name, "--scope", "user"], crash_step)
        self.declared[name] = (self.declared[name][0], enabled)

    @precondition(lambda self: self.synced["cursor"])
    @rule(data=st.data())
    def edit_by_hand(self, data):
        name, path = data.draw(st.sampled_from(sorted(self.synced["cursor"]))), user_file("cursor")
        self.edits += 1
        text = re.sub(
            rf'(?s)("{name}": .*?"args": \[\s*)"\w+"', rf'\1"hand{self.edits}"', path.read_text(), count=1
        )
        write(path, text)
        self.synced["cursor"][name] = (f"hand{self.edits}", True)
        self.edited.add(name)
        self.undoable.clear()

    @rule(force=st.booleans(), crash_step=crash_steps)
    def sync(self, force, crash_step):
        command, code = ["sync", *["--force"] * force], 4 if self.edited and not force else 0
        self.run(command, crash_step, code=code)
        self.edited = set() if force else self.edited
        kept = {name: self.synced["cursor"][name] for name in self.edited}
        enabled = {name: state for name, state in self.declared.items() if state[1]}
        self.synced = {"cursor": enabled | kept, "codex": dict(self.declared)}
        before = self.mcpctl.snapshot()
        self.mcpctl(*command, code=code)
        assert self.mcpctl.snapshot() == before

    @invariant()
    def the_files_hold_the_model_and_every_foreign_byte(self):
        tables = [servers_in(self.mcpctl.user_file), *map(entries, CLIENTS)]
        originals = [OURS, *THEIRS.values()]
        for table, model, content, original in zip(
            tables, [self.declared, *self.synced.values()], self.files(), originals, strict=True
        ):
            ours = {name: entry for name, entry in table.items() if name not in ("theirs", "foreign")}
            assert {
                name: (entry["args"][0], entry.get("enabled", True)) for name, entry in ours.items()
            } == model
            remaining = iter(content.decode().splitlines(keepends=True))
            assert all(line in remaining for line in original.splitlines(keepends=True))
            assert model or content.decode() == original

    @invariant()
    def nothing_loses_its_owner(self):
        owners = {each["name"]: each["owner"] for each in json.loads(self.mcpctl("list", "--json").out)}
        assert owners == {"theirs": None} | dict.fromkeys(self.declared, "mcpctl")


def test_against_the_model(mcpctl):
    Model.base = mcpctl.base
    run_state_machine_as_test(
        Model, settings=settings(max_examples=settings().max_examples // 6, stateful_step_count=15)
    )
