"""Only an entry's own bytes change, however the file is written and saved."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.machine import servers_in, write
from support.toml_files import assert_saved_alike, comments, files, fresh, parsed, read

from mcpctl.formats.syntax import Layout
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import same


@pytest.mark.slow
@given(files())
def test_add_update_and_remove_give_back_the_same_bytes(mcpctl, file):
    text, _ = file
    path = fresh(mcpctl, text)
    mcpctl("add", "new", "--scope", "user", "-e", "K=v", "--", "npx", "one")
    mcpctl("add", "new", "--scope", "user", "--url", "https://h", "-H", "X: 1")
    expected = parsed(text)
    expected["mcp_servers"]["new"] = {"url": "https://h", "http_headers": {"X": "1"}}
    assert parsed(read(path)) == expected
    assert_saved_alike(text, read(path))
    mcpctl("remove", "new", "--scope", "user")
    assert read(path) == text


@pytest.mark.slow
@given(files().filter(lambda file: file[1]), st.data())
def test_updating_and_removing_an_entry_leave_all_else(mcpctl, file, data):
    text, names = file
    name = data.draw(st.sampled_from(names))
    env = data.draw(st.sampled_from([{}, {"A": "1"}, {"A": "2", "B": "3"}, {"B": "3"}]))
    path = fresh(mcpctl, text)
    expected = copy.deepcopy(parsed(text))

    mcpctl("add", name, "--scope", "user", "--adopt", *(f"-e{k}={v}" for k, v in env.items()), "--", "d", "x")
    expected["mcp_servers"][name] = {"command": "d", "args": ["x"]} | ({"env": env} if env else {})
    assert parsed(read(path)) == expected
    assert comments(read(path)) == comments(text)
    assert_saved_alike(text, read(path))

    mcpctl("remove", name, "--scope", "user")
    del expected["mcp_servers"][name]
    assert parsed(read(path)) == expected
    own = f"# note on {name}"
    assert [c for c in comments(read(path)) if c != own] == [c for c in comments(text) if c != own]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = 1\n\n# on a\n[mcp_servers.a]\ncommand = 'x'\n\n# on b\n[b]\n", "x = 1\n\n# on b\n[b]\n"),
        ("# header\n[mcp_servers.a]\ncommand = 'x'\n", "# header\n"),
        ("[mcp_servers.a]\ncommand = 'x'\n# on b\n[b]\n", "# on b\n[b]\n"),
        (
            "x = 1\n# [mcp_servers.z]\n# url = 'u'\n# on a\n[mcp_servers.a]\nurl = 'u'\n",
            "x = 1\n# [mcp_servers.z]\n# url = 'u'\n",
        ),
        ("x = 1\n# section\n\n[mcp_servers.a]\ncommand = 'x'\n", "x = 1\n# section\n"),
        ("[mcp_servers.a]\ncommand = 'x'\n\n[b]\n\n[mcp_servers.a.env]\nA = '1'\n\n[c]\n", "[b]\n\n[c]\n"),
    ],
)
def test_which_comments_go_with_a_removed_server(mcpctl, before, after):
    write(mcpctl.local_file, before)
    mcpctl("remove", "a", "--force")
    assert read(mcpctl.local_file) == after


def test_a_new_server_lands_beside_the_others(mcpctl):
    write(mcpctl.local_file, "[mcp_servers.a]\ncommand = 'x'\n\n# on b\n[b]\n")
    mcpctl("add", "c", "--", "y")
    assert (
        read(mcpctl.local_file)
        == "[mcp_servers.a]\ncommand = 'x'\n\n[mcp_servers.c]\ncommand = \"y\"\n\n# on b\n[b]\n"
    )


def test_comments_inside_a_list_survive_an_update(mcpctl):
    write(mcpctl.local_file, "[mcp_servers.a]\ncommand = 'x'\nargs = [\n  '-y', # yes\n  'p@1', # pin\n]\n")
    mcpctl("add", "a", "--adopt", "--", "x", "-y", "p@2", "more")
    assert read(mcpctl.local_file).endswith('[\n  \'-y\', # yes\n  "p@2", # pin\n  "more",\n]\n')


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "flags", "after"),
    [
        ('args = [ "a" ]', "-- x a b", 'args = [ "a", "b" ]'),
        ('args = ["a",]', "-- x b a", 'args = ["b", "a",]'),
        ('args = [\n\t"a" # why\n]', "-- x a b", 'args = [\n\t"a", # why\n\t"b"\n]'),
        ('env = { A = "1" }', "-e A=1 -e B=2 -- x", 'env = { A = "1", B = "2" }'),
        ('env = {\n  A = "1",\n}', "-e A=1 -e B=2 -- x", 'env = {\n  A = "1",\n  B = "2",\n}'),
        ('env = {A="1" ,B="2"} # why', "-e A=1 -e B=3 -- x", 'env = {A="1" ,B="3"} # why'),
        ('\tenv.A = "1"\n\tcwd="."', "-e A=1 -e B=2 --cwd . -- x", '\tenv.A = "1"\n\tenv.B = "2"\n\tcwd="."'),
        ('  args=["a"]  # why', "--cwd C:\\new -- x b", "  args=[\"b\"]  # why\n  cwd = 'C:\\new'"),
    ],
    ids=range(8),
)
def test_a_change_follows_the_layout_and_the_opposite_one_undoes_it(mcpctl, before, flags, after, newline):
    def file(lines):
        return f"[mcp_servers.a]\ncommand = 'x'\n{lines}\n\n[b]\n".replace("\n", newline)

    write(mcpctl.local_file, file(before))
    mcpctl("add", "a", "--adopt", *flags.split())
    assert read(mcpctl.local_file) == file(after)
    mcpctl("add-toml", "-", stdin=file(before))
    assert read(mcpctl.local_file) == file(before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n\nargs = ['a']", "\nrequired = true"),
        ("\n# on args\nargs = ['a']\n", "\nrequired = true\n# on args\n"),
        ("\n\nargs = ['a']\n\nenv.A = '1'\n\nnote = 1\n", "\n\nnote = 1\nrequired = true\n"),
        ("\nargs = ['a']  # own\nnote = 1\n", "\nnote = 1\nrequired = true\n"),
        ("\r\nnote = '''\n'''\r\n\r\n", "\r\nnote = '''\n'''\r\nrequired = true\r\n\r\n"),
    ],
)
def test_a_key_leaves_no_gap_and_a_new_one_takes_no_comment(mcpctl, before, after):
    entry = "[mcp_servers]\r\n" * ("\r" in before) + "[mcp_servers.a]\ncommand = 'x'"
    write(mcpctl.local_file, entry + before)
    mcpctl("add", "a", "--adopt", "--required", "--", "x")
    assert read(mcpctl.local_file) == entry + after


def test_an_update_keeps_mixed_line_endings(mcpctl):
    text = "[mcp_servers.a]\r\ncommand = 'x'\r\nargs = [\"1\"]\nnote = '''\n'''\r\n"
    write(mcpctl.local_file, text)
    mcpctl("add", "a", "--adopt", "--", "x", "2")
    assert read(mcpctl.local_file) == text.replace("1", "2")


keys = st.sampled_from(["A", "command", "env", "args", "a b", "\\"])
values = st.recursive(
    st.sampled_from(["c", "1", "", "'\"\n", "\x1b", True, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, min_size=1, max_size=3),
    max_leaves=6,
)


@pytest.mark.slow
@given(
    files().filter(lambda file: file[1]),
    st.lists(st.dictionaries(keys, values, min_size=1), min_size=1, max_size=3),
)
def test_any_entry_becomes_any_other(file, versions):
    text, name = file[0].removeprefix("\ufeff"), file[1][0]
    for entry in versions:
        old = TOML.parse(text)
        new = old | {"mcp_servers": old["mcp_servers"] | {name: entry}}
        edited = TOML.edit(text, old, new, Layout())
        assert same(TOML.parse(edited), new)
        assert comments(edited) == comments(text)
        assert_saved_alike(text, edited)
        text = edited


@pytest.mark.slow
def test_other_peoples_files(mcpctl, samples):
    corpus = sorted((samples / "corpus" / "codex").glob("*.toml"))
    suite = sorted((samples / "toml-test").rglob("*.toml"))
    assert corpus and len(suite) == 220
    for sample in corpus + suite:
        path = fresh(mcpctl, sample.read_bytes())
        if sample.name == "japboy__dotfiles__2689e30.toml":
            assert ":47:" in mcpctl("list", code=5).err
            assert ":47:" in mcpctl("add", "probe", "--scope", "user", "--force", "--", "x", code=5).err
        else:
            assert [server["name"] for server in mcpctl("list", "--json").json] == sorted(servers_in(path))
            mcpctl("add", "probe", "--scope", "user", "--", "x")
            assert servers_in(path)["probe"] == {"command": "x"}
            mcpctl("remove", "probe", "--scope", "user")
        assert path.read_bytes() == sample.read_bytes(), sample
