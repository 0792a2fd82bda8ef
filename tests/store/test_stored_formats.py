"""What a release stored must open whole in every later one. The samples in formats/1 never change."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest
from support.clients import actions, entries, user_file
from support.machine import SUPPORT, write
from support.servers import Plain
from support.stored import SAMPLES, restore_machine

from mcpctl.formats.values import digest

READ_TOKEN = """
import asyncio
from mcpctl.cli.invocation import Invocation
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.oauth.tokens import stored_auth
preparer = Preparer(Invocation([]).state(), print)
auth = stored_auth(preparer.prepare(preparer.state.entry("api")), preparer.vault, [])
print(asyncio.run(auth.get_tokens()).refresh_token, preparer.vault.secret("k"))
"""


def restore(mcpctl, credentials="credentials.json"):
    for sample, name in (("trust.json", "trust.json"), (credentials, "credentials.json")):
        write(
            mcpctl.state / name,
            (SAMPLES / sample).read_text().replace('"ROOT"', json.dumps(str(mcpctl.project))),
        )
    write(mcpctl.project_file, (SAMPLES / "mcp.toml").read_bytes())
    write(mcpctl.project / ".cursor/mcp.json", (SAMPLES / "cursor.json").read_bytes())
    shutil.copytree(SAMPLES / "ledgers", mcpctl.project / ".mcpctl")


def test_ledgers_and_trust(mcpctl):
    restore(mcpctl)
    assert [
        (each["name"], each["owner"], each["trusted"], each["login"])
        for each in mcpctl("list", "--json").json
    ] == [
        ("api", "mcpctl", True, "logged-in"),
        ("late", "team", False, None),  # Its write was interrupted.
        ("plain", "mcpctl", True, None),
        ("tool", "team", True, None),
    ]
    mcpctl("add", "tool", "--scope", "project", "--owner", "team", "--startup-timeout", "2", "--", "uvx")
    for name, owner in (("late", "team"), ("plain", "mcpctl")):
        mcpctl("remove", name, "--scope", "project", "--owner", owner)
    mcpctl("sync")
    synced = entries("cursor", mcpctl.project / ".cursor/mcp.json")
    assert list(synced) == ["api", "tool"] and synced["tool"]["command"] == "uvx"


@pytest.mark.slow
@pytest.mark.parametrize("sample", ["credentials.json", "credentials-keyring.json"])
def test_credentials(mcpctl, sample):
    restore(mcpctl, sample)
    os.environ.update(PYTHONPATH=str(SUPPORT), PYTHON_KEYRING_BACKEND="fixed_keyring.Keyring")
    token, secret = mcpctl.execute([sys.executable, "-c", READ_TOKEN]).expect(0).out.split()
    assert token.startswith("refresh-") and secret == "stored-value"


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("**/trust.json", "trust --yes"),
        ("**/credentials.json", "secret set k"),
        ("**/mcp-toml-*.json", "add b --scope project -- x"),
    ],
)
@pytest.mark.parametrize(
    ("content", "message"),
    [('{"version": 2}', "Upgrade mcpctl"), ('{"version": 1}', "damaged"), ("[", "damaged")],
)
def test_a_newer_or_damaged_file_is_refused_untouched(mcpctl, pattern, command, content, message):
    restore(mcpctl)
    [path] = mcpctl.base.glob(pattern)
    write(path, content)
    assert message in mcpctl(*command.split(), stdin="value", code=5).err
    assert path.read_text() == content


def server_called(mcpctl, program):
    server = Plain(mcpctl.base / "log", "tools-from-file")
    write(mcpctl.base / "bin" / program, f'#!/bin/sh\nexec {shlex.join(server.command)} "$@"\n').chmod(0o755)
    os.environ.update(PATH=f"{mcpctl.base}/bin:{os.environ['PATH']}")
    return server


def test_a_lock(mcpctl):
    """Its hash must fit the same entry for ever, and its tools the same server."""
    server = server_called(mcpctl, "npx")
    read = {
        "name": "read",
        "description": f"Reads a note.\n\nFrom {mcpctl.home}/notes.",
        "inputSchema": {"type": "object", "required": ["b", "a"]},
        "annotations": {"readOnlyHint": True},
    }
    server.offer(read, later="")
    mcpctl("add", "notes", "--scope", "user", "--", "npx", "-y", "notes")
    write(mcpctl.state / "config.lock", (SAMPLES / "mcp.lock").read_bytes())
    mcpctl("lock", "--check")
    assert mcpctl("check", "--json").json[0]["warnings"] == []
    assert server.events("start")[0]["args"][-1] == "notes@1.0.0+20261102T093000Z"


def test_a_login_with_a_providers_quirks(mcpctl, provider):
    """It has no tokens, so all that it takes to get some must come from the sample."""
    provider.metadata["issuer"], provider.resource = provider.base, "api://1234"
    mcpctl("add", "api", "--scope", "user", provider.url)
    mcpctl("set", "api", "oauth.client_id=mine", "oauth.client_secret=${SECRET}")
    os.environ["SECRET"] = "of-the-client"
    sample = (SAMPLES / "credentials-provider.json").read_text().replace("PROVIDER", provider.base)
    write(mcpctl.state / "credentials.json", sample.replace("LOGIN", digest(provider.url)))
    mcpctl("check")
    assert [each["grant_type"] for each in provider.token_requests] == ["client_credentials"]


def test_a_history_is_shown_and_undone_to_the_first_byte(mcpctl):
    restore_machine(mcpctl, "history")
    shown = mcpctl("history", "--json").json
    assert [(each["command"].split()[1], each["state"], len(each["changes"])) for each in shown] == [
        ("disable", "interrupted", 1),
        ("undo", "done", 1),
        ("set", "undone", 1),
        ("lock", "done", 1),
        ("sync", "done", 5),
        ("add", "done", 1),
        ("add", "done", 1),
        ("remove", "done", 1),
    ]
    assert "-since = 2026-01-02" in mcpctl("history", "1").out
    assert mcpctl("history", "4").out.count("+++") == 5

    mcpctl("undo", "7")
    notes = mcpctl("get", "notes", "--json").json
    assert (notes["config"]["args"], notes["owner"], notes["trusted"]) == (["--all"], "team", True)
    for _ in range(7):
        mcpctl("undo")
    assert mcpctl.files() == {
        mcpctl.project_file: "\ufeff# The team's servers.\r\n\r\n# Kept for now.\r\n"
        '[mcp_servers.old]\r\ncommand = "old"\r\nsince = 2026-01-02\r\n'.encode(),
        user_file("goose"): b"# Mine.\nGOOSE_MODE: auto\n",
    }
    assert not (mcpctl.project / ".mcp.lock").exists() and not (mcpctl.home / ".cursor").exists()


def test_profiles_and_withheld_tools(mcpctl):
    restore_machine(mcpctl, "state")
    assert mcpctl("use").out == "work\n"
    assert "withheld (wipe)" in mcpctl("doctor", code=1).out


def test_a_sync_takes_up_renames_shelved_keys_and_earlier_versions(mcpctl):
    restore_machine(mcpctl, "state")
    cursor = mcpctl.project / ".cursor/mcp.json"
    write(cursor, re.sub(r',\s*"args": \[\s*"--new"\s*\]', "", cursor.read_text()))  # As by a checkout.
    mcpctl("enable", "resting", "--scope", "project")
    assert actions(mcpctl("sync", "--client", "cursor", "--json"))["cursor", "changing"] == "updated"
    synced = entries("cursor", cursor)
    assert [synced[name]["env"]["ADDED"] for name in ("new", "resting")] == ["for old", "for resting"]
    assert "lost" in synced  # It went missing with its file, and nobody removed it.


def test_a_ledger_tells_whose_an_entry_may_be_and_why_a_file_is_gone(mcpctl):
    restore_machine(mcpctl, "state")
    found = mcpctl("import", "--client", "kiro", "--dry-run", "--json", code=None).outcomes
    assert found["stray"] == ("skipped", "personal")
    mcpctl.project_file.unlink()
    synced = mcpctl("sync", "--client", "kiro", "--json").outcomes
    assert (synced["gone"], synced["tracker"]) == (("removed", None), ("skipped", "source-missing"))


def test_trust_covers_each_version_and_shows_what_differs_from_the_last(mcpctl):
    restore_machine(mcpctl, "state")
    write(mcpctl.project_file, '[mcp_servers.changing]\ncommand = "changing"\n')
    assert mcpctl("get", "changing", "--json").json["trusted"]
    write(mcpctl.project_file, '[mcp_servers.changing]\ncommand = "changing"\nargs = ["--other"]\n')
    assert "--new" in mcpctl("trust", "--yes").text


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("profiles.json", "use data"),
        ("renames.json", "rename notes other --scope project"),
        ("withheld.json", "update notes --yes"),
    ],
)
@pytest.mark.parametrize(
    ("content", "message"), [('{"version": 2}', "Upgrade mcpctl"), ('{"version": 1}', "damaged")]
)
def test_newer_or_damaged_state_stops_the_command_that_would_write_it(
    mcpctl, name, command, content, message
):
    restore_machine(mcpctl, "state")
    server_called(mcpctl, "notes").offer(read="Reads a note.")
    path, before = write(mcpctl.state / name, content), mcpctl.files()
    assert message in mcpctl(*command.split(), code=5).err
    assert path.read_text() == content and before.items() <= mcpctl.files().items()


def test_trust_with_a_list_for_a_digest_is_damaged(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "x"\n')
    projects = {str(mcpctl.project): {"project": {"a": []}}}
    write(mcpctl.state / "trust.json", {"version": 1, "projects": projects})
    assert "trust.json is damaged" in mcpctl("trust", "--yes", code=5).err


def test_a_null_in_the_record_of_a_toml_file_is_refused(mcpctl):
    restore_machine(mcpctl, "history")
    record = mcpctl.state / "history/1.json"
    write(record, record.read_text().replace('"command": "old"', '"command": null'))
    assert "TOML cannot express" in mcpctl("history", "1", code=5).err
