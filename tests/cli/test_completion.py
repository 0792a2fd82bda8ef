import re
import sys

import pytest
from support.machine import MCPCTL, write

from mcpctl.cli.completion.candidates import candidates_for


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("get ", "mine shared team"),
        ("remove team s", "shared"),
        ("get team ", ""),
        ("get -s project ", "shared team"),
        ("get --scope = user ", "mine shared"),
        ("-C ../other get ", "far mine shared"),
        ("get --config ../other/.mcp.toml ", "far shared team"),
        ("-C absent get ", ""),
        ("move team ", "user project local"),
        ("use ", "work"),
        ("secret get ", "key"),
        ("secret ", ""),
        ("import --client cu", "cursor"),
        ("add a -- ", ":paths"),
        ("add a --description ", ""),
        ("from-a-later-version ", ""),
    ],
)
def test_what_fits(mcpctl, line, offered):
    write(
        mcpctl.user_file,
        '[mcp_servers]\nmine = { url = "${secret:key}", profiles = ["work"] }\nshared.url = "h"\n',
    )
    write(
        mcpctl.project_file,
        '[mcp_servers]\nteam.command = "x"\nshared.enabled = false\n"\\u001b".command = "x"\n',
    )
    write(mcpctl.base / "other/.mcp.toml", '[mcp_servers.far]\ncommand = "x"\n')
    assert candidates_for(line.split(" ")) == offered.split()


def test_a_name_is_completed_without_typer_or_pydantic_and_beside_a_broken_file(mcpctl):
    mcpctl("add", "cafe", "--", "x")
    write(mcpctl.user_file, "[")
    done = mcpctl.execute([sys.executable, "-X", "importtime", *MCPCTL[1:], "__complete", "get", "c"]).expect(
        0
    )
    assert done.out == "cafe\n"
    imported = set(re.findall(r"\| +([\w.]+)$", done.err, re.MULTILINE))
    assert "tomli" in imported and not imported & {"typer", "pydantic"}
