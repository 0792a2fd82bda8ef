import os
from pathlib import Path

import pytest
from hypothesis import given
from support.entries import config_of, texts

from mcpctl.config import references


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("${A}/${A}", "one/one"),
        ("$<A> $<NONE:-d>", "one d"),
        ("${EMPTY:-d}|${EMPTY}|${NONE:-}", "d||"),
        ("${NONE:-${NONE:-$<A>}}!", "one!"),
        ("${A:-${NONE}}", "one"),
        ("$A $< $<1> $<A pa$$w }", "$A $< $<1> $<A pa$$w }"),
        ("$${A} $$<A>", "${A} $<A>"),
        ("${AGAIN}", "${A}"),
        ("${secret:x}", "${secret:x}"),
    ],
)
def test_references(mcpctl, text, expanded):
    os.environ.update(A="one", EMPTY="", AGAIN="${A}")
    mcpctl("add", "a", "--cwd", "${workspaceFolder}", "--", "x", text)
    assert config_of(mcpctl)["args"] == [expanded]
    assert config_of(mcpctl)["cwd"] == str(mcpctl.project)
    assert config_of(mcpctl, "--raw")["args"] == [text]


def test_an_unset_variable_is_a_problem_of_that_server_alone(mcpctl):
    mcpctl("add", "a", "-e", "X=${NOPE}", "--", "x")
    mcpctl("add", "b", "--", "x")
    assert [server["problems"] for server in mcpctl("list", "--json").json] == [
        ["env.X needs the variable NOPE, which is not set"],
        [],
    ]


@given(texts)
def test_escaped_text_expands_to_itself(text):
    assert references.Values({}, Path()).expand(references.parse(references.escape(text))) == text
