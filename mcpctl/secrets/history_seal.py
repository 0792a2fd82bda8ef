"""Encrypts what the history keeps of a file, if that has a secret. The key is in the secret store."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from mcpctl.errors import Invalid
from mcpctl.formats.secret_shapes import secret_spans
from mcpctl.formats.values import Table
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.mask import Redactor, written_forms
from mcpctl.secrets.vault import Vault
from mcpctl.state.state import State
from mcpctl.store.history import Command, as_bytes, trace_from
from mcpctl.store.trace import FileTrace

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class HistorySeal:
    def __init__(self, state: State, known: Collection[str] = ()) -> None:
        """The `known` secrets count whatever they look like."""
        self._vault, self._known = Vault(state), {form for each in known for form in written_forms(each)}

    def sealed(self, trace: FileTrace) -> FileTrace:
        if trace.sealed or not self._has_secret(trace):
            return trace
        return trace.in_outline(self._cipher.encrypt(as_bytes(trace)).decode())

    def cleaned(self, command: Command, redactor: Redactor) -> Command:
        """For one that was recorded before its secrets were known, or by a version that sealed nothing."""

        def masked(version: Table) -> Table:
            return version | {"shown": redactor.known_in_data(version.get("shown"))}

        return replace(
            command,
            line=redactor.text(command.line),
            files=list(map(self.sealed, command.files)),
            trusted=list(map(masked, command.trusted)),
            distrusted=list(map(masked, command.distrusted)),
        )

    def opened(self, command: Command) -> Command:
        return replace(command, files=[self._opened(each) for each in command.files])

    def _opened(self, trace: FileTrace) -> FileTrace:
        if not trace.sealed:
            return trace
        from cryptography.fernet import Fernet, InvalidToken

        try:
            return trace_from(Fernet(self._vault.history_key(create=False) or "").decrypt(trace.sealed))
        except (InvalidToken, ValueError):
            raise Invalid(
                f"the history of {trace.path} is encrypted, and the secret store does not have its key",
                "Restore credentials.json in the state folder, or make that change by hand.",
            ) from None

    @cached_property
    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        return Fernet(self._vault.history_key(create=True) or "")

    def _has_secret(self, trace: FileTrace) -> bool:
        entries = [entry for each in trace.holders for entry in (*each.before.values(), *each.after.values())]
        entries += [kept["added"] for _, kept in trace.stashed if kept]
        lines = {line for splice in trace.way_back for line in splice.text.splitlines()}
        whole = as_bytes(trace).decode() if self._known else ""
        return (
            any(form in whole for form in self._known)
            or any(literal_secrets(each) for each in entries if isinstance(each, dict))
            or any(map(secret_spans, lines))
        )
