"""Writes declared servers into one scope's file: the work of `add`, `add-toml` and `import`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mcpctl.config.aliases import meaning
from mcpctl.config.entries import check_config, is_patch
from mcpctl.config.keys import Role
from mcpctl.config.model import NEW_NAME, SERVERS, keys_where
from mcpctl.config.paths import Scope
from mcpctl.config.references import reference_problems
from mcpctl.config.workspace import Workspace
from mcpctl.edit.changes import Change, Report, change_scope, explained, held_back
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.values import MISSING, Table, same
from mcpctl.policy.trust import Grant, Trust
from mcpctl.secrets.detect import literal_secrets
from mcpctl.store import git, ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Claim, Wanted
from mcpctl.store.target import real
from mcpctl.store.transaction import Transaction

_ADDRESS_KEYS = frozenset(keys_where(is_address=True))
_CONNECTION_KEYS = frozenset(keys_where(role=Role.CONNECTION, with_aliases=True))


@dataclass(frozen=True)
class NewEntry:
    name: str
    config: Table
    text: str | None = None  # Its TOML with comments, used when the entry is new.


@dataclass(frozen=True)
class AddOptions:
    claim: Claim
    allow_inline_secrets: bool = False
    keep_earlier_keys: bool = False
    grants_trust: bool = True


def why_invalid(name: str, config: Any, *, is_new: bool) -> str | None:
    if not isinstance(config, dict):
        return "must be a table"
    if is_new and not NEW_NAME.fullmatch(name):
        return "a new name may have only letters, digits, - and _"
    if is_patch(config):
        return "has neither command nor url"
    return "; ".join(check_config(config)[1]) or None


def add_servers(
    transaction: Transaction,
    workspace: Workspace,
    scope: Scope,
    new_entries: list[NewEntry],
    options: AddOptions,
) -> Report:
    """All or nothing: one refusal leaves the file as it is."""
    target, trust = workspace.paths.target(scope), Trust(workspace.paths)

    def change(draft: Draft) -> tuple[list[Change], list[Grant]]:
        changes, grants = [], []
        for new in new_entries:
            name, path = new.name, (SERVERS, new.name)
            before = draft.table((SERVERS,)).get(name, MISSING)
            changes.append(_put(draft, Change(name, scope, target.path, "added"), new, options))
            after = draft.get(path)
            # Keys that were there before, and that the user did not type, are not trusted by this.
            if before is MISSING or trust.covers(scope, name, before) or _all_typed(new.config, after):
                grants.append((scope, name, after))
        if any(change.action == "refused" for change in changes):
            draft.discard()
            return [held_back(change) for change in changes], []
        return changes, grants

    changes, grants = change_scope(transaction, workspace.paths, scope, change)
    if options.grants_trust:
        trust.grant_with(transaction, grants)
    written = {change.name for change in changes if change.is_write}
    warnings = _warnings(workspace, scope, [each for each in new_entries if each.name in written])
    return Report(changes, list(warnings))


def _warnings(workspace: Workspace, scope: Scope, written: list[NewEntry]) -> Iterator[str]:
    for new in written:
        name, entry = new.name, workspace.find(new.name)
        yield from (f"{name}: {problem}" for problem in reference_problems(new.config, None))
        if entry and entry.base.scope.rank > scope.rank and not is_patch(entry.base.raw):
            yield f"{name}: here the {entry.base.scope} scope's entry is used instead"
    path = real(workspace.paths.file(scope))
    if written and scope is not Scope.user and workspace.paths.root_is_home:
        yield f"{path} makes your home folder a project. For all your projects, use --scope user."
    if (
        scope is not Scope.project
        and any(literal_secrets(each.config) for each in written)
        and git.is_tracked(path)
    ):
        yield f"git tracks {path}, which now holds a secret. Use ${{VAR}} or ${{secret:NAME}} instead."


def _put(draft: Draft, change: Change, new: NewEntry, options: AddOptions) -> Change:
    path, config = (SERVERS, new.name), new.config
    wanted = Wanted(
        config,
        _ADDRESS_KEYS,
        _CONNECTION_KEYS,
        found_in=partial(_found_in, config),
        keep_earlier_keys=options.keep_earlier_keys,
    )
    action, reason = ownership.put(draft, path, wanted, options.claim)
    if action == "added" and new.text:
        draft.texts[path] = new.text
    guarded = change.scope is Scope.project and not options.allow_inline_secrets
    if action in ("added", "updated") and guarded and (secrets := literal_secrets(config)):
        variable = secrets[0].variable
        return _inline_secret(
            change,
            secrets[0].field,
            f"Write '${{{variable}}}' in its place, in single quotes, and set {variable} in the environment. "
            "Or use --scope local, or --allow-inline-secrets.",
        )
    if action == "added" and guarded and has_secret_in_comment(new.text or ""):
        return _inline_secret(change, "in a comment", "Take it out.")
    return explained(replace(change, action=action, reason=reason), draft, path)


def _inline_secret(change: Change, where: str, hint: str) -> Change:
    detail = f"would put a secret into a file that the team commits ({where})"
    return replace(change, action="refused", reason="inline-secret", detail=detail, hint=hint)


def _found_in(wanted: Table, current: Table) -> Table | None:
    have, want = meaning(current), meaning(wanted)
    keys = _CONNECTION_KEYS | want.keys()
    if all(same(have.get(key), want.get(key)) for key in keys):
        return {key: value for key, value in current.items() if key in keys}
    return None


def _all_typed(typed: Table, entry: Any) -> bool:
    return isinstance(entry, dict) and same(meaning(entry), meaning(typed))
