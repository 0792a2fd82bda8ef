import copy
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clients import entries
from support.machine import finish, servers_in, write
from support.toml_files import assert_saved_alike, files, fresh, parsed, read


def entry(mcpctl, name="a"):
    return mcpctl("get", name, "--json").json


def only_difference(before, after):
    """What went and what came, between the start and the end that both share."""
    start = len(os.path.commonprefix([before, after]))  # noqa: RUF071
    end = len(os.path.commonprefix([before[start:][::-1], after[start:][::-1]]))  # noqa: RUF071
    return before[start : len(before) - end], after[start : len(after) - end]


@pytest.mark.slow
@given(files().filter(lambda file: file[1]), st.data())
def test_only_that_keys_bytes_change_in_every_layout(mcpctl, file, data):
    text, names = file
    name = data.draw(st.sampled_from(names))
    path, expected = fresh(mcpctl, text), copy.deepcopy(parsed(text))
    key, is_new = data.draw(
        st.sampled_from(
            [("command", False), ("env.A", False), ("env.B", True), ("cwd", True), ("args", True)]
        )
    )
    table, _, leaf = key.rpartition(".")
    holder = expected["mcp_servers"][name][table] if table else expected["mcp_servers"][name]
    holder[leaf] = [*holder.get(leaf, []), "~Z~"] if key == "args" else "~Z~"

    mcpctl("set", name, f"{key}{'+=' if key == 'args' else '='}~Z~")
    after = read(path)
    assert parsed(after) == expected
    assert_saved_alike(text, after)
    if not is_new:
        gone, come = only_difference(text, after)
        assert (gone.strip("\"'"), come.strip("\"'")) == ("c" if key == "command" else "1", "~Z~")
        return
    # One piece of text is put in. It is the key with its value, or the item, and what sets it apart.
    own = rf'(?:(?:"[^"]*"|[\w.-])*{leaf} = )?\[?"~Z~"\]?'
    spans = [(start, start + len(after) - len(text)) for start in range(len(text) + 1)]
    pieces = [after[start:end] for start, end in spans if after[:start] + after[end:] == text]
    assert any(re.fullmatch(rf"[\s,]*{own}[\s,]*", piece) for piece in pieces), pieces
    had_args = key == "args" and len(holder[leaf]) > 1
    mcpctl("set", name, *(["args-=~Z~"] if had_args else ["--unset", key]))
    assert read(path) == text


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["env.DEBUG=1", "env.a.b=x=y"], {"env": {"DEBUG": "1", "a.b": "x=y"}}),
        (["enabled=false", "tool_timeout_sec=1.5"], {"enabled": False, "tool_timeout_sec": 1.5}),
        (["startup_timeout_ms=2000", "description=true"], {"startup_timeout_sec": 2, "description": "true"}),
        (["args=-y 'two words' a,b"], {"args": ["-y", "two words", "a,b"]}),
        (['args=["-y", "p"]', "args-=-y"], {"args": ["p"]}),
        (["args=-e A", "args+=-e", "args+=B"], {"args": ["-e", "A", "-e", "B"]}),
        (["profiles=a,b", "profiles+=b,c", "profiles-=a"], {"profiles": ["b", "c"]}),
        (["enabled_tools="], {"enabled_tools": []}),
        (["tools.fs.write.approval_mode=prompt"], {"tools": {"fs.write": {"approval_mode": "prompt"}}}),
        (["disabled_tools-=x", "--unset", "env.ABSENT"], {}),
    ],
)
def test_values_are_typed_by_the_model_and_a_second_run_changes_nothing(mcpctl, words, expected):
    mcpctl("add", "a", "--", "x")
    mcpctl("set", "a", *words)
    assert servers_in(mcpctl.local_file)["a"] == {"command": "x"} | expected
    assert mcpctl("set", "a", *words, "--json").outcomes == {"a": ("unchanged", None)}


@pytest.mark.parametrize(
    ("words", "written", "having"),
    [
        ("clients-=cursor", ["!cursor"], "codex gemini"),
        ("clients-=cursor clients-=codex,cursor", ["!cursor", "!codex"], "gemini"),
        ("clients-=cursor,codex clients+=codex", ["!cursor"], "codex gemini"),
        ("clients-=cursor clients+=cursor", None, "codex cursor gemini"),
        ("clients+=cursor", None, "codex cursor gemini"),
        ("clients-=cursor clients+=gemini", ["!cursor"], "codex gemini"),
        ("clients=cursor,codex clients-=cursor", ["codex"], "codex"),
        ("clients=codex,!cursor clients-=codex", [], ""),
        ("clients=codex,!codex,gemini", ["codex", "!codex", "gemini"], "gemini"),
        ("clients=codex,!cursor clients+=cursor", ["codex", "cursor"], "codex cursor"),
    ],
)
def test_a_client_is_taken_out_and_put_back_by_its_name_alone(mcpctl, words, written, having):
    mcpctl("add", "a", "-s", "user", "--", "x")
    mcpctl("sync", "--client", "codex,cursor,gemini")
    assert mcpctl("set", "a", *words.split()).err == ""
    assert servers_in(mcpctl.user_file)["a"].get("clients") == written
    assert [client for client in ("codex", "cursor", "gemini") if "a" in entries(client)] == having.split()
    mcpctl("validate", "--strict")


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("comand=x", "Did you mean 'command'?"),
        ("DEBUG=1", "env.DEBUG"),
        ("env=1", "env must be a table"),
        ("env.=1", "no key"),
        ("command.x=1", "no key"),
        ("enabled=maybe", "true or false"),
        ("tool_timeout_sec=-1", "greater than 0"),
        ("tool_timeout_sec=nan", "finite"),
        ("cwd+=x", "not a list"),
        ("clients+=cursr", "Did you mean 'cursor'"),
        ("clients-=cursr", "no client"),
        ("enabled_tools-=x", "disabled_tools+="),
        ("url=https://h", "keep one"),
        ("http_headers.A=1", "no effect"),
        ("env.A=${", "starts no reference"),
        ("args='open", "takes words"),
        ("--unset=command", "mcpctl remove"),
        ("--unset=comand", "Did you mean"),
        ("hunter2", "KEY=VALUE"),
    ],
)
def test_a_bad_key_or_value_writes_nothing(mcpctl, word, said):
    mcpctl("add", "a", "--", "x")
    before = mcpctl.files()
    result = mcpctl("set", "a", "description=fine", word, code=2)
    assert said in result.err and "hunter2" not in result.text
    assert mcpctl.files() == before


def test_the_files_own_spelling_is_changed(mcpctl):
    text = (
        '[mcp_servers.a]\nurl = "https://h"\nheaders = { A = "1" } # why\nrequest_timeout_ms = 5\ntypo = 1\n'
    )
    write(mcpctl.user_file, text)
    mcpctl("set", "a", "http_headers.A=2", "tool_timeout_sec=9", "--unset", "typo")
    expected = '[mcp_servers.a]\nurl = "https://h"\nheaders = { A = "2" } # why\ntool_timeout_sec = 9\n'
    assert mcpctl.user_file.read_text() == expected
    assert entry(mcpctl)["owner"] is None


def test_an_invalid_entry_is_mended_one_key_at_a_time(mcpctl):
    write(mcpctl.user_file, '[mcp_servers.a]\ncommand = "x"\nargs = "-y"\nenabled = "no"\n')
    mcpctl("set", "a", "args=-y")
    mcpctl("set", "a", "--unset", "enabled")
    mcpctl("validate", "--strict")


def test_a_higher_scope_gets_a_patch(mcpctl):
    mcpctl("add", "a", "-s", "user", "-e", "A=1", "--", "x", "one")
    declared = mcpctl.user_file.read_bytes()
    mcpctl("set", "a", "env.B=2", "args+=two", "env.A=1", "-s", "local")
    assert servers_in(mcpctl.local_file) == {"a": {"env": {"B": "2"}, "args": ["one", "two"]}}
    assert mcpctl.user_file.read_bytes() == declared and entry(mcpctl)["trusted"]
    mcpctl("set", "a", "command=y", "-s", "local", code=2)
    mcpctl("set", "a", "--unset", "env.A", "-s", "local", code=2)
    assert "the local scope overrides env.B" in mcpctl("set", "a", "env.B=3").err
    mcpctl("set", "a", "--unset", "env.B", "--unset", "args", "-s", "local")
    assert not mcpctl.local_file.exists()
    mcpctl("add", "b", "--", "x")
    mcpctl("set", "b", "cwd=x", "-s", "user", code=3)


def test_trust_is_kept_and_never_gained(mcpctl):
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "npx"\n[mcp_servers.b]\ncommand = "npx"\n')
    mcpctl("trust", "a", "--yes")
    for name in "ab":
        mcpctl("set", name, "env.A=1")
    assert (entry(mcpctl, "a")["trusted"], entry(mcpctl, "b")["trusted"]) == (True, False)


def test_the_owner_stays_and_sees_no_hand_edit(mcpctl):
    mcpctl("add", "a", "--owner", "dotfiles", "-e", "A=1", "--", "x")
    assert mcpctl("set", "a", "env.A=2", "--json", code=4).outcomes == {"a": ("refused", "owner-mismatch")}
    mcpctl("set", "a", "env.A=2", "env.B=3", "--force")
    assert entry(mcpctl)["owner"] == "dotfiles"
    assert "drops keys of 'a' (env.A, env.B)" in mcpctl("add", "a", "--owner", "dotfiles", "--", "y").err


def test_a_secret_stays_out_of_the_project_file_and_of_the_historys_lines(mcpctl):
    mcpctl("add", "a", "-s", "project", "--", "x")
    for words in (
        ["env.API_KEY=hunter2"],
        ["args+=--token", "args+=hunter2"],
        ['args=["--token", "hunter2"]'],
    ):
        assert mcpctl("set", "a", *words, "--json", code=4).outcomes == {"a": ("refused", "inline-secret")}
        mcpctl("set", "a", *words, "-s", "local")
        assert "hunter2" not in mcpctl("history").out
        mcpctl("undo")


@pytest.mark.slow
def test_parallel_runs_lose_no_key(mcpctl):
    mcpctl("add", "a", "--", "x")
    for process in [mcpctl.start("set", "a", f"env.V{n}=1") for n in range(6)]:
        finish(process).expect(0)
    assert len(servers_in(mcpctl.local_file)["a"]["env"]) == 6


def test_in_a_worktree_the_main_checkouts_entry_is_changed(repository):
    repository("add", "a", "--", "x")
    linked = repository.worktree()
    repository("set", "a", "cwd=sub", "-C", linked)
    assert servers_in(repository.local_file)["a"]["cwd"] == "sub" and entry(repository)["trusted"]
