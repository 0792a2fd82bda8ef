"""What every command checks of an entry that it writes into one of our files."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry, is_patch
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Remark
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.policy.pitfalls import pitfalls_in
from mcpctl.problem import Problem
from mcpctl.secrets.detect import LiteralSecret, literal_secrets
from mcpctl.shell import mcpctl
from mcpctl.state.allow_lists import as_a_reason
from mcpctl.state.state import State


def entry_warnings(name: str, raw: Any) -> list[Remark]:
    config = main_spelling(raw) if isinstance(raw, dict) else {}
    found = pitfalls_in(config) if config.get("enabled") is not False else ()
    return [Remark(pitfall.sentence, name, part, pitfall.command) for pitfall, part in found]


def if_not_stored(state: State, secrets: set[str]) -> list[str]:
    """For entries that the user has not typed, and whose needs they may not know."""
    lacking = sorted(secrets - state.secret_sources.keys()) if secrets else []
    fix = mcpctl("secret set", lacking[0] if len(lacking) == 1 else "NAME")
    return [f"not stored yet: {', '.join(lacking)}. To store a secret: {fix}"] if lacking else []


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
    return replace(change, action="refused", problem=Problem("inline-secret", detail, hint))


def refusal_by_rules(state: State, change: Change, entry: Entry) -> Change | None:
    refusal = state.forbidding_entry(entry, entry.scope)
    return replace(change, action="refused", problem=as_a_reason(refusal.problem)) if refusal else None


def if_hidden(state: State, name: str, scope: Scope) -> Iterator[str]:
    entry = state.find(name)
    if entry and entry.base.scope.rank > scope.rank and not is_patch(entry.base.raw):
        yield f"{name}: here the {entry.base.scope} scope's entry is used instead"
