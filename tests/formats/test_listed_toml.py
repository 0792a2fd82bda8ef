"""A list of named tables reads as a table by name, and only an item's own bytes change."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.toml_files import FOREIGN, NAMES, assert_saved_alike, comments

from mcpctl.errors import InvalidFile
from mcpctl.formats import documents
from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout
from mcpctl.formats.toml import TOML
from mcpctl.formats.toml.listed import ListedToml
from mcpctl.formats.values import MISSING, same, with_value

LISTED = ListedToml("mcp_servers", "name")
ITEMS = [
    '[[mcp_servers]]\nname = {name}\ncommand = "c"\nenv = {{ A = "1" }}\n',
    "  [[ 'mcp_servers' ]] # own\n  command='c'\n  name={name}\n  env.A='1'\n",
    '[[mcp_servers]]\nname = {name}\nargs = [\n  "]", # own\n]\n\n[ mcp_servers . env ]\nA = "1"\n',
    '[[mcp_servers]]\nname = {name}\n[between.{name}]\n[mcp_servers.env]\nA = "1"\n',
    '[[mcp_servers]]\nname = {name}\n[[mcp_servers.args]]\nA = "1"\n[[mcp_servers.args]]\n',
]


@st.composite
def files(draw):
    names = draw(st.lists(st.sampled_from(NAMES), unique=True, max_size=3))
    quoted = [json.dumps(name) for name in names]
    blocks = [form.format(n=n) for n, form in enumerate(draw(st.lists(st.sampled_from(FOREIGN), max_size=3)))]
    text = "# file header\n" + "top = 1\n" * draw(st.booleans())
    items = [f'{{ name = {name}, command = "c", env = {{ A = "1" }} }}' for name in quoted]
    layout = draw(st.sampled_from(["sections", "sections", "inline", "inline lines"]))
    if layout == "sections":
        blocks += [draw(st.sampled_from(ITEMS)).format(name=name) for name in quoted]
    elif layout == "inline":
        text += f"mcp_servers = [{', '.join(items)}] # all\n"
    else:
        text += "mcp_servers = [\n" + "".join(f"    {item},\n" for item in items) + "]\n"
    for block in draw(st.permutations(blocks)):
        text += draw(st.sampled_from(["", "\n", "\n\n"])) + block
    text += draw(st.sampled_from(["", "\n", "# the end\n"]))
    text = text.removesuffix("\n") if draw(st.booleans()) else text
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))), names


def edited(text, new):
    result = LISTED.edit(text, LISTED.parse(text), new, Layout())
    assert same({"mcp_servers": {}} | LISTED.parse(result), {"mcp_servers": {}} | new), result
    return result


def changed(text, name, entry):
    return edited(text, with_value(LISTED.parse(text), ("mcp_servers", name), entry))


keys = st.sampled_from(["A", "command", "env", "args", "a b"])
values = st.recursive(
    st.sampled_from(["c", "1", "", "'\"\n", True, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, min_size=1, max_size=3),
    max_leaves=6,
)
entries = st.dictionaries(keys, values)


@pytest.mark.slow
@given(files(), entries, entries)
def test_add_update_and_remove_give_back_the_same_bytes(file, first, second):
    text, _ = file
    result = changed(changed(changed(text, "new", first), "new.2", {}), "new", second)
    assert_saved_alike(text, result)
    assert edited(changed(result, "new", MISSING), LISTED.parse(text)) == text


@pytest.mark.slow
@given(files().filter(lambda file: file[1]), st.data())
def test_any_entries_become_any_others(file, data):
    text, names = file
    old = LISTED.parse(text)
    changes = data.draw(st.dictionaries(st.sampled_from([*names, "new"]), entries | st.none(), min_size=1))
    servers = {name: entry for name, entry in (old["mcp_servers"] | changes).items() if entry is not None}
    result = edited(text, old | {"mcp_servers": servers})
    assert {"# file header", "# kept", "# all"} & set(comments(text)) <= set(comments(result))
    assert ("\r\n" in text) or "\r" not in result


def test_a_whole_document_is_a_list_of_tables():
    text = edited("", {"mcp_servers": {"a": {"command": "c", "env": {"A": "1"}}, "b": {}}})
    assert (
        text
        == '[[mcp_servers]]\nname = "a"\ncommand = "c"\nenv = { A = "1" }\n\n[[mcp_servers]]\nname = "b"\n'
    )
    assert edited("", {"mcp_servers": {}}) == "mcp_servers = []\n"


TWO = "[[mcp_servers]]\nname = 'a'\n[mcp_servers.env]\nA = '1'\n"
TWO += "\n# on b\n[[mcp_servers]]\nname = 'b' # own\nk = 1\n"


def test_the_list_reads_as_a_table_by_name():
    assert LISTED.parse(TWO) == {"mcp_servers": {"a": {"env": {"A": "1"}}, "b": {"k": 1}}}


def test_a_removed_item_takes_its_tables_and_its_comment():
    assert changed(TWO, "a", MISSING) == TWO[TWO.index("# on b") :]
    assert changed(TWO, "b", MISSING) == TWO[: TWO.index("\n# on b")]


def test_a_renamed_item_stays_in_its_place():
    new = {"mcp_servers": {"b": {"k": 1}, "z": {"env": {"A": "1"}}}}
    assert edited(TWO, new) == TWO.replace("'a'", '"z"')


def test_the_way_back_holds_only_what_changed():
    revision, old = Revision(TWO), LISTED.parse(TWO)
    LISTED.revise(revision, old, with_value(old, ("mcp_servers", "a", "env", "A"), "2"), Layout())
    assert [splice.text for splice in revision.way_back()] == ["A = '1'\n"]


def test_an_inline_item_keeps_its_own_text_when_its_neighbour_goes():
    text = "mcp_servers = [\n  {name='a', k=1}, # on a\n  {name='b', k=1}, # on b\n]\n"
    assert edited(text, {"mcp_servers": {"b": {"k": 2}}}) == "mcp_servers = [\n  {name='b', k=2}, # on b\n]\n"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            "[[mcp_servers]]\nname = 'hunter2'\n[[mcp_servers]]\n",
            ":3:1: .* item 2 of 'mcp_servers' needs a 'name'",
        ),
        ("x = 1\nmcp_servers = [{name = 1}]\n", ":2:1: .* item 1 of 'mcp_servers' needs a 'name'"),
        ("[[mcp_servers]]\nname = 'hunter2'\n" * 2, ":3:1: .* item 2 .* same 'name' as item 1"),
        ("x = 1\n[mcp_servers.hunter2]\n", ":2:1: .* must be a list of tables"),
        ("mcp_servers = ['hunter2']\n", ":1:1: .* must be a list of tables"),
    ],
)
def test_a_list_that_cannot_be_read_by_name_gives_an_error(text, problem):
    with pytest.raises(InvalidFile, match=problem) as raised:
        documents.parse(text, "config.toml", LISTED)
    assert "hunter2" not in raised.value.problem.in_full


def test_history_can_tell_it_from_plain_toml():
    assert LISTED.name == TOML.name == TOML.id != LISTED.id


def test_reading_needs_no_tomlkit(mcpctl):
    code = "import sys; from mcpctl.formats.toml.listed import ListedToml\n"
    code += "ListedToml('a', 'b').parse('a = []'); print(*sys.modules)"
    assert "tomlkit" not in mcpctl.execute([sys.executable, "-c", code]).expect(0).out.split()
