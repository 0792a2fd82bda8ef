"""After a merge, `lock` and `sync` make the generated files whole."""

import re

import pytest
from support.clients import entries
from support.locks import records_in
from support.machine import write
from support.servers import Plain
from support.team import GATE, MEND, found, merging, resolve_the_config

from mcpctl.clients.registry import all_clients

WITH_PROJECT_FILES = [each.id for each in all_clients() if each.project_files]
CURSORS, CODEXS = ".cursor/mcp.json", ".codex/config.toml"


def diverge(author, ours, theirs, command="merge"):
    author.git("checkout", "-q", "-b", "other")
    theirs()
    author.commit()
    author.git("checkout", "-q", "main")
    ours()
    author.commit()
    conflicted = merging(author, "other", command)
    if ".mcp.toml" in conflicted:
        resolve_the_config(author)
    return conflicted


def adding(author, name, then=lambda: None):
    return lambda: (author("add", name, "-s", "project", "--", "server", name), then())


def replacing(author, file, old, new):
    def replace():
        text = (author.project / file).read_text()
        assert old in text
        write(author.project / file, text.replace(old, new, 1))

    return replace


@pytest.fixture
def author(repository):
    return found(repository, ["codex", "cursor"], "one")


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick", "merge --squash"])
@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_two_branches_that_each_add_a_server(repository, command, style):
    author = found(repository, WITH_PROJECT_FILES, "retired", "zero", "one")
    author.git("config", "merge.conflictStyle", style)
    retiring = lambda: author("remove", "retired", "-s", "project")  # noqa: E731
    conflicted = diverge(author, adding(author, "a"), adding(author, "b", retiring), command)
    assert len(conflicted) >= len(WITH_PROJECT_FILES)
    author(*GATE, code=1)
    before = author.files()
    assert author("sync", "--json").json["changed"]
    author(*GATE)
    assert sorted(entries("cursor", author.project / CURSORS)) == ["a", "b", "one", "zero"]
    assert not author("sync", "--json").json["changed"]
    author("undo")
    assert author.files() == before


def test_both_change_one_server_and_the_resolved_config_decides(author):
    diverge(author, lambda: author("set", "one", "args=ours"), lambda: author("set", "one", "args=theirs"))
    replacing(author, ".mcp.toml", "ours", "neither")()
    author(*MEND)
    assert entries("codex", author.project / CODEXS)["one"]["args"] == ["neither"]


def test_what_either_side_wrote_by_hand_is_kept(author):
    def by_hand(side, key):
        def write_it():
            server = f'"{side}": {{"command": "x"}},\n    "one": {{\n      "{key}": ["read"],'
            replacing(author, CURSORS, '"one": {', server)()
            codex = author.project / CODEXS
            write(
                codex, f"{key} = 1\n{codex.read_text()}\n# Why {side}.\n[mcp_servers.{side}]\ncommand = 'x'\n"
            )

        return write_it

    ours, theirs = by_hand("ours", "autoApprove"), by_hand("theirs", "alwaysAllow")
    assert {CURSORS, CODEXS} < {*diverge(author, adding(author, "a", ours), adding(author, "b", theirs))}
    author("sync")
    cursors, text = entries("cursor", author.project / CURSORS), (author.project / CODEXS).read_text()
    assert (
        sorted(cursors)
        == sorted(entries("codex", author.project / CODEXS))
        == ["a", "b", "one", "ours", "theirs"]
    )
    assert cursors["one"]["autoApprove"] == cursors["one"]["alwaysAllow"] == ["read"]
    assert all(
        each in text for each in ("# Why ours.", "# Why theirs.", "autoApprove = 1", "alwaysAllow = 1")
    )


@pytest.mark.parametrize(
    ("new", "why"),
    [
        ('{{\n  "theme": "{}",', "both sides have changed theme"),
        ('{{\n  "theme": 1, // As {} like it.', "a comment would be lost"),
    ],
)
def test_a_conflict_in_what_is_not_mcpctls_is_refused(author, new, why):
    ours, theirs = (replacing(author, CURSORS, "{", new.format(side)) for side in ("we", "they"))
    diverge(author, adding(author, "a", ours), adding(author, "b", theirs))
    before = (author.project / CURSORS).read_bytes()
    assert why in author("sync", code=4).err and (author.project / CURSORS).read_bytes() == before
    assert sorted(entries("codex", author.project / CODEXS)) == ["a", "b", "one"]
    author.git("checkout", "--ours", CURSORS)
    author("sync")
    author(*GATE)


@pytest.mark.parametrize("entry", ['"mine": {{"command": "{}"}},\n"one": {{', '"one": {{\n"note": "{}",'])
def test_so_is_one_in_an_undeclared_server_or_an_added_key(author, entry):
    diverge(author, *(replacing(author, CURSORS, '"one": {', entry.format(side)) for side in "ab"))
    assert "both sides have changed" in author("sync", code=4).err


def test_an_edit_of_the_conflicted_file_is_not_overwritten(author):
    diverge(author, adding(author, "a"), adding(author, "b"))
    replacing(author, CURSORS, '"one": {', '"mine": {"command": "x"}, "one": {')()
    assert "edited since" in author("sync", code=4).err and "mine" in (author.project / CURSORS).read_text()


def test_line_endings_of_the_checkout_stay(author):
    author.git("config", "core.autocrlf", "true")
    diverge(author, adding(author, "a"), adding(author, "b"))
    author("sync")
    for file in (CURSORS, CODEXS):
        assert not re.search(rb"(?<!\r)\n|<<<", (author.project / file).read_bytes())


def test_nothing_is_touched_before_the_config_is_resolved(author):
    diverge(author, adding(author, "a"), adding(author, "b"))
    author.git("checkout", "--merge", ".mcp.toml")
    before = author.files()
    for command in ("sync", "lock"):
        assert "merge conflict" in author(command, code=5).err
    assert author.files() == before


@pytest.fixture
def locked(author):
    """Declares and locks a real server."""
    server = Plain(author.base / "server.log", "tools-from-file")
    server.offer(read="Reads.\nIt is quick.")

    def declare(name):
        author("add", name, "-s", "project", "--", *server.command, name)
        author("lock")

    author("add", "zero", "-s", "project", "--", *server.command)
    author("remove", "one", "-s", "project")
    author("lock")
    author.commit()
    declare.server = server
    return declare


@pytest.mark.parametrize("command", [["lock"], ["sync"], [*MEND, "--locked"]])
def test_a_lock_is_united_by_server_and_nothing_is_started(author, locked, command):
    lock, sides = author.project / ".mcp.lock", {}

    def locking(name):
        return lambda: (locked(name), sides.update(records_in(lock)))

    assert len(diverge(author, locking("a"), locking("b"))) == 4
    assert "mcpctl lock" in author(*GATE, code=5).err
    starts, before = len(locked.server.events("start")), (lock.read_bytes(), author.files())
    assert author(*command, "--json").json["changed"]
    assert records_in(lock) == sides and len(locked.server.events("start")) == starts
    author(*GATE, "--locked")
    author("undo")
    assert (lock.read_bytes(), author.files()) == before


@pytest.mark.parametrize("how_far", ["added", "committed"])
def test_markers_that_were_added_or_committed_are_mended_too(author, locked, how_far):
    diverge(author, lambda: locked("a"), lambda: locked("b"))
    author.git("add", "-A") if how_far == "added" else author.commit()
    author(*GATE, code=5)
    author("sync")
    author(*GATE, "--locked")


def test_so_is_a_table_that_git_has_put_into_a_file_twice(repository):
    author = found(repository, ["codex"], "one", "two", "three")
    codex, same = author.project / CODEXS, '[mcp_servers.same]\ncommand = "server"\nargs = ["same"]\n'
    at_the_top = adding(
        author, "same", lambda: write(codex, f"{same}\n{codex.read_text().replace(same, '').rstrip()}\n")
    )
    assert diverge(author, at_the_top, adding(author, "same")) == []
    author(*GATE, code=5)
    author("sync")
    assert sorted(entries("codex", codex)) == ["one", "same", "three", "two"]


def updating(author, locked, description):
    return lambda: (locked.server.offer(read=description), author("update", "--yes"))


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_only_a_server_that_both_have_changed_needs_an_answer(author, locked, side):
    """The markers are inside a text, so this lock still parses."""
    lock = author.project / ".mcp.lock"
    ours, theirs = (updating(author, locked, f"Reads {each}.\nIt is quick.") for each in ("ours", "theirs"))
    assert diverge(author, ours, theirs) == [".mcp.lock"]
    before = lock.read_bytes()
    refused = author("lock", code=4).err
    assert "-Reads ours." in refused and "+Reads theirs." in refused and "--on-conflict" in refused
    assert "mcpctl lock" in author("sync", code=5).err and lock.read_bytes() == before
    author("lock", "--on-conflict", side)
    assert records_in(lock)["zero"]["tools"]["read"]["description"] == f"Reads {side}.\nIt is quick."


@pytest.mark.slow
def test_a_terminal_is_asked(author, locked):
    diverge(author, *(updating(author, locked, each) for each in ("Ours.", "Theirs.")))
    session = author.terminal("lock")
    session.expect_exact("[ours/theirs]")
    session.sendline("t")
    session.read()
    assert records_in(author.project / ".mcp.lock")["zero"]["tools"]["read"]["description"] == "Theirs."


def test_the_record_that_fits_the_resolved_entry_needs_no_question(author, locked):
    def changing(word):
        return lambda: (author("set", "zero", f"args+={word}"), author("lock"))

    assert ".mcp.lock" in diverge(author, changing("ours"), changing("theirs"))
    resolve_the_config(author, "theirs")
    starts = len(locked.server.events("start"))
    author("lock")
    author(*GATE, "--locked")
    assert len(locked.server.events("start")) == starts


def test_a_tool_that_quotes_a_marker_is_no_conflict(author, locked):
    updating(author, locked, "Finds:\n<<<<<<< HEAD\n=======\n>>>>>>> other")()
    author(*GATE, "--locked")
