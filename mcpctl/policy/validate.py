"""Everything that `validate` looks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry
from mcpctl.config.model import NEW_NAME, SERVERS, SETTINGS, Settings
from mcpctl.config.paths import Scope
from mcpctl.config.problems import server_warnings, settings_warnings, validated
from mcpctl.config.references import reference_problems
from mcpctl.config.workspace import Source, Workspace, allowed_settings
from mcpctl.errors import InvalidFile, McpctlError, did_you_mean
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.toml.scan import line_numbers
from mcpctl.formats.values import lookup
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.pitfalls import holds_a_command_line, placeholders, references_in_header_command
from mcpctl.policy.trust import Trust
from mcpctl.secrets.detect import literal_secrets
from mcpctl.store import git

Level = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    level: Level
    scope: Scope
    path: str
    line: int | None
    name: str | None
    message: str
    column: int | None = None


def findings(workspace: Workspace) -> Iterator[Finding]:
    if message := workspace.missing_user_file():
        yield Finding("warning", Scope.user, str(workspace.paths.user_file), None, None, message)
    env_files = EnvFiles(workspace, Trust(workspace.paths))
    for source in workspace.sources():
        if source.error:
            yield _unreadable(source, source.error)
            continue
        scope, path, lines = source.scope, str(source.path), line_numbers(source.document.text, depth=2)
        for level, message in _file_findings(source):
            yield Finding(level, scope, path, None, None, message)
        for level, message in _settings_findings(source):
            yield Finding(level, scope, path, lines.get((SETTINGS,)), None, f"[{SETTINGS}] {message}")
        for entry in [entry for entry in workspace.entries(scope) if entry.path == source.path]:
            for level, message in _entry_findings(workspace, env_files, entry):
                yield Finding(level, scope, path, lines.get((SERVERS, entry.name)), entry.name, message)


def _unreadable(source: Source, error: McpctlError) -> Finding:
    if not isinstance(error, InvalidFile):
        return Finding("error", source.scope, str(source.path), None, None, error.with_hint())
    message = ". ".join(filter(None, [error.problem, error.hint]))
    return Finding("error", source.scope, str(source.path), error.line, None, message, error.column)


def _file_findings(source: Source) -> Iterator[tuple[Level, str]]:
    data = source.document.data
    if source.scope is Scope.local and data and git.is_tracked(source.path):
        yield "warning", f"git tracks this personal file. To stop that: git rm --cached {source.path.name}"
    if source.scope is Scope.project and has_secret_in_comment(source.document.text):
        yield "warning", "a comment holds a secret in a shared file"
    for key in data.keys() - {SERVERS, SETTINGS}:
        is_nested = key == "mcp" and isinstance(lookup(data, ("mcp", "servers")), dict)
        if is_nested or key.lower().replace("-", "").replace("_", "") in ("mcpservers", "mcpserver"):
            yield "warning", f"'{key}' is not read. Servers go under [{SERVERS}.NAME]"
        elif source.scope is not Scope.user:  # The user file may be Codex's, with all its settings.
            yield (
                "warning",
                f"unknown key '{key}'. {did_you_mean(key, [SERVERS, SETTINGS]) or ''}".strip(". "),
            )


def _settings_findings(source: Source) -> Iterator[tuple[Level, str]]:
    allowed = allowed_settings(source)
    for problem in validated(Settings, allowed)[1]:
        yield "error", problem
    for message in settings_warnings(source.settings):
        yield "warning", message
    for key in sorted((source.settings.keys() & Settings.model_fields.keys()) - allowed.keys()):
        yield "warning", f"{key} is ignored here; only the user file can set it"


def _entry_findings(workspace: Workspace, env_files: EnvFiles, entry: Entry) -> Iterator[tuple[Level, str]]:
    raw = entry.layers[-1].raw
    own = main_spelling(raw) if isinstance(raw, dict) else {}
    malformed = reference_problems(own, None)
    for problem in entry.problems + malformed:
        yield "warning" if entry.is_idle_patch else "error", problem
    # A teammate's own patch may name the file that has the variables.
    in_effect = workspace.find(entry.name) or entry
    reading = in_effect if entry.layers[-1].path in [layer.path for layer in in_effect.layers] else entry
    unset = [problem for problem in env_files.problems(reading, own) if problem not in malformed]
    if unset and (hint := env_files.hint_for_unset(reading)):
        unset[-1] += f". {hint}"
    unexpanded = env_files.warnings(reading) if "env_file" in own else []
    for message in [*(unset + unexpanded if workspace.is_in_use(entry) else []), *server_warnings(own)]:
        yield "warning", message
    for text, word in placeholders(own) if entry.enabled else []:
        yield "warning", f"{text.field} has the placeholder {word}; put your own value there"
    if entry.enabled and holds_a_command_line(own.get("command")):
        yield "warning", "command holds a whole command line, and no shell splits it; use args"
    for reference in references_in_header_command(own):
        yield "warning", f"http_headers_helper is run by a shell, which does not know {reference}"
    if not NEW_NAME.fullmatch(entry.name):
        yield "warning", "some clients take only letters, digits, - and _ in a name"
    for secret in literal_secrets(own) if entry.scope is Scope.project else []:
        yield "warning", f"{secret.field} holds a secret in a shared file; write ${{{secret.variable}}}"
