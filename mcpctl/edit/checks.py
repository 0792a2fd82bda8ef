"""What every command checks of an entry that it writes into one of our files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcpctl import shell
from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import is_patch
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Remark
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.values import table_at
from mcpctl.policy.pitfalls import pitfalls_in
from mcpctl.problem import Problem
from mcpctl.secrets.detect import LiteralSecret, literal_secrets
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.access import others_can_read
from mcpctl.store.plan import Plan
from mcpctl.store.target import real


def entry_warnings(name: str, raw: Any) -> list[Remark]:
    config = main_spelling(raw) if isinstance(raw, dict) else {}
    found = pitfalls_in(config) if config.get("enabled") is not False else ()
    return [Remark(pitfall.sentence, name, part, pitfall.command) for pitfall, part in found]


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


def if_git_tracks(scope: Scope, file: Path) -> Iterator[str]:
    """A warning for a personal file that gets a literal secret."""
    if not scope.is_shared and git.is_tracked(path := real(file)):
        yield f"git tracks {path}, which now holds a secret. Use ${{VAR}} or ${{secret:NAME}} instead."


def if_hidden(state: State, name: str, scope: Scope) -> Iterator[str]:
    entry = state.find(name)
    if entry and entry.base.scope.rank > scope.rank and not is_patch(entry.base.raw):
        yield f"{name}: here the {entry.base.scope} scope's entry is used instead"


def readable_secrets(plans: list[Plan]) -> Iterator[str]:
    """A warning, asked for before the plans are applied. A personal file that mcpctl makes is private."""
    exposed = [str(plan.target.real_path) for plan in plans if _is_readable(plan) and _gains_a_secret(plan)]
    if exposed:
        yield (
            "a literal secret goes into a file that other users can read. Use ${secret:NAME} in its place, "
            f"or run: {shell.command('chmod', '600', *exposed)}"
        )


def _is_readable(plan: Plan) -> bool:
    return plan.changes_file and others_can_read(plan.target.real_path, if_absent=not plan.target.personal)


def _gains_a_secret(plan: Plan) -> bool:
    for holder in plan.draft.holders:
        before = table_at(plan.before.data, holder)
        for name, entry in table_at(plan.after.data, holder).items():
            if entry != before.get(name) and new_secrets(before.get(name), entry):
                return True
    return False
