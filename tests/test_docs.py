import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support.machine import CHECKOUT, write
from support.servers import Plain

import mcpctl as package

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.mark.skipif(sys.platform != "linux", reason="the client table holds Linux paths")
def test_completions_and_generated_docs_are_current(mcpctl):
    mcpctl.execute([sys.executable, CHECKOUT / "scripts" / "generate.py", "--check"]).expect(0)


@pytest.mark.slow
def test_the_readmes_sh_examples_run(repository):
    """Stand-ins for npx and uvx start a test server."""
    mcpctl, server = repository, Plain(repository.base / "log")
    for name in ("npx", "uvx"):
        write(mcpctl.base / "bin" / name, f"#!/bin/sh\nexec {shlex.join(server.command)}\n").chmod(0o755)
    os.environ.update(PATH=f"{mcpctl.base}/bin:{os.environ['PATH']}")
    write(mcpctl.home / ".claude.json", {"mcpServers": {"mine": {"command": "npx"}}})
    write(mcpctl.project / ".mcp.json", {"mcpServers": {"team": {"command": "npx"}}})
    for block in blocks(CHECKOUT / "README.md", "sh"):
        mcpctl.execute(["bash", "-euo", "pipefail", "-c", block]).expect(0)
    assert server.events("start") and "mcp-server-time" in (mcpctl.home / ".claude.json").read_text()


def test_the_toml_examples_are_valid(mcpctl):
    os.environ["TRACKER_TOKEN"] = "x"
    write(mcpctl.project / ".env", "DB_HOST=localhost\n")
    examples = [block for page in PAGES for block in blocks(page, "toml")]
    assert examples
    for example in examples:
        write(mcpctl.user_file if example.startswith("[mcpctl") else mcpctl.project_file, example)
        mcpctl("validate", "--strict")


def test_each_other_example_is_one_that_a_test_runs():
    """test_manual.py runs the console blocks. The text blocks are generated help, and a diagram."""
    others = {
        (page.name, language): len(blocks(page, language))
        for page in PAGES
        for language in re.findall(r"(?ms)^```(\w*)\n.*?^```", page.read_text())
        if language not in ("console", "toml") and page.name != "commands.md"
    }
    assert others == {
        ("README.md", "bash"): 2,  # .ci/run
        ("README.md", "sh"): 1,  # Above.
        ("provisioning.md", "sh"): 2,  # test_layers.py
        ("teams.md", "yaml"): 1,  # test_pre_commit.py
        ("architecture.md", "text"): 1,
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / name).read_text())
        assert not anchor or anchor in [
            re.sub("[.?]", "", heading).lower().replace(" ", "-") for heading in headings
        ]


def test_the_architecture_names_code_that_exists():
    text = (CHECKOUT / "docs" / "architecture.md").read_text()
    modules = set(re.findall(r"`(?!tests/|scripts/)(\w+/[\w/]+\.py)`", text))
    assert modules and not [
        module for module in modules if not (Path(package.__file__).parent / module).exists()
    ]
