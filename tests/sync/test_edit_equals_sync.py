"""An edit leaves the files as that edit with --no-sync and then a sync would, and one undo restores them."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.clients import user_file
from support.crashing import checkpoint
from support.machine import Machine, write

# One of each kind: merging, with a section for each project, borrowing, plain, and without project files.
CLIENTS = ("codex", "claude-code", "copilot", "cursor", "goose")
START = ["add a -s user -- x", "add b -s project -- y", "add c -- z", "sync"]

names, scopes = st.sampled_from("abcd"), st.sampled_from(["user", "project", "local"])
in_scope = st.just("") | scopes.map("-s {}".format)
keys = st.sampled_from(
    ["args=1", "env.A=${B:-c}", "disabled_tools=t", "launcher=true", "profiles=p", "clients=codex,cursor"]
)
edits = st.one_of(
    st.builds("add {} -s {} {}".format, names, scopes, st.sampled_from(["-- w", "--url https://h"])),
    st.builds("set {} {} {}".format, names, keys, in_scope),
    st.builds("{} {} {}".format, st.sampled_from(["disable", "enable"]), names, in_scope),
    st.builds("remove {} {}".format, names, in_scope | st.just("--all")),
    st.builds("rename {} {}".format, names, names),
    st.builds("move {} {}".format, names, scopes),
    st.sampled_from(["use p", "use --none"]),
)


@pytest.mark.slow
def test_an_edit_equals_that_edit_and_a_sync(mcpctl):
    changed = []

    @settings(max_examples=settings().max_examples // 5, phases=[Phase.generate])  # Shrinking takes minutes.
    @given(st.booleans(), st.lists(edits, min_size=3, max_size=6))
    def check(is_tracked, lines):
        machine = Machine(Path(tempfile.mkdtemp(dir=mcpctl.base))).enter()
        machine.git("init", "-q")
        for client in CLIENTS:
            write(user_file(client), "")
        for line in START[:2] + START[3:] if is_tracked else ():
            machine(*line.split())
        machine.commit()
        for line in START:
            machine(*line.split())

        def found():
            files, copilots = machine.files(), machine.project / ".github/mcp.json"
            if copilots in files:  # When that file comes into use, the edit's own server is written first.
                files[copilots] = json.loads(files[copilots])
            return files, machine.git("status", "-s")

        for command, *words in map(str.split, lines):
            back, before = checkpoint(machine), found()
            code = machine(command, "--no-sync", *words, code=None).code
            machine("sync", code=None)
            expected = found()
            back()
            assert machine(command, *words, code=None).code in (code, code or 4)
            assert found() == expected
            if expected != before:
                changed.append(command)
                back = checkpoint(machine)
                assert machine("undo", code=None).code in (0, 4)  # As it was, a restriction may not hold.
                assert found() == before
                back()

    check()
    assert len(set(changed)) >= 4
