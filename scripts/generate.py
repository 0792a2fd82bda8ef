"""Writes all that is derived from the code: completions/, their outline, and parts of the docs.

With --check it writes nothing, and fails if any of it is stale.
"""

import io
import json
import os
import re
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from mcpctl.cli.app import root_command, run
from mcpctl.cli.completion import outline
from mcpctl.cli.help import COMMON, REFUSALS
from mcpctl.clients.registry import all_clients
from mcpctl.config.client_ids import CLIENT_IDS
from mcpctl.config.model import OAuth, Sandbox, Server, Settings, ToolSettings

CHECKOUT = Path(__file__).resolve().parents[1]
COMPLETIONS = {"bash": "mcpctl.bash", "zsh": "_mcpctl", "fish": "mcpctl.fish", "powershell": "mcpctl.ps1"}
# What Tab offers for a parameter, by its name.
VALUES = {
    "client": list(CLIENT_IDS),
    "profile": outline.PROFILES,
    "secret": outline.SECRETS,
    **dict.fromkeys(("server", "servers"), outline.SERVERS),
    **dict.fromkeys(("file", "directory", "config", "cwd", "command", "env_file", "path"), outline.PATHS),
}


def output_of(*args):
    with redirect_stdout(io.StringIO()) as captured:
        run(list(args))
    return captured.getvalue()


def table(headers, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (headers, ["---"] * len(headers), *rows))


def inner_commands(command):
    return command.list_commands(None) if hasattr(command, "list_commands") else []


def all_commands(command, words=()):
    yield words, command
    for name in inner_commands(command):
        yield from all_commands(command.get_command(None, name), (*words, name))


def values_of(param):
    return [str(choice) for choice in param.type_descriptor.choices or ()] or VALUES.get(param.name, [])


def outline_of(command):
    options = [param for param in command.params if param.param_type_name == "option" and not param.hidden]
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    flags = {flag: None if each.is_flag else values_of(each) for each in options for flag in each.opts}
    return outline.CommandOutline(
        commands=inner_commands(command),
        flags=flags | {"--help": None},
        arguments=list(map(values_of, arguments)),
        last_repeats=bool(arguments) and arguments[-1].nargs == -1,
    )


def outline_text():
    lines = (
        f"{json.dumps(' '.join(['mcpctl', *words]))}: {json.dumps(outline_of(command))}"
        for words, command in all_commands(root_command())
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def command_reference():
    """Each command's help, with the flags that many share explained once, and only named after that."""
    sections, explained = [], {}
    for words, command in all_commands(root_command()):
        if inner_commands(command):
            continue
        shared = [
            each for each in command.params if getattr(each, "rich_help_panel", None) in (REFUSALS, COMMON)
        ]
        for each in shared:
            explained.setdefault((each.opts[0], each.metavar), each.help)
        text = re.split(f"\n(?:{REFUSALS}|{COMMON}):\n", output_of(*words, "--help"))[0]
        flags = [f"`{each.opts[0]}`" for each in shared if each.opts[0] not in ("-C", "--config")]
        also = f"\nIt also takes {', '.join(flags)}.\n" if flags else ""
        sections.append(f"## {' '.join(words)}\n\n```text\n{text}```\n{also}")
    rows = [
        (f"`{' '.join(filter(None, usage))}`", text) for usage, text in sorted(explained.items(), key=str)
    ]
    return "\n".join(
        [
            "# Commands\n\n<!-- Generated from --help by scripts/generate.py. -->\n",
            "All commands take `-C` and `--config`, and many share the other flags of this table.\n",
            table(["Flag", "Effect"], rows),
            *sections,
        ]
    )


def key_rows(model, prefix=""):
    inner = {
        "oauth": (OAuth, "oauth."),
        "sandbox": (Sandbox, "sandbox."),
        "tools": (ToolSettings, "tools.TOOL."),
    }
    for name, field in model.model_fields.items():
        if name in inner:
            yield from [(f"`{name}`", "", field.description)] * (name == "sandbox")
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
    yield outline.FILE, outline_text()  # First, since the scripts are made from it.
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
    for name, text in generated():
        if not (CHECKOUT / name).exists() or (CHECKOUT / name).read_text() != text:
            if "--check" in sys.argv:
                sys.exit(f"{name} is stale. Run scripts/generate.py.")
            (CHECKOUT / name).write_text(text)
