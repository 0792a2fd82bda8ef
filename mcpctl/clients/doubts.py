"""What a client has a form for, and gets right only with some values or from some folders."""

import re
from collections.abc import Callable, Iterator

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import as_given_to
from mcpctl.clients.translation import is_relative
from mcpctl.config.command_lines import command_line_of
from mcpctl.config.compare import with_references
from mcpctl.config.references import Reference, Text, parse_leniently, references_in, references_of, texts_of
from mcpctl.config.runners import BATCH_FILES, UV_RUN
from mcpctl.formats.values import Table
from mcpctl.system.batch import has_special_signs

# The standard for bearer tokens allows no brace, so a second expansion finds no ${NAME} in one.
_BEARER = re.compile(r"Bearer \$\{\w+\}")
_PATH = re.compile(
    r"(?:[\w-]+=)?(?:\.\.?(?:[/\\:].*)?|[\w.][\w./\\ -]*\."
    r"(?:py|[cm]?[jt]s|rb|php|go|sh|jar|dll|jsonc?|ya?ml|toml|ini|env|txt|md|csv|db|sqlite3?|duckdb))"
)
_LOOKS_IN_ITS_FOLDER = re.compile(r"(?:\S*/)?(?:make|python[\d.]*(?: -\w+)* -m)(?: |$)")


def about_values(client: Client, config: Table) -> str | None:
    dialect = client.dialect
    if "env_file" in config:
        return "an env_file, which it would read in its own way"
    if "http_headers_helper" in config:
        return "a header command, which it gives little time"
    if dialect.keeps_empty and any(each.default for each in references_of(config)):
        return "a default, which it ignores for an empty variable"
    for text, _ in corruptible(client, as_given_to(client, config, dialect)):
        if not (_BEARER.fullmatch(text.value) and not re.search(dialect.corrupts.values, '$"')):
            return f"a reference in {text.path[0]}, whose value it may alter"
    return None


def corruptible(client: Client, config: Table) -> Iterator[tuple[Text, Reference]]:
    fields = client.dialect.corrupts.fields
    for text in texts_of(with_references(config)) if fields else ():
        if text.path[0] in fields:
            yield from (
                (text, each) for each in references_in(parse_leniently(text.value)) if each.kind == "variable"
            )


def about_the_folder(client: Client, config: Table, is_in_project: Callable[[str], bool]) -> str | None:
    """For a server that is meant to start in the project's root."""
    if client.starts_in_root or "command" not in config:
        return None
    if "cwd" in config:
        return "a cwd that counts from the project's root" if is_relative(config["cwd"]) else None
    command, args = config["command"], config.get("args", [])
    line = command_line_of(config)
    package = args[line.first_word : line.first_word + 1] if line and line.runner is not UV_RUN else []
    words = [word for word in args if word not in package or word.startswith(".")]
    has_path = (
        (is_relative(command) and bool(re.search(r"[/\\]", command)))
        or any(map(_PATH.fullmatch, [*words, *config.get("env", {}).values()]))
        or _LOOKS_IN_ITS_FOLDER.match(" ".join([command, *args]))
        or any(is_in_project(word) for word in words if re.fullmatch(r"\w[\w./ -]{0,200}", word))
    )
    return "a path that counts from the project's root" if has_path else None


def about_windows(client: Client, config: Table) -> str | None:
    """For the team's file, which is the same on all systems."""
    command = config.get("command", "")
    if command not in BATCH_FILES and not command.lower().endswith((".cmd", ".bat")):
        return None
    if has_special_signs(config.get("args", [])):
        return "an argument that cmd.exe would act on"
    return "a batch file" if client.needs_cmd else None
