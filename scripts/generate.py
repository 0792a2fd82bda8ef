"""Writes all that is derived from the code: completions/, the command reference and the docs' tables.

With --check it writes nothing, and fails if any of it is stale.
"""

import io
import os
import re
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from mcpctl.cli.app import COMMANDS, root_command, run
from mcpctl.clients.registry import all_clients
from mcpctl.config.model import OAuth, Server, Settings, ToolSettings

CHECKOUT = Path(__file__).resolve().parents[1]
COMPLETIONS = {"bash": "mcpctl.bash", "zsh": "_mcpctl", "fish": "mcpctl.fish", "powershell": "mcpctl.ps1"}


def output_of(*args):
    with redirect_stdout(io.StringIO()) as captured:
        run(list(args))
    return captured.getvalue()


def table(headers, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (headers, ["---"] * len(headers), *rows))


def command_reference():
    pages = [[]]
    for name in COMMANDS:
        inner = getattr(root_command().get_command(None, name), "commands", None)
        pages += [[name, each] for each in inner] if inner else [[name]]
    sections = (
        f"## {' '.join(page) or 'mcpctl'}\n\n```text\n{output_of(*page, '--help')}```\n" for page in pages
    )
    return "# Commands\n\n<!-- Generated from --help by scripts/generate.py. -->\n\n" + "\n".join(sections)


def key_rows(model, prefix=""):
    inner = {"oauth": (OAuth, "oauth."), "tools": (ToolSettings, "tools.TOOL.")}
    for name, field in model.model_fields.items():
        if name in inner:
            yield from key_rows(*inner[name])
            continue
        choices = (
            [] if "client" in name else re.findall(r"'(\w+)'", str(field.annotation).partition("Literal")[2])
        )
        default = "" if field.default_factory or field.default is None else f"`{str(field.default).lower()}`"
        values = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        yield f"`{prefix}{name}`", default, field.description + values


def client_rows():
    for client in all_clients():
        personal = (
            "in the user file" if client.local_section else client.local_file and f"`{client.local_file}`"
        )
        yield (
            f"`{client.id}`",
            client.title,
            f"`~/{client.user_files()[0].relative_to(Path.home())}`",
            f"`{client.project_files[0]}`" if client.project_files else "none",
            personal or "none",
            f"`{client.dialect.variable}`"
            if client.dialect.variable
            else "by name"
            if client.passes_by_name
            else "none",
            {"ci": "run in CI", "heavy": "run on demand", "docs": "docs only"}[client.evidence],
        )


def generated():
    parts = {
        "server keys": table(["Key", "Default", "Meaning"], key_rows(Server)),
        "settings": table(["Setting", "Default", "Meaning"], key_rows(Settings)),
        "clients": table(
            ["Id", "Client", "User file", "Project file", "Personal place", "Variables", "Evidence"],
            client_rows(),
        ),
    }
    yield "docs/commands.md", command_reference()
    for shell, name in COMPLETIONS.items():
        yield f"completions/{name}", output_of("completion", shell)
    for name in ("docs/config.md", "docs/clients.md"):
        text = (CHECKOUT / name).read_text()
        yield (
            name,
            re.sub(r"(?s)(<!-- generated: (.*?) -->\n).*?(?=<!-- end)", lambda m: m[1] + parts[m[2]], text),
        )


with tempfile.TemporaryDirectory() as home:
    os.environ.clear()
    os.environ.update(HOME=home, COLUMNS="80")
    stale = {
        name: text
        for name, text in generated()
        if not (CHECKOUT / name).exists() or (CHECKOUT / name).read_text() != text
    }
if stale and "--check" in sys.argv:
    sys.exit(f"Stale: {', '.join(stale)}. Run scripts/generate.py.")
for name, text in stale.items():
    (CHECKOUT / name).write_text(text)
