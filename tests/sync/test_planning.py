"""What the commands rest on: a plan follows from a state and from facts, and from nothing else."""

import pkgutil
from dataclasses import asdict

import pytest
from support.machine import write

from mcpctl.clients import adapters
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.paths import Paths, find_paths
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit
from mcpctl.edit.toggle import set_enabled
from mcpctl.facts.facts import Facts
from mcpctl.plan.planner import SyncOptions
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.state.state import State
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import Transaction

OPTIONS = SyncOptions(Claim(), CLIENT_IDS, only_looking=False)

pytestmark = pytest.mark.usefixtures("no_sync")


@pytest.fixture
def machine(repository):
    """Synced once, and changed since."""
    repository("add", "mine", "--scope", "user", "-e", "A=${secret:k}", "--", "sh")
    repository("add", "both", "--scope", "user", "--cwd", ".", "--", "sh")
    repository("add", "both", "--scope", "project", "--", "no-such-program")
    repository("add", "gone", "--scope", "project", "https://example.invalid/mcp")
    repository("sync", f"--client={','.join(CLIENT_IDS)}")
    repository.commit()
    repository("remove", "gone", "--scope", "project")
    repository("add", "personal", "--scope", "local", "--", "sh")
    return repository


def outcome_of(state):
    diagnosis = Diagnosis(Facts(state), OPTIONS)
    rows = [
        (each.name, each.client, each.path, each.action, each.hindrances) for each in diagnosis.operations
    ]
    files = {step.plan.target.path: step.plan.after.content for step in diagnosis.plan.steps}
    return rows, files, diagnosis.problems()


def test_once_the_facts_are_known_a_plan_needs_no_file(machine):
    state = State(find_paths())
    rows, *rest = outcome_of(state)
    assert {"added", "removed", "unchanged", "skipped"} <= {row[3] for row in rows} and all(rest)
    machine.home.rename(machine.base / "home was here")
    machine.project.rename(machine.base / "project was here")
    assert outcome_of(state) == (rows, *rest)


def test_a_plan_for_a_state_that_is_not_on_disk_is_the_one_that_follows_the_write(machine):
    state = State(find_paths())
    edit, on_disk = Edit(state, Transaction(state.disk), Claim()), machine.snapshot()
    set_enabled(edit, ["both"], Scope.project, False)
    set_enabled(edit, ["mine"], Scope.user, False)
    foreseen = outcome_of(state.after(edit.transaction))
    assert machine.snapshot() == on_disk and foreseen != outcome_of(state)
    machine("disable", "both", "--scope", "project")
    machine("disable", "mine", "--scope", "user")
    assert outcome_of(State(find_paths())) == foreseen


def test_each_server_has_a_placement_in_each_client(machine):
    placements = Diagnosis(Facts(State(find_paths())), OPTIONS).plan.placements
    declared = [("mine", "user"), ("both", "user"), ("both", "project"), ("personal", "local")]
    assert sorted(
        (each.ours.entry.name, each.ours.entry.scope, each.client.id)
        for each in placements
        if each.key != "mcpctl-local" or each.ours.audience != "user"
    ) == sorted((name, scope, client) for name, scope in declared for client in CLIENT_IDS)


def test_a_layer_is_added_in_one_place(mcpctl):
    below = write(mcpctl.base / "below.toml", '[mcp_servers.a]\ncommand = "sh"\nargs = ["below"]\ntypo = 1\n')
    write(mcpctl.user_file, '[mcp_servers.a]\ndisabled_tools = ["erase"]\n')

    class WithOneMore(Paths):
        @property
        def config_files(self):
            return [(Scope.user, below), *super().config_files]

    state = State(WithOneMore(**asdict(find_paths())))
    assert state.entry("a").config == {
        "command": "sh",
        "args": ["below"],
        "disabled_tools": ["erase"],
        "typo": 1,
    }
    diagnosis = Diagnosis(Facts(state), OPTIONS._replace(clients=["codex"]))
    [place] = [each for each in diagnosis.plan.planned if each.location.scope is Scope.user]
    assert place.after == {"a": {"command": "sh", "args": ["below"], "disabled_tools": ["erase"]}}
    assert [each.file for each in diagnosis.problems() if each.code == "ignored"] == [below]


def test_the_ids_that_a_config_may_name_are_those_of_the_adapters():
    modules = [each.name.replace("_", "-") for each in pkgutil.iter_modules(adapters.__path__)]
    assert sorted(modules) == sorted(CLIENT_IDS)
