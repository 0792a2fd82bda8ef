"""One set of scenarios for every client. MCPCTL_TEST_UPDATE=1 writes the golden files anew."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.clients import entries, set_up, user_file
from support.machine import write

from mcpctl.clients.registry import client_named
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import nested

GOLDEN = Path(__file__).parent / "golden"
UPDATE = os.environ.get("MCPCTL_TEST_UPDATE")

pytestmark = [
    pytest.mark.parametrize("client", CLIENT_IDS),
    pytest.mark.skipif(sys.platform != "linux", reason="the golden files hold Linux paths"),
]


def client_files(mcpctl):
    ours = ("mcpctl", ".mcpctl", ".git", ".mcp.toml", ".mcp.local.toml")
    return {
        path: content
        for path, content in sorted(mcpctl.snapshot().items())
        if content
        and path.relative_to(mcpctl.base).parts[1] not in ours
        and path.suffix not in (".bak", ".lock")
    }


def existing_file(client, name):
    adapter = client_named(client)
    if client == "vibe":
        return f'# Mine.\ntheme = "dark"\n\n[[mcp_servers]]\nname = "{name}"\ncommand = "mine"\n'
    if client == "goose":
        return f'# Mine.\ntheme: dark\nextensions:\n  {name}:\n    cmd: "mine"\n'
    if adapter.syntax is TOML:
        return f'# Mine.\ntheme = "dark"\n\n[{".".join(adapter.table)}.{name}]\ncommand = "mine"\n'
    return json.dumps({"theme": "dark", **nested(adapter.table, {name: {"command": "mine"}})}, indent="\t")


def test_a_first_sync_a_second_and_a_removal(mcpctl, client):
    write(mcpctl.user_file, (GOLDEN / "user.toml").read_text())
    write(mcpctl.project_file, (GOLDEN / "project.toml").read_text())
    write(mcpctl.local_file, '[mcp_servers]\nmine.command = "npx"\n')
    made_by_client = set_up(client)
    mcpctl("trust", "root", "relative", "team", "team-literal", "mine", "--yes")
    messages = mcpctl("sync", "--client", client).err
    text = (
        "".join(f"==> {path}\n{content.decode()}\n" for path, content in client_files(mcpctl).items())
        + messages
    )
    text = text.replace(str(mcpctl.base), "BASE").replace(os.path.dirname(sys.executable), "BIN")
    if UPDATE:
        write(GOLDEN / f"{client}.txt", text)
    assert text == (GOLDEN / f"{client}.txt").read_text()

    before = mcpctl.snapshot()
    mcpctl("sync", "--client", client)
    mcpctl("sync", "--client", client, "--check")
    mcpctl("import", "--client", client)
    assert mcpctl.snapshot() == before

    for path in (mcpctl.user_file, mcpctl.project_file, mcpctl.local_file):
        write(path, "")
    mcpctl("sync", "--client", client)
    assert client_files(mcpctl) == made_by_client


def test_what_is_written_natively_reads_back_the_same(mcpctl, client):
    write(mcpctl.user_file, (GOLDEN / "user.toml").read_text())
    exported = mcpctl("export", "--client", client, "--show-secrets").out
    mcpctl.user_file.unlink()
    importing = ["import", "-", "--client", client, "--scope", "user", "--no-store-secrets", "--json"]
    outcomes = mcpctl(*importing, stdin=exported).outcomes
    assert set(outcomes.values()) == {("added", None), ("skipped", "launcher")}
    first, again = (
        documents.parse(text, "export", client_named(client).syntax)
        for text in (exported, mcpctl("export", "--client", client, "--show-secrets").out)
    )
    for key in client_named(client).table:
        first, again = first[key], again[key]
    assert again == {name: first[name] for name, outcome in outcomes.items() if outcome[0] == "added"}


def test_unrelated_content_survives(mcpctl, client):
    original = existing_file(client, "theirs")
    path = write(user_file(client), original)
    mcpctl("add", "a", "--scope", "user", "--", "x")
    mcpctl("sync")
    assert list(entries(client)) == ["theirs", "a"]
    mcpctl("remove", "a", "--scope", "user")
    mcpctl("sync")
    assert path.read_text() == original


def test_a_name_clash_needs_adopt(mcpctl, client):
    path = write(user_file(client), existing_file(client, "a"))
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert mcpctl("sync", "--json", code=4).outcomes == {"a": ("refused", "not-owned")}
    assert path.read_text() == existing_file(client, "a")
    assert mcpctl("sync", "--adopt", "--json").outcomes == {"a": ("updated", None)}
    assert "mine" not in str(entries(client))


def test_an_invalid_file_is_refused(mcpctl, client):
    path = write(user_file(client), existing_file(client, "a")[:-3])
    mcpctl("add", "b", "--scope", "user", "--", "x")
    assert f"{path}:" in mcpctl("sync", "--force", code=5).err
    assert path.read_text() == existing_file(client, "a")[:-3]
