"""Replaces an entry's literal secrets with references to the secret store."""

import re
from collections.abc import Callable, Container

from mcpctl.config.references import Text, escape, map_texts
from mcpctl.edit.changes import Edit
from mcpctl.formats.values import Table
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.vault import Vault
from mcpctl.state.state import State


class SecretMover:
    def __init__(self, state: State, announce: Callable[[str], None]) -> None:
        self._state, self._vault = state, Vault(state, announce)
        self.secrets: dict[str, str] = {}  # Still to be stored.
        self.has_moved_any = False  # Out of an entry, and not just typed in.

    def store_with(self, edit: Edit) -> None:
        """Before any file is written, so that no entry lacks its secret."""
        if self.secrets:
            edit.update(self._vault.set_secrets(self.secrets))

    def reference_to(self, value: str, entry: str, label: str, replaceable: Container[str] = ()) -> str:
        return f"${{secret:{self._name(f'{entry}.{label}', value, replaceable)}}}"

    def moved(self, entry: str, config: Table) -> Table:
        found = literal_secrets(config)

        def move(text: Text) -> str:
            references = {
                escape(secret.value): self.reference_to(secret.value, entry, secret.variable)
                for secret in found
                if secret.field == text.field and text.expands and escape(secret.value) in text.value
            }
            if not references or (
                text.path == ("args",) and not literal_secrets({"args": [text.previous, text.value]})
            ):
                return text.value
            self.has_moved_any = True
            pattern = "|".join(map(re.escape, sorted(references, key=len, reverse=True)))
            return re.sub(pattern, lambda match: references[match[0]], text.value)

        return dict(map_texts(config, move))

    def _name(self, name: str, value: str, replaceable: Container[str]) -> str:
        """Never one that holds another value, unless that is `replaceable`."""
        name = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).lstrip("-")
        while (
            self.secrets.get(name, value) != value
            or name in self._state.user_settings.secrets
            or (name not in replaceable and not self._fits(name, value))
        ):
            name += "_"
        self.secrets[name] = value
        return name

    def _fits(self, name: str, value: str) -> bool:
        return name not in self._state.credentials.secret_names or self._vault.secret(name) == value

    def replaced(self) -> list[str]:
        return [name for name, value in self.secrets.items() if not self._fits(name, value)]
