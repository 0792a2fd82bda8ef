"""Writes docs/terminal.svg from real runs in an 80-column terminal, with the tests' servers as stand-ins."""

import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pexpect
from rich.console import Console
from rich.text import Text

CHECKOUT = Path(__file__).resolve().parents[1]
SUPPORT = CHECKOUT / "tests" / "support"
STAND_INS = {"uvx": "sdk_server.py /dev/null stdio", "npx": "plain_server.py /dev/null"}
SETUP = [
    "mcpctl add time --scope user -- uvx mcp-server-time",
    "mcpctl add files --scope user --disabled-tools erase -- npx -y files-server",
]
SHOWN = [
    "mcpctl add db --scope project -e 'DB_URL=${DB_URL}' -- npx -y db-server",
    "mcpctl list",
    "mcpctl check",
    "mcpctl sync",
    "mcpctl status",
]

with tempfile.TemporaryDirectory() as home:
    for folder in ("bin", ".codex", ".claude", "project/.git"):
        Path(home, folder).mkdir(parents=True)
    # Both clients have trusted the project.
    approvals = {"hasTrustDialogAccepted": True, "enableAllProjectMcpServers": True}
    Path(home, ".claude.json").write_text(json.dumps({"projects": {f"{home}/project": approvals}}))
    Path(home, ".codex/config.toml").write_text(f'[projects."{home}/project"]\ntrust_level = "trusted"\n')
    for name, server in STAND_INS.items():
        Path(home, "bin", name).write_text(f"#!/bin/sh\nexec {sys.executable} {SUPPORT}/{server}\n")
        Path(home, "bin", name).chmod(0o755)
    path = os.pathsep.join([f"{home}/bin", os.path.dirname(sys.executable), os.defpath])
    place = {
        "env": {"HOME": home, "PATH": path, "TERM": "xterm", "LANG": "C.UTF-8", "DB_URL": "x"},
        "cwd": f"{home}/project",
    }
    for command in SETUP:
        subprocess.run(shlex.split(command), check=True, capture_output=True, **place)
    console = Console(record=True, width=80, file=io.StringIO(), force_terminal=True)
    for command in SHOWN:
        raw = pexpect.spawn("sh", ["-c", command], encoding="utf-8", dimensions=(24, 80), **place).read()
        console.print(Text.assemble(("$ ", "green"), (command, "bold")))
        after_spinner = raw.rpartition("\x1b[2K")[2]
        console.print(Text.from_ansi(after_spinner.replace("\r\n", "\n").rstrip()))
        console.print()

svg = console.export_svg(title="mcpctl", unique_id="mcpctl")
svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # Some viewers trim the gaps between columns.
start, end = svg.index("@font-face"), svg.index(".mcpctl-matrix")
(CHECKOUT / "docs" / "terminal.svg").write_text(svg[:start] + svg[end:])  # Without fonts from the web.
