"""`lock`, `outdated` and `update`, and the lock's life beside the other commands."""

import shutil

import pytest
from support.locks import exported, pin_by_hand, records_in
from support.machine import write
from support.servers import Plain, wait_for


def test_a_pin_stays_until_update_moves_it_and_undo_brings_it_back(mcpctl, image):
    lock, declared = mcpctl.project / ".mcp.lock", mcpctl.project_file.read_bytes()
    assert mcpctl("lock", "--json").outcomes == {"notes": ("added", None)}
    assert len(image.events("start")) == 1 and "images.example" not in lock.read_text()
    first = lock.read_bytes()

    second = image.release(2, read="Reads, and tells.")
    assert mcpctl("lock", "--json").outcomes == {"notes": ("unchanged", None)}
    [row] = mcpctl("outdated", "--json").json
    assert (row["name"], row["current"], row["latest"]) == ("notes", image.first, second)
    assert len(image.events("start")) == 1

    refused = mcpctl("update", code=4).err
    assert "-Reads.\n" in refused and "+Reads, and tells.\n" in refused and "--yes" in refused
    assert second in mcpctl("update", "--dry-run").out
    assert lock.read_bytes() == first
    mcpctl("update", "--yes")
    assert exported(mcpctl, "notes")[-2].endswith(second) and mcpctl("outdated", "--json").json == []
    assert mcpctl("update", "--json").outcomes == {"notes": ("unchanged", None)}

    assert "secret" not in mcpctl("undo").err
    assert lock.read_bytes() == first and exported(mcpctl, "notes")[-2].endswith(image.first)
    assert "+++" in mcpctl("history", 2).out
    mcpctl("undo")
    assert not lock.exists() and mcpctl.project_file.read_bytes() == declared


@pytest.mark.parametrize("command", [["check"], ["tools", "notes"], ["run", "notes"], ["serve"]])
def test_each_command_starts_the_pin(mcpctl, image, command):
    mcpctl("lock")
    image.log.unlink()
    with mcpctl.start(*command) as process:
        wait_for(lambda: image.events("start"))
        process.communicate()
    assert image.last_started.endswith(f":latest@{image.first}")


@pytest.mark.slow
def test_update_asks_on_a_terminal(mcpctl, image):
    mcpctl("lock")
    second = image.release(2)
    for answer, version in (("n", image.first), ("y", second)):
        session = mcpctl.terminal("update")
        session.expect_exact("Its tools are the same.")
        session.expect_exact("[y/N]")
        session.sendline(answer)
        session.read()
        assert records_in(mcpctl.project / ".mcp.lock")["notes"]["version"] == version


def test_a_version_that_does_not_start_leaves_the_old_pin(mcpctl, image):
    mcpctl("lock")
    before = (mcpctl.project / ".mcp.lock").read_bytes()
    image.release(2, is_broken=True)
    assert "keeps its pin" in mcpctl("update", "--yes", code=1).err
    assert (mcpctl.project / ".mcp.lock").read_bytes() == before


def test_one_failure_does_not_keep_the_others_out_of_the_lock(mcpctl, image, plain):
    plain("broken", "crash", flags="--scope project")
    assert "broken: exited" in mcpctl("lock", code=1).err
    assert list(records_in(mcpctl.project / ".mcp.lock")) == ["notes"]


def test_a_pin_is_part_of_what_is_trusted(mcpctl, image):
    mcpctl("lock")
    lock, other = mcpctl.project / ".mcp.lock", image.release(2)
    lock.write_text(lock.read_text().replace(image.first, other))
    for command in (["check"], ["run", "notes"], ["update", "--yes"], ["outdated"]):
        assert "has changed since you trusted it" in mcpctl(*command, code=4).err
    for change in (["set", "notes", "description=x"], ["disable", "notes"], ["enable", "notes"]):
        mcpctl(*change, "--scope", "project")
    mcpctl("rename", "notes", "other")
    mcpctl("undo")
    mcpctl("check", code=4)
    assert len(image.events("start")) == 1
    shown = mcpctl("trust", "--yes").out
    assert f"{image.first} -> {other}" in shown
    mcpctl("check")


def test_a_teammate_is_shown_the_pin_and_asked_when_it_goes(mcpctl, image):
    mcpctl("lock")
    shutil.rmtree(mcpctl.state)
    mcpctl("lock")
    assert image.first in mcpctl("trust", "--yes").out
    pin_by_hand(mcpctl.project_file, "notes")
    mcpctl("check", code=4)
    mcpctl("lock", code=4)
    assert len(image.events("start")) == 1


def test_sync_says_once_that_a_pin_is_gone(mcpctl, image):
    mcpctl("lock")
    mcpctl("sync", "--client", "cursor")
    write(mcpctl.project / ".mcp.lock", "version = 1\n[servers.other]\n")
    assert "To lock: mcpctl lock" in mcpctl("sync", "--client", "cursor").err
    assert "To lock" not in mcpctl("sync", "--client", "cursor").err
    assert "these have no pin" in mcpctl("outdated").err


def test_a_shipped_pin_is_not_trusted_by_adding_its_server(mcpctl, image):
    mcpctl("lock")
    mcpctl.project_file.unlink()
    shutil.rmtree(mcpctl.state)
    words = ["docker", "run", "-i", "--rm", "images.example:5000/team/notes"]
    mcpctl("add", "notes", "--scope", "project", "--", *words)
    mcpctl("check", code=4)


def test_the_lock_follows_rename_move_remove_and_undo(repository, image):
    mcpctl = repository
    team, local, user = (
        mcpctl.project / ".mcp.lock",
        mcpctl.project / ".mcp.local.lock",
        mcpctl.state / "config.lock",
    )
    mcpctl("lock")
    record, first = records_in(team)["notes"], team.read_bytes()
    steps = [
        (["rename", "notes", "memo"], team),
        (["set", "memo", "env.A=1"], team),
        (["move", "memo", "local"], local),
        (["move", "memo", "user"], user),
    ]
    for command, file in steps:
        assert "lock" not in mcpctl(*command).err
        assert {each: records_in(each) for each in (team, local, user) if each.exists()} == {
            file: {"memo": record}
        }
        assert exported(mcpctl, "memo")[-2].endswith(image.first)
        assert "local.lock" not in mcpctl.git("status", "--porcelain")
        mcpctl("lock", "--check")
    mcpctl("remove", "memo", "--all")
    assert not user.exists()
    for _ in range(len(steps) + 1):
        mcpctl("undo")
    assert team.read_bytes() == first and not local.exists() and not user.exists()
    mcpctl("check")


def test_undo_takes_one_record_back_after_later_changes(mcpctl, image, plain):
    mcpctl("lock")
    plain("second", flags="--scope project")
    mcpctl("lock")
    mcpctl("undo", 2)
    assert list(records_in(mcpctl.project / ".mcp.lock")) == ["second"]


def test_check_of_the_lock_starts_nothing_and_names_each_disagreement(mcpctl, image, plain):
    assert mcpctl("lock", "--check", "--json", code=1).outcomes == {"notes": ("added", "not-locked")}
    plain("gone", flags="--scope project")
    mcpctl("lock")
    assert "To lock: mcpctl lock" in mcpctl("set", "notes", "args=run -i team/notes:2").err
    mcpctl.project_file.write_text(mcpctl.project_file.read_text().partition("[mcp_servers.gone]")[0])
    plain("mine")
    mcpctl("disable", "mine")
    shutil.rmtree(mcpctl.state)
    before = mcpctl.snapshot()
    assert mcpctl("lock", "--check", "--json", code=1).outcomes == {
        "notes": ("updated", "stale"),
        "gone": ("removed", "not-declared"),
    }
    assert "nothing to check" in mcpctl("lock", "--check", "--scope", "user", code=1).err
    assert mcpctl.snapshot() == before
    mcpctl("trust", "--yes")
    mcpctl("lock")
    mcpctl("lock", "--check")
    assert image.last_started == f"team/notes:2@{image.first}"


def test_the_users_lock_is_beside_the_real_file(mcpctl, plain):
    plain("mine", flags="--scope user")
    real = write(mcpctl.base / "dotfiles" / "mcp.toml", mcpctl.user_file.read_text())
    mcpctl.user_file.unlink()
    mcpctl.user_file.symlink_to(real)
    mcpctl("lock")
    assert list(records_in(real.with_name("config.lock"))) == ["mine"]
    real.with_name("config.lock").rename(mcpctl.state / "config.lock")
    mcpctl("lock", "--check")


def test_a_patch_shapes_its_own_lock_and_never_the_teams(mcpctl, image):
    team, local = mcpctl.project / ".mcp.lock", mcpctl.project / ".mcp.local.lock"
    mcpctl("lock")
    before, second = team.read_bytes(), image.release(2, read="Reads.", more="More.")
    mcpctl("set", "notes", "args=run -i team/notes:beta", "--scope", "local")
    mcpctl("lock", "--check", "--scope", "project")
    mcpctl("lock", "--check", code=1)
    assert "does not count for you" in mcpctl("lock").err
    mcpctl("lock", "--check")
    assert "For you alone" in mcpctl("update", "--scope", "local", "--yes").err
    mcpctl("check")
    assert image.last_started == f"team/notes:beta@{second}" and team.read_bytes() == before
    assert list(records_in(local)["notes"]["extra_tools"]) == ["more"]


def test_a_patch_with_more_tools_keeps_the_teams_pin(mcpctl, plain):
    plain("notes", flags="--scope project")
    mcpctl("lock")
    before = (mcpctl.project / ".mcp.lock").read_bytes()
    mcpctl("set", "notes", "args+=tool=mine", "--scope", "local")
    assert mcpctl("check", "--json", code=1).json[0]["status"] == "changed"
    mcpctl("update", "--yes")
    mcpctl("check")
    assert (mcpctl.project / ".mcp.lock").read_bytes() == before


@pytest.mark.slow
def test_tools_that_differ_on_one_machine_are_accepted_for_that_one(mcpctl, changing):
    team, local = mcpctl.project / ".mcp.lock", mcpctl.project / ".mcp.local.lock"
    mcpctl("lock")
    before = team.read_bytes()
    changing.offer(read="Reads a note, in Oslo time.", echo="Says it back.")
    assert "mcpctl update notes --scope local" in mcpctl("update", code=4).err
    mcpctl("update", "notes", "--scope", "local", "--yes")
    for command in (["check"], ["lock"], ["lock", "--check"], ["update"], ["update", "notes", "-s", "local"]):
        mcpctl(*command)
    assert team.read_bytes() == before and not mcpctl.local_file.exists()
    mcpctl("rename", "notes", "memo")
    mcpctl("check")
    mcpctl("move", "memo", "local")
    assert "tools" in records_in(local)["memo"]
    mcpctl("undo")
    mcpctl("remove", "memo", "--all")
    assert not local.exists()


def test_a_server_that_needs_a_patch_to_start_can_be_locked(mcpctl, plain):
    plain("notes", flags="--scope project -e API_TOKEN=${NOT_SET}")
    mcpctl("set", "notes", "env.API_TOKEN=mine-1234", "--scope", "local")
    assert "only with your patch" in mcpctl("lock").err
    assert "echo" in records_in(mcpctl.project / ".mcp.lock")["notes"]["tools"]


def test_a_pin_alone_needs_neither_a_start_nor_the_servers_token(mcpctl, image):
    mcpctl("set", "notes", "lock_tools=false", "env.API_TOKEN=${NOT_SET}", "env.KEY=${secret:absent}")
    mcpctl("lock")
    mcpctl("lock", "--check")
    assert mcpctl("outdated", "--json").json == [] and not image.events("start")
    assert records_in(mcpctl.project / ".mcp.lock")["notes"].keys() == {"declared", "package", "version"}


def test_an_image_that_no_registry_has_can_go_without_a_pin(mcpctl, image):
    (mcpctl.base / "digest").unlink()
    assert "lock_version = false" in mcpctl("lock", code=1).err
    mcpctl("set", "notes", "lock_version=false")
    mcpctl("lock")
    assert records_in(mcpctl.project / ".mcp.lock")["notes"].keys() == {
        "declared",
        "no_pin",
        "tools",
        "launcher",
    }


def test_doctor_advises_a_lock_only_beside_servers_that_have_one(mcpctl, image):
    assert "lock" not in mcpctl("doctor").text
    mcpctl("lock")
    other = mcpctl("get", "notes", "--toml").out.replace("mcp_servers.notes", "mcp_servers.other")
    mcpctl("add-toml", "-", "--scope", mcpctl("get", "notes", "--json").json["scope"], stdin=other)
    advice = [each for each in mcpctl("doctor", "--json").json if each["code"] == "not-locked"]
    assert [(each["name"], each["fix"]) for each in advice] == [("other", "mcpctl lock")]
    mcpctl("lock")
    assert "lock" not in mcpctl("doctor").text


def test_a_lock_with_windows_line_endings_reads_and_stays_so(mcpctl, changing):
    changing.offer(read="Reads.\n\nIn two paragraphs.")
    mcpctl("lock")
    lock = mcpctl.project / ".mcp.lock"
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    mcpctl("check")
    mcpctl("rename", "notes", "memo")
    assert lock.read_bytes().count(b"\n") == lock.read_bytes().count(b"\r\n")


def test_a_worktree_uses_the_main_checkouts_local_lock(repository):
    server = Plain(repository.base / "log", "tools-from-file")
    server.offer(read="Reads.")
    repository("add", "mine", "--", *server.command)
    repository("lock")
    server.offer(read="Changed.")
    linked = repository.worktree()
    repository("check", "-C", linked, code=1)
    repository("update", "-C", linked, "--yes")
    repository("check")
