"""Everything that `validate` looks for."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mcpctl import shell
from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry
from mcpctl.config.mistakes import server_warnings, settings_warnings, validated
from mcpctl.config.model import NEW_NAME, Settings
from mcpctl.config.paths import SERVERS, SETTINGS
from mcpctl.config.references import reference_problems
from mcpctl.config.scopes import Scope
from mcpctl.errors import InvalidFile, McpctlError, command_in, did_you_mean
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.toml.scan import line_numbers
from mcpctl.formats.values import Table, lookup
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.pitfalls import holds_a_command_line, placeholders, references_in_header_command, words_of
from mcpctl.secrets.detect import literal_secrets
from mcpctl.state.sources import Source
from mcpctl.state.state import State
from mcpctl.store import git

Level = Literal["error", "warning"]
# `unset` is what this machine lacks, and another may have.
Kind = Literal["unset", "placeholder", "command-line"]


@dataclass(frozen=True)
class Finding:
    level: Level
    scope: Scope
    path: str
    line: int | None
    name: str | None
    message: str
    column: int | None = None
    kind: Kind | None = None  # For a warning of something that keeps the server from working.
    fix: str | None = None  # A command, where there is a better one than `edit`.


class _Note(NamedTuple):
    level: Level
    message: str
    kind: Kind | None = None
    fix: str | None = None


def findings(state: State) -> Iterator[Finding]:
    if message := state.missing_user_file():
        yield Finding("warning", Scope.user, str(state.paths.user_file), None, None, message)
    env_files = EnvFiles(state)
    for source in state.sources():
        if source.error:
            yield _unreadable(source, source.error)
            continue
        scope, path, lines = source.scope, str(source.path), line_numbers(source.document.text, depth=2)
        for note in _file_findings(source):
            yield Finding(note.level, scope, path, None, None, note.message, fix=note.fix)
        for level, message in _settings_findings(source):
            yield Finding(level, scope, path, lines.get((SETTINGS,)), None, f"[{SETTINGS}] {message}")
        for entry in [entry for entry in state.entries(scope) if entry.path == source.path]:
            line = lines.get((SERVERS, entry.name))
            for level, message, kind, fix in _entry_findings(state, env_files, entry):
                yield Finding(level, scope, path, line, entry.name, message, kind=kind, fix=fix)


def _unreadable(source: Source, error: McpctlError) -> Finding:
    if not isinstance(error, InvalidFile):
        return Finding("error", source.scope, str(source.path), None, None, error.with_hint())
    message = ". ".join(filter(None, [error.problem, error.hint]))
    fix = None if error.file == str(source.path) else shell.editing(error.file)
    return Finding("error", source.scope, error.file, error.line, None, message, error.column, fix=fix)


def _file_findings(source: Source) -> Iterator[_Note]:
    data = source.document.data
    if source.scope is Scope.local and data and git.is_tracked(source.path):
        fix = f"git rm --cached {source.path.name}"
        yield _Note("warning", f"git tracks this personal file. To stop that: {fix}", fix=fix)
    if source.scope is Scope.project and has_secret_in_comment(source.document.text):
        yield _Note("warning", "a comment holds a secret in a shared file")
    for key in data.keys() - {SERVERS, SETTINGS}:
        is_nested = key == "mcp" and isinstance(lookup(data, ("mcp", "servers")), dict)
        if is_nested or key.lower().replace("-", "").replace("_", "") in ("mcpservers", "mcpserver"):
            yield _Note("warning", f"'{key}' is not read. Servers go under [{SERVERS}.NAME]")
        elif source.scope is not Scope.user:  # The user file may be Codex's, with all its settings.
            yield _Note(
                "warning", f"unknown key '{key}'. {did_you_mean(key, [SERVERS, SETTINGS]) or ''}".strip(". ")
            )


def _settings_findings(source: Source) -> Iterator[tuple[Level, str]]:
    allowed = source.allowed_settings
    for problem in validated(Settings, allowed)[1]:
        yield "error", problem
    for message in settings_warnings(source.settings):
        yield "warning", message
    for key in sorted((source.settings.keys() & Settings.model_fields.keys()) - allowed.keys()):
        yield "warning", f"{key} is ignored here; only the user file can set it"


def _entry_findings(state: State, env_files: EnvFiles, entry: Entry) -> Iterator[_Note]:
    raw = entry.layers[-1].raw
    own = main_spelling(raw) if isinstance(raw, dict) else {}
    malformed = reference_problems(own, None)
    for problem in entry.problems + malformed:
        removal = f"mcpctl remove {shell.quote(entry.name)} --scope {entry.scope} --force"
        yield _Note("warning", problem, fix=removal) if entry.is_idle_patch else _Note("error", problem)
    if state.is_in_use(entry):
        yield from _on_this_machine(state, env_files, entry, own)
    yield from (_Note("warning", message) for message in server_warnings(own))
    for text, word in placeholders(own) if entry.enabled else []:
        message = f"{text.field} has the placeholder {word}; put your own value there"
        yield _Note("warning", message, "placeholder", _setting(entry, text.field, "VALUE"))
    if entry.enabled and holds_a_command_line(own.get("command")):
        message = "command holds a whole command line, and no shell splits it; use args"
        yield _Note("warning", message, "command-line", _splitting(entry, own))
    for reference in references_in_header_command(own):
        yield _Note("warning", f"http_headers_helper is run by a shell, which does not know {reference}")
    if not NEW_NAME.fullmatch(entry.name):
        fix = f"mcpctl rename {shell.quote(entry.name)} {'-'.join(NEW_NAME.findall(entry.name)) or 'NAME'}"
        yield _Note("warning", "some clients take only letters, digits, - and _ in a name", fix=fix)
    for secret in literal_secrets(own) if entry.scope is Scope.project else []:
        reference = f"${{{secret.variable}}}"
        is_whole = lookup(own, tuple(secret.field.split("."))) == secret.value
        message = f"{secret.field} holds a secret in a shared file; write {reference}"
        yield _Note("warning", message, fix=_setting(entry, secret.field, reference) if is_whole else None)


def _on_this_machine(state: State, env_files: EnvFiles, entry: Entry, own: Table) -> Iterator[_Note]:
    # A teammate's own patch may name the file that has the variables.
    in_effect = state.find(entry.name) or entry
    reading = in_effect if entry.layers[-1].path in [layer.path for layer in in_effect.layers] else entry
    malformed = reference_problems(own, None)
    unset = [problem for problem in env_files.problems(reading, own) if problem not in malformed]
    hint = env_files.hint_for_unset(reading) if unset else None
    for problem in unset:
        variable = re.search(r"needs the variable (\w+)", problem)
        fix = command_in(hint) or (shell.setting(variable[1]) if variable else None)
        yield _Note(
            "warning", f"{problem}. {hint}" if hint and problem == unset[-1] else problem, "unset", fix
        )
    for message in env_files.warnings(reading) if "env_file" in own else []:
        yield _Note("warning", message)


def _setting(entry: Entry, key: str, value: str) -> str | None:
    """None for an item of a list, which `set` cannot name."""
    words = ["mcpctl", "set", entry.name, f"{key}={value}", "--scope", entry.scope]
    return None if key == "args" else shell.join(words)


def _splitting(entry: Entry, own: Table) -> str | None:
    words = words_of(own["command"])
    if not words or own.get("args") or literal_secrets({"args": words}):
        return None
    changes = [f"command={words[0]}", f"args={shlex.join(words[1:])}"]
    return shell.join(["mcpctl", "set", entry.name, *changes, "--scope", entry.scope])
