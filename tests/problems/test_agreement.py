"""What one command knows to be wrong, the others do not call well."""

import os
import shlex

import pytest
from support.clients import user_file
from support.machine import write


def words_in_status(mcpctl, client):
    return {row.split("\t")[3] for row in mcpctl("status", "--client", client).out.splitlines()}


def codes_of_doctor(mcpctl, client):
    return {each["code"] for each in mcpctl("doctor", "--client", client, "--json", code=None).json}


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("-- no-such-program", "missing-program"),
        ("-e A=${secret:k} -- sh", "missing-secret"),
        ("--cwd /no/such/folder -- sh", "missing-folder"),
        ("-e A=YOUR_KEY_HERE -- sh", "placeholder"),
    ],
)
def test_a_server_that_cannot_start_is_broken_though_its_entry_is_right(mcpctl, flags, code):
    mcpctl("add", "a", "--scope", "user", *flags.split())
    mcpctl("sync", "--client", "cursor")
    [row] = mcpctl("status", "--client", "cursor", "--json").json["servers"]
    assert (row["state"], [each["code"] for each in row["problems"]]) == ("in-sync", [code])
    assert words_in_status(mcpctl, "cursor") == {"broken"}
    assert codes_of_doctor(mcpctl, "cursor") == {code}


@pytest.mark.slow
def test_sync_does_not_tell_a_person_that_it_is_in_sync(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "no-such-program")
    mcpctl("sync", "--client", "cursor")
    said = mcpctl.terminal("sync", "--client", "cursor").read()
    assert "1 unchanged, but not working yet" in said and "in sync" not in said


def test_a_client_that_has_not_trusted_the_folder_is_waiting(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "sh")
    mcpctl("sync", "--client", "codex")
    assert words_in_status(mcpctl, "codex") == codes_of_doctor(mcpctl, "codex") == {"waiting"}


def test_doctor_knows_what_add_warns_of(mcpctl):
    assert "~" in mcpctl("add", "a", "--scope", "user", "--", "ls", "~/notes").err
    mcpctl("sync", "--client", "cursor")
    assert codes_of_doctor(mcpctl, "cursor") == {"plain-text"}
    mcpctl("validate", "--strict")  # It may be meant.


def test_a_launcher_that_lost_its_trust_with_its_folder_is_not_in_sync(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--launcher", "--", "sh")
    mcpctl("sync", "--client", "cursor")
    os.chdir(mcpctl.project.rename(mcpctl.base / "moved"))
    assert mcpctl("sync", "--client", "cursor", "--json", code=4).outcomes == {"a": ("refused", "untrusted")}
    assert words_in_status(mcpctl, "cursor") == codes_of_doctor(mcpctl, "cursor") == {"untrusted"}


def test_the_fix_of_status_begins_with_the_trust_that_sync_needs(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.-x]\ncommand = "sh"\n')
    [row] = mcpctl("status", "--client", "cursor", "--json").json["servers"]
    assert row["fix"] == "mcpctl trust -- -x && mcpctl sync --client cursor"


@pytest.mark.parametrize("name", ["-x", "--force", "--all"])
def test_a_name_never_reads_as_a_flag_in_a_hint(mcpctl, name):
    write(mcpctl.user_file, f'[mcp_servers.{name}]\ncommand = "sh"\nenabled = false\n')
    hint = mcpctl("tools", "--", name, code=1).err.partition(": mcpctl ")[2]
    mcpctl(*shlex.split(hint))
    assert mcpctl("get", "--json", "--", name).json["enabled"]


def test_settings_that_cannot_be_read_are_not_taken_for_absent(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "sh")
    mcpctl("sync", "--client", "gemini")
    assert codes_of_doctor(mcpctl, "gemini") == set()
    damaged = write(user_file("gemini").with_name("mcp-server-enablement.json"), '{"a": {"enabled": fals')
    for command in ("doctor", "status", "sync"):
        assert str(damaged) in mcpctl(command, "--client", "gemini").text


def test_add_toml_names_what_it_ignores(mcpctl):
    snippet = '[mcp_servers.a]\ncommand = "sh"\ncomand = "x"\n[mcpctl]\nclients = []\n'
    refused = mcpctl("add-toml", "-", "--strict", stdin=snippet, code=5)
    assert not mcpctl.local_file.exists()
    for said in (refused.err, mcpctl("add-toml", "-", stdin=snippet).err):
        assert "comand" in said and "mcpctl" in said


@pytest.mark.parametrize("ignored", ['[mcpServers.b]\ncommand = "sh"', "comand = 1"])
def test_sync_names_what_it_ignores(mcpctl, ignored):
    mcpctl("add", "a", "--scope", "project", "--", "sh")
    write(mcpctl.project_file, f"{mcpctl.project_file.read_text()}{ignored}\n")
    mcpctl("trust", "a", "--yes")
    word = "comand" if "comand" in ignored else "mcpServers"
    assert word in mcpctl("sync", "--client", "cursor").err
    mcpctl("sync", "--client", "cursor", "--check")
    assert word in mcpctl("sync", "--client", "cursor", "--check", "--strict", code=1).err
    assert word in mcpctl("validate", "--strict", code=5).text


def test_the_fix_of_a_failing_check_has_all_that_the_sync_needs(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "sh")
    mcpctl("sync", "--client", "cursor")
    write(mcpctl.project / ".cursor/mcp.json", {"mcpServers": {"a": {"command": "edited"}}})
    write(mcpctl.project_file, mcpctl.project_file.read_text() + '[mcp_servers.pulled]\ncommand = "npx"\n')
    hint = mcpctl("sync", "--client", "cursor", "--check", "--strict", code=1).err.splitlines()[-1]
    assert hint == " hint: To mend that: mcpctl trust && mcpctl sync --client cursor --force"
    mcpctl("trust", "pulled", "--yes")
    mcpctl("sync", "--client", "cursor", "--force")
    mcpctl("sync", "--client", "cursor", "--check", "--strict")


def test_a_misspelt_table_is_corrected_before_anything_is_pruned(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "sh")
    mcpctl("sync", "--client", "cursor")
    write(mcpctl.project_file, mcpctl.project_file.read_text().replace("mcp_servers", "mcp_server"))
    hint = mcpctl("sync", "--client", "cursor", "--check", "--strict", code=1).err.splitlines()[-1]
    assert hint.startswith(" hint: To mend that: mcpctl edit --scope project && ")


def test_a_patch_is_not_called_idle_while_the_file_below_it_cannot_be_read(mcpctl):
    mcpctl("add", "a", "--scope", "project", "--", "sh")
    mcpctl("disable", "a")
    write(mcpctl.project_file, mcpctl.project_file.read_text() + "[[")
    assert codes_of_doctor(mcpctl, "cursor") == {"invalid"}


def test_a_fix_for_a_scripts_server_names_its_owner(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--owner", "dotfiles", "--", "no-such-program")
    [found, _] = mcpctl("doctor", "--client", "cursor", "--json", code=1).json
    [row] = mcpctl("status", "--client", "cursor", "--json").json["servers"]
    assert row["problems"][0]["fix"] == found["fix"]
    mcpctl(*shlex.split(found["fix"].replace("FULL_PATH", "sh"))[1:])
    assert codes_of_doctor(mcpctl, "cursor") == {"missing"}


def test_a_synced_entry_that_became_invalid_is_still_ours(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "sh")
    mcpctl("sync", "--client", "cursor")
    write(mcpctl.user_file, mcpctl.user_file.read_text() + 'enabled = "no"\n')
    [row] = mcpctl("status", "--client", "cursor", "--json", code=None).json["servers"]
    assert row["state"] == "skipped" and "enabled" in row["detail"]


@pytest.mark.slow
def test_a_server_that_starts_in_a_client_is_not_plainly_ok_with_a_placeholder(mcpctl, plain):
    plain("a", flags="--scope user -e KEY=YOUR_API_KEY")
    mcpctl("sync", "--client", "codex")
    [verdict] = mcpctl("check", "--client", "codex", "--json").json
    assert verdict["status"] == "ok" and "placeholder" in verdict["warnings"][0]
