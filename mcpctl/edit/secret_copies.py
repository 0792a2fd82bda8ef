"""Keeps the secrets that have a home out of the history and the backups."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial

from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, table_at
from mcpctl.secrets.detect import has_secret, literal_secrets
from mcpctl.secrets.history_seal import HistorySeal
from mcpctl.secrets.mask import Redactor, written_forms
from mcpctl.secrets.vault import Vault
from mcpctl.state.state import State
from mcpctl.store import backups
from mcpctl.store.history import History
from mcpctl.store.plan import Plan
from mcpctl.store.target import Target

_MAY_BE_PART_OF_A_WORD = 12  # Below this length, a value is replaced only where it stands by itself.


def stored_values(state: State, is_worth_a_keyring: Callable[[], bool]) -> dict[str, str]:
    """Each with the reference that stands for it. A keyring is slow, and may prompt."""
    with suppress(McpctlError):
        if state.credentials.secret_names and (not state.credentials.needs_keyring or is_worth_a_keyring()):
            return {value: f"${{secret:{name}}}" for name, value in Vault(state).secrets().items()}
    return {}


def leaving_values(plan: Plan) -> dict[str, str]:
    """Those of the entries that a plan changes, each with a variable that could stand for it."""
    tables = [
        (table_at(plan.before.data, path), table_at(plan.after.data, path)) for path in plan.draft.holders
    ]
    entries = [old for before, after in tables for name, old in before.items() if old != after.get(name)]
    found = (secret for entry in entries if isinstance(entry, dict) for secret in literal_secrets(entry))
    return {secret.value: f"${{{secret.variable}}}" for secret in found}


def touches_a_secret(edit: Edit, report: Report) -> bool:
    names = {row.name for row in (*report.changes, *report.in_clients) if row.is_write}
    found = (
        state.find(name, scope)
        for state in (edit.state, edit.state_after)
        for name in names
        for scope in Scope
    )
    return any(entry and has_secret(entry.config) for entry in found)


def clean_records(state: State, stored: Collection[str]) -> None:
    """The history, and what `trust` has noted of the entries. A short value may be any word there."""
    redactor = Redactor(each for each in stored if len(each) >= _MAY_BE_PART_OF_A_WORD)
    history, seal = History(state.paths.state_folder), HistorySeal(state, stored)

    def mask(trust: Table) -> None:
        trust["versions"] = redactor.known_in_data(trust["versions"])

    with suppress(McpctlError, OSError):  # The next command tries again.
        if history.has_first_version or (stored and len(history)):
            with history.locked():
                history.rewrite(
                    partial(seal.cleaned, redactor=redactor),
                    {f for each in stored for f in written_forms(each)},
                )
        if stored and "versions" in state.trust.file.read():
            state.trust.file.update(mask)


def clean_backups(targets: Iterable[Target], references: dict[str, str]) -> None:
    """Puts a reference in the place of each of these values."""
    forms = {
        form.encode(): each.encode() for value, each in references.items() for form in written_forms(value)
    }
    for target in targets if forms else ():
        with suppress(McpctlError, OSError):  # The next command tries again.
            backups.rewrite(target, partial(_replaced, forms))


def _replaced(forms: dict[bytes, bytes], content: bytes) -> bytes:
    patterns = [
        rb"(?<![\w-])%b(?![\w-])" % re.escape(form) if len(form) < _MAY_BE_PART_OF_A_WORD else re.escape(form)
        for form in sorted(forms, key=len, reverse=True)
        if form in content
    ]
    pattern = b"|".join([rb"\$\{[\w.:-]+\}", *patterns])  # A value may be part of a reference's name.
    return re.sub(pattern, lambda match: forms.get(match[0], match[0]), content) if patterns else content
