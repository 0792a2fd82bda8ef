"""The files that people and clients save: read rightly or refused, and never harmed."""

import os
import re
from contextlib import suppress

import pytest
import tomli
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import yaml_files
from support.clients import user_file
from support.machine import write
from support.mutations import bytes_like, data_like, fewer_examples, json_like, looks_without_harm, toml_of

from mcpctl.clients.registry import client_named
from mcpctl.errors import McpctlError
from mcpctl.formats import env_file
from mcpctl.formats.values import same
from mcpctl.store.disk import Disk
from mcpctl.store.target import Target
from mcpctl.store.transaction import Transaction

GOOSE = [
    yaml_files.SHARED + foreign.format(n=0) + "extensions:\n" + yaml_files.indented(entry.format(key="a"))
    for foreign, entry in zip(
        yaml_files.FOREIGN, 2 * [*yaml_files.BLOCK_ENTRIES, *yaml_files.SHARING_ENTRIES], strict=False
    )
] + ["---\nextensions: {a: {cmd: c, args: [a, 'b'], envs: {A: \"1\"}}, # own\n  b: }\n...\n"]
VIBE = [
    '# top\nmodel = "m"\n\n[[mcp_servers]]\nname = "a" # own\ncommand = "c"\n[mcp_servers.env]\nA = "1"\n\n'
    '[[tools]]\nname = """\nt"""\n\n[[mcp_servers]]\nname = \'b\'\nargs = [\n  "x",\n]\n',
    'mcp_servers = [\n  { name = "a", command = "c", env.A = "1" }, # own\n  { name = "b" },\n]\nx = 1\n',
]
ENV = '# Mine.\nA=1\nexport B = \'two words\' # why\nC="x\\ny"\r\nD=\nE\nF="several\nlines"\nG=a#b${A}\n'


def planned(mcpctl, client_id, content, name, entry):
    """With `name` set to `entry`, or removed for None. None if the file is refused."""
    client = client_named(client_id)
    target, transaction = (
        Target(write(mcpctl.base / "file", content), client.syntax, mcpctl.state),
        Transaction(Disk()),
    )
    path = (*client.table, name)
    try:
        transaction.change(target, lambda draft: draft.set(path, entry) if entry else draft.delete(path))
    except McpctlError as error:
        assert str(target.path) in error.message
        return None
    return transaction.plan(target)


def beside(name, entries):
    return {key: entry for key, entry in (entries or {}).items() if key != name}


changes = st.tuples(st.sampled_from(["a", "new"]), st.sampled_from([{"cmd": "x", "args": ["y"]}, None]))


@given(bytes_like(*GOOSE), changes)
def test_pyyaml_sees_the_one_change_in_damaged_yaml(mcpctl, content, change):
    name, entry = change
    plan = planned(mcpctl, "goose", content, name, entry)
    anchors = re.findall(rb"&[\w-]+", content)
    if (
        plan and plan.changes_file and len(set(anchors)) == len(anchors)
    ):  # YAML allows one twice. PyYAML does not.
        before, after = (yaml.load(each.text, yaml.CBaseLoader) or {} for each in (plan.before, plan.after))
        assert beside("extensions", before) == beside("extensions", after)
        assert beside(name, before.get("extensions")) == beside(name, after.get("extensions"))
        assert (after.get("extensions") or {}).get(name) == entry


@given(bytes_like(*VIBE) | data_like(*map(tomli.loads, VIBE)).map(toml_of), changes)
def test_tomli_sees_the_one_change_in_a_damaged_list_of_tables(mcpctl, content, change):
    name, entry = change
    if plan := planned(mcpctl, "vibe", content, name, entry):
        before, after = (tomli.loads(each.text) for each in (plan.before, plan.after))
        old, new = (
            {each.pop("name"): each for each in data.pop("mcp_servers", [])} for data in (before, after)
        )
        assert same(before, after) and same(beside(name, old), beside(name, new)) and new.get(name) == entry


@given(bytes_like(ENV))
def test_a_damaged_env_file_gives_only_what_a_process_can_be_given(mcpctl, content):
    with suppress(McpctlError):
        for name, value in env_file.load(write(mcpctl.base / ".env", content)).items():
            assert name and "=" not in name and b"\0" not in os.fsencode(name + value)


@given(st.text(st.sampled_from("a é#=$'\"\\\n{}")))
def test_a_quoted_value_of_an_env_file_is_read_as_it_was_meant(mcpctl, value):
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    path = write(mcpctl.base / ".env", f'A="{escaped}" # why\nB="b"\n')
    assert env_file.load(path) == {"A": value, "B": "b"}


SERVERS = {"a": {"command": "x"}, "off": {"url": "https://h", "disabled": True}}
LISTS = {"mcp": {"allowed": ["a"], "excluded": ["a", "b*"]}, "security": {"folderTrust": {"enabled": True}}}
APPROVALS = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["p"], "disabledMcpServers": ["a"]}
# By client, and by the name that each has beside its user file. ROOT is the project.
SETTINGS = {
    ("claude-code", ".claude.json"): {"mcpServers": SERVERS, "projects": {"ROOT": APPROVALS}},
    ("claude-code", ".claude/settings.json"): {
        "disabledMcpjsonServers": ["p"],
        "enableAllProjectMcpServers": True,
    },
    ("gemini", "settings.json"): {"mcpServers": SERVERS, **LISTS},
    ("gemini", "mcp-server-enablement.json"): {"a": {"enabled": False}},
    ("gemini", "trustedFolders.json"): {"ROOT/sub": "TRUST_PARENT", "ROOT": "TRUST_FOLDER"},
    ("qwen", "settings.json"): {"mcpServers": SERVERS, **LISTS},
    ("qwen", "mcpApprovals.json"): {"ROOT": {"p": {"status": "approved"}}},
    ("copilot", "settings.json"): {"disabledMcpServers": ["a"]},
    ("copilot", "config.json"): {"trustedFolders": ["ROOT"]},
    ("pi", "trust.json"): {"ROOT": True},
    ("cline", "cline_mcp_settings.json"): {"mcpServers": SERVERS},
    ("opencode", "opencode.jsonc"): {
        "mcp": {"a": {"type": "local", "command": ["x"]}},
        "tools": {"a_*": False},
    },
    ("vibe", "trusted_folders.toml"): {"trusted": ["ROOT"], "untrusted": ["ROOT/sub"]},
    ("codex", "config.toml"): {"mcp_servers": SERVERS, "projects": {"ROOT": {"trust_level": "trusted"}}},
    ("prx", "active_workspace.toml"): {"config_dir": "ROOT/workspace"},
}


@pytest.fixture
def declared(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("add", "p", "--scope", "project", "--", "x")


@fewer_examples
@given(st.sampled_from(list(SETTINGS)), st.data())
def test_a_clients_damaged_settings(mcpctl, declared, place, data):
    (client, name), sample = place, SETTINGS[place]
    mcpctl("sync", "--client", client)  # Settings are only read for a server that the client has.
    content = data.draw(data_like(sample).map(toml_of) if name.endswith(".toml") else json_like(sample))
    path = write(
        user_file(client).parent / name, content.replace(b"ROOT", mcpctl.project.as_posix().encode())
    )
    try:
        commands = f"doctor --client {client}", f"enable a --client {client} --dry-run"
        looks_without_harm(mcpctl, *commands, may_fail_with=(1,))
    finally:
        path.unlink()
