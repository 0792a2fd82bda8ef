"""The JSONC scanner, on documents in any layout."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clients import entries, user_file
from support.machine import write

from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Layout, Malformed
from mcpctl.formats.values import same

keys = st.sampled_from(["a", "b", "c", "//", '"}', "é\\"])
values = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "/* no */", "a,]", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(keys, values, max_size=4)
GAPS = ["", "", " ", "\n", "\n  ", "\n\t", "\n\n", " /* c, } */ ", ' // "c"\n', "/* a\nb */"]


def laid_out(draw, value):
    def gap():
        return draw(st.sampled_from(GAPS))

    if not isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, dict):
        members = [f"{json.dumps(key)}{gap()}:{gap()}{laid_out(draw, item)}" for key, item in value.items()]
    else:
        members = [laid_out(draw, item) for item in value]
    inner = ",".join(gap() + member + draw(st.sampled_from(["", "", "", *GAPS])) for member in members)
    inner += "," * (bool(members) and draw(st.booleans())) + gap()
    return f"{{{inner}}}" if isinstance(value, dict) else f"[{inner}]"


@st.composite
def documents(draw, contents=objects):
    data = draw(contents)
    text = draw(st.sampled_from(GAPS)) + laid_out(draw, data) + draw(st.sampled_from(GAPS))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))), data


@given(documents(), objects)
def test_any_document_becomes_any_other(document, new):
    text, old = document
    assert same(JSON.parse(text), old)
    assert same(JSON.parse(JSON.edit(text, old, new, Layout())), new)


settings_files = documents(
    objects | st.builds(lambda rest, servers: rest | {"servers": servers}, objects, objects)
)
blank_files = st.sampled_from([("", {}), ("\n", {}), ("// nothing yet", {}), ("// c\r\n", {})])


@pytest.mark.slow
@given(settings_files | blank_files, st.sampled_from(["", "\ufeff"]))
def test_sync_update_and_prune_give_back_the_same_bytes(mcpctl, document, mark):
    shutil.rmtree(mcpctl.home)
    path = write(user_file("vscode"), mark + document[0])
    for declaration in (
        'command = "x"\nargs = ["1"]',
        'command = "x"\nargs = ["2", "1"]\nenv.A = "1"',
        'url = "https://h"',
    ):
        write(mcpctl.user_file, f"[mcp_servers.new]\n{declaration}\n[mcp_servers.next]\ncommand = 'y'")
        mcpctl("sync")
    assert entries("vscode")["new"] == {"type": "http", "url": "https://h"}
    assert path.read_bytes().count(b"\r\n") == (
        path.read_bytes().count(b"\n") if "\r\n" in document[0] else 0
    )
    write(mcpctl.user_file, "")
    mcpctl("sync")
    assert path.read_bytes().decode() == mark + document[0]


@given(st.lists(st.sampled_from([*'{}[],:"/*\\\n1 ', '"a"', "//", "/*", "*/"]), max_size=12).map("".join))
def test_any_text_is_refused_or_can_be_edited(text):
    try:
        old = JSON.parse(text)
    except Malformed:
        return
    if isinstance(old, dict):
        assert JSON.parse(JSON.edit(text, old, old | {"new": [1]}, Layout())) == old | {"new": [1]}
