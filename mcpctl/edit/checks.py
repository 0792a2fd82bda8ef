"""What every command checks of an entry that it writes into one of our files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import is_patch
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Remark
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.policy import pitfalls
from mcpctl.secrets.detect import LiteralSecret, has_secret, literal_secrets
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.target import real

_PLACEHOLDER = "there is still a placeholder in {}. Put your own value there with set, or: mcpctl edit NAME"
_COMMAND_LINE = "the command of {} is a whole line, and no shell runs it. Give the program alone, then args."
_TILDE = "~ is plain text in {}. Unless the server expands it by itself, write ${HOME} in its place."
_PERCENT = "%NAME% is plain text in {}. For a variable, write ${NAME} in its place."
_ESCAPE = "a backslash was read as an escape in a path of {}. Write each one twice, or use forward slashes."
_IN_ARGS = (
    "other users can see a secret in the args of {} in the process list. If the server can, give it in env."
)
_NOT_FOR_A_SHELL = (
    "a shell runs the header command of {}, and knows no such reference. For a secret: $(mcpctl secret get X)"
)
_SSE = "the url of {} ends in /sse, and is taken for HTTP. For an SSE server: mcpctl set NAME type=sse"


def entry_warnings(name: str, raw: Any) -> list[Remark]:
    config = main_spelling(raw) if isinstance(raw, dict) else {}
    if config.get("enabled") is False:
        return []
    remarks = [
        Remark(_PLACEHOLDER, name, f"{word} in {text.field}") for text, word in pitfalls.placeholders(config)
    ]
    remarks += [Remark(_TILDE, name, field) for field in pitfalls.unexpanded_tildes(config)]
    remarks += [Remark(_PERCENT, name, field) for field in pitfalls.percent_variables(config)]
    remarks += [Remark(_ESCAPE, name, field) for field in pitfalls.escapes_in_paths(config)]
    remarks += [
        Remark(_NOT_FOR_A_SHELL, name, each) for each in pitfalls.references_in_header_command(config)
    ]
    if pitfalls.holds_a_command_line(config.get("command")):
        remarks.append(Remark(_COMMAND_LINE, name))
    if pitfalls.looks_like_sse(config.get("url")) and "type" not in config:
        remarks.append(Remark(_SSE, name))
    if "command" in config and has_secret({"args": config.get("args", [])}):
        remarks.append(Remark(_IN_ARGS, name))
    return remarks


def new_secrets(before: Any, after: Any) -> list[LiteralSecret]:
    known, found = (
        literal_secrets(main_spelling(each)) if isinstance(each, dict) else [] for each in (before, after)
    )
    return [secret for secret in found if secret not in known]


def refusal_for_secrets(change: Change, secrets: list[LiteralSecret], comments: str | None) -> Change | None:
    """For a change to the project's file."""
    if secrets:
        where, variable = secrets[0].field, secrets[0].variable
        hint = (
            f"Write '${{{variable}}}' in its place, in single quotes, and set {variable} in the environment. "
            "Or use --scope local, or --allow-inline-secrets."
        )
    elif has_secret_in_comment(comments or ""):
        where, hint = "in a comment", "Take it out."
    else:
        return None
    detail = f"would put a secret into a file that the team commits ({where})"
    return replace(change, action="refused", reason="inline-secret", detail=detail, hint=hint)


def if_git_tracks(scope: Scope, file: Path) -> Iterator[str]:
    """A warning for a personal file that gets a literal secret."""
    if not scope.is_shared and git.is_tracked(path := real(file)):
        yield f"git tracks {path}, which now holds a secret. Use ${{VAR}} or ${{secret:NAME}} instead."


def if_hidden(state: State, name: str, scope: Scope) -> Iterator[str]:
    entry = state.find(name)
    if entry and entry.base.scope.rank > scope.rank and not is_patch(entry.base.raw):
        yield f"{name}: here the {entry.base.scope} scope's entry is used instead"
