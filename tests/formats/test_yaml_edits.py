"""Only an entry's own bytes change, however the YAML is written and saved."""

import json
import math
import shutil
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.machine import write
from support.yaml_files import BLOCK_ENTRIES, SHARING_ENTRIES, comments, files

from mcpctl.errors import Failed, Invalid, InvalidFile
from mcpctl.formats import documents
from mcpctl.formats.syntax import Layout
from mcpctl.formats.values import MISSING, same, with_value
from mcpctl.formats.yaml import YAML

ENTRY = {"cmd": "x", "args": ["-y"], "envs": {}}


def edited(text, new):
    result = YAML.edit(text, YAML.parse(text), new, Layout())
    assert same(YAML.parse(result), new), result
    return result


def changed(text, path, value):
    return edited(text, with_value(YAML.parse(text), ("extensions", *path.split(".")), value))


def assert_same_line_endings(before, after):
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in before else 0)


keys = st.sampled_from(["A", "cmd", "envs", "args", "k", "a: b", "1", "<<"])
values = st.recursive(
    st.sampled_from(["a", "c", "1", "", "'\"\n", "a, b", "\x1b", True, None, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
entries = st.dictionaries(keys, values)


@pytest.mark.slow
@given(files(), entries, entries)
def test_add_update_and_remove_give_back_the_same_bytes(file, first, second):
    text, _ = file
    result = changed(changed(changed(text, "new", first), "other", ENTRY), "new", second)
    assert_same_line_endings(text, result)
    assert edited(changed(result, "new", MISSING), YAML.parse(text)) == text


@pytest.mark.slow
@given(files(BLOCK_ENTRIES + SHARING_ENTRIES[:2]).filter(lambda file: file[1]), st.data())
def test_any_entries_become_any_others(file, data):
    text, names = file
    for _ in range(2):
        old = YAML.parse(text)
        changes = data.draw(
            st.dictionaries(st.sampled_from([*names, "new"]), entries | st.none(), min_size=1)
        )
        servers = {name: entry for name, entry in (old["extensions"] | changes).items() if entry is not None}
        result = edited(text, old | {"extensions": servers})
        may_go = ["# deep", *(f"# note on {name}" for name in names if name not in servers)]
        assert [c for c in comments(result) if c not in may_go] == [
            c for c in comments(text) if c not in may_go
        ]
        assert_same_line_endings(text, result)
        text = result


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 3)
@given(files(), st.sampled_from(["", "\ufeff"]), st.booleans())
def test_syncing_a_server_in_and_out_gives_back_the_same_bytes(mcpctl, file, bom, is_renamed):
    content = (bom + file[0]).encode()
    shutil.rmtree(mcpctl.state, ignore_errors=True)
    path = write(mcpctl.home / ".config/goose/config.yaml", content)
    mcpctl("add", "new", "--scope", "user", "--", "x")
    mcpctl("sync", "--client", "goose")
    assert YAML.parse(path.read_text(encoding="utf-8-sig"))["extensions"]["new"]["cmd"] == "x"
    if is_renamed:
        mcpctl("rename", "new", "newer")
        mcpctl("sync", "--client", "goose")
    mcpctl("remove", "newer" if is_renamed else "new", "--scope", "user")
    mcpctl("sync", "--client", "goose")
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "extensions:\n  n1:\n    args:\n    - x\n"),
        ("# only", "# only\nextensions:\n  n1:\n    args:\n    - x"),
        ("---\n...\n", "---\nextensions:\n  n1:\n    args:\n    - x\n...\n"),
        ("extensions: # c\n\nb: 1\n", "extensions: # c\n  n1:\n    args:\n    - x\n\nb: 1\n"),
        ("extensions: {}\n", "extensions: {n1: {args: [x]}}\n"),
        ('{"extensions": {}}', '{"extensions": {"n1": {"args": ["x"]}}}'),
        ("extensions: {\n  a: 1 # c\n }\n", "extensions: {\n  a: 1, # c\n  n1: {args: [x]}\n }\n"),
        ("a: |\n  open", "extensions:\n  n1:\n    args:\n    - x\na: |\n  open"),
        (
            "extensions:\n   a:\n      b:\n        - 1\n\n# c\n",
            "extensions:\n   a:\n      b:\n        - 1\n   n1:\n      args:\n        - x\n\n# c\n",
        ),
    ],
)
def test_a_new_entry_follows_the_layout(before, after):
    assert changed(before, "n1", {"args": ["x"]}) == after
    assert edited(after, YAML.parse(before)) == before


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("cmd:  'c'  # why\nk: \"v\"", "cmd", "d", 'cmd:  d  # why\nk: "v"'),
        ("args:\n- a # 1\n- b # 2", "args", ["z", "a", "c"], "args:\n- z\n- a # 1\n- c # 2"),
        ("args: [ a,  'b' ]", "args", ["a", "b", "c"], "args: [ a,  'b', c ]"),
        ("envs: # why\n  A: 1\nk: v", "envs", {}, "envs: {} # why\nk: v"),
        ("envs:\n  A: 0x1\n  # on B\n  B: 2", "envs.B", MISSING, "envs:\n  A: 0x1\n  # on B"),
        ("text: |\n  old\n\nk: v", "text", "new\n", 'text: "new\\n"\n\nk: v'),
        ("envs: *base", "envs.B", 2, "envs: {A: 1, B: 2}"),
        ("<<: *base\nk: v", "A", 2, "<<: *base\nk: v\nA: 2"),
        ("envs: {<<: *base}", "envs.B", 2, "envs: {<<: *base, B: 2}"),
    ],
)
def test_an_update_changes_only_what_differs(before, path, value, after):
    def file(lines):
        indented = "".join(f"    {line}\n" if line else "\n" for line in lines.split("\n"))
        return f"base: &base {{A: 1}}\nextensions:\n  a:\n{indented}"

    assert changed(file(before), f"a.{path}", value) == file(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "  z: 1\n\n  # on a\n  a:\n    k: v\n    # in a\n\n  # on b\n  b: 1\n",
            "  z: 1\n\n  # on b\n  b: 1\n",
        ),
        ("  # old:\n  #   cmd: c\n  # on a\n  a: 1\n", "  # old:\n  #   cmd: c\n"),
        ("  z: |+\n    text\n  a: 1\n\n  b: 1\n", "  z: |+\n    text\n  b: 1\n"),
        ("  z: |\n    text\n  a: 1", "  z: |\n    text\n"),
    ],
)
def test_which_lines_go_with_a_removed_entry(before, after):
    assert changed(f"extensions:\n{before}", "a", MISSING) == f"extensions:\n{after}"


@pytest.mark.parametrize(
    ("text", "path", "value", "line"),
    [
        ("extensions:\n  a: &a {k: 1}\n  b: *a\n", "a.k", 2, 3),
        ("extensions:\n  a: &a\n    k: 1\n  b:\n    <<: *a\n", "a.new", 2, 5),
        ("x: &k 0\nextensions:\n  a:\n    k: &k 1\nother: *k\n", "a", MISSING, 5),
        ("extensions: {a: {k: &k 1}}\nother: *k\n", "a.k", 2, 2),
        ("extensions: &all\nother: *all\n", "new", ENTRY, 2),
        ("all: &all {}\nextensions: *all\n", "new", ENTRY, 2),
        ("all: &all {extensions: {}}\n<<: *all\n", "new", ENTRY, 2),
        ("base: &base {k: 1}\nextensions:\n  a:\n    <<: *base\n    k: 2\n    j: 3\n", "a.k", MISSING, 4),
    ],
)
def test_an_edit_that_would_reach_another_place_is_refused(text, path, value, line):
    with pytest.raises(Failed, match=f"on line {line} of the YAML file"):
        changed(text, path, value)


def test_an_anchor_can_go_together_with_its_aliases():
    assert edited("extensions:\n  a: &a {k: 1}\n  b: *a\n", {"extensions": {}}) == "extensions:\n"


def test_scalars_are_read_as_goose_reads_them():
    texts = ["yes", "on", "1:30", "2024-01-01", "007", "1_000", "="]
    others = {"~": None, "True": True, "0o17": 15, "0x1F": 31, "-3": -3, "1e3": 1000.0, "-.inf": -math.inf}
    others |= {"'1'": "1", "!!str 1": "1", "!!int '1'": 1, "!!python/name:os.system x": "x"}
    parsed = YAML.parse("".join(f"- {each}\n" for each in [*texts, *others]))
    assert same(parsed, [*texts, *others.values()])
    assert YAML.parse("1: a\ntrue: b\n") == {"1": "a", "true": "b"}


LOOKALIKES = [
    "yes",
    "Off",
    "1:30",
    "2024-01-01",
    "0o17",
    "1e3",
    "1_0",
    "~",
    "<<",
    "=",
    "---",
    "- a",
    "a #b",
    "a:",
]


@given(
    st.sampled_from(LOOKALIKES) | st.text(),
    st.floats() | st.integers(),
    st.sampled_from(["", "k: {}\n", "{}"]),
)
def test_both_versions_of_yaml_read_what_is_written(string, number, text):
    data = {"k": {string: [string, number]}}
    assert same(yaml.safe_load(edited(text, data)), data)


def test_a_value_that_is_not_unicode_is_refused():
    with pytest.raises(Invalid, match="not valid Unicode"):
        edited("", {"k": "\udc80"})


def test_a_json_document_stays_json():
    text = json.dumps({"extensions": {"a": ENTRY}}, indent=2)
    assert json.loads(changed(text, "b", ENTRY)) == {"extensions": {"a": ENTRY, "b": ENTRY}}


BOMB = "a0: &a0 [hunter2]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
BAD_FILES = {
    "1:11: invalid YAML: mapping values": "a: hunter2: b\n",
    "2:1: invalid YAML: found character": "a:\n\thunter2: b\n",
    "unexpected end of stream": "a: 'hunter2\n",
    "2:1: invalid YAML: a second document": "a: 1\n---\nb: hunter2\n",
    "2:1: invalid YAML: a key appears twice": "hunter2: 1\n'hunter2': 2\n",
    "no anchor": "a: *hunter2\n",
    "inside the value": "a: &hunter2 [*hunter2]\n",
    "aliases repeat more": BOMB,
    "a key must be text": "[hunter2]: 1\n",
    "1:6: invalid YAML: a key must be text": "a: {?}\nb: hunter2\n",
    "2:3: invalid YAML": "a: 1\nb:\xa0hunter2\nc: 1\n",
    "needs a map": "<<: hunter2\n",
    "1:11: invalid YAML: a control character": "a: hunter2\rb: 1\r",
    "undefined tag handle": "a: !hunter2!x 1\n",
    "nesting": "a: " + "[" * 200_000,
    "nesting limit of 100": "- " * 200_000,
    "number is too long": "a: " + "1" * 5000,
    "object at the top": "hunter2\n",
}


@pytest.mark.parametrize("problem", BAD_FILES)
def test_a_bad_file_gives_an_error_that_quotes_nothing(problem):
    with pytest.raises(InvalidFile, match=problem) as raised:
        documents.parse(BAD_FILES[problem], "config.yaml", YAML)
    assert "hunter2" not in raised.value.problem.in_full


def test_comments_are_told_from_hashes_in_values():
    assert not YAML.has_comments("'#': a#b\nc: |\n  # text\n")
    assert YAML.has_comments("c: | # why\n  text\n")


def test_an_empty_file_needs_no_library(mcpctl):
    code = "import sys; from mcpctl.formats.yaml import YAML; print(YAML.parse(''), 'yaml' in sys.modules)"
    assert mcpctl.execute([sys.executable, "-c", code]).out.strip() == "{} False"
