"""Replaces an entry's literal secrets with references to the secret store."""

import re
from collections.abc import Callable, Container
from functools import cached_property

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

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        return self._state.secret_users()

    def store_with(self, edit: Edit) -> None:
        """Before any file is written, so that no entry lacks its secret."""
        if self.secrets:
            edit.update(self._vault.set_secrets(self.secrets))

    def reference_to(self, value: str, entry: str, label: str, replaceable: Container[str] = ()) -> str:
        return f"${{secret:{self._name(f'{entry}.{label}', value, replaceable)}}}"

    def moved(self, entry: str, config: Table, *, may_replace: bool = False) -> Table:
        """If it `may_replace`, a new value takes the name of the one that this server alone has used."""
        found = literal_secrets(config)
        own = [
            name for name, users in self._users.items() if users == [entry] and f"{name}}}" not in str(config)
        ]

        def move(text: Text) -> str:
            references = {
                escape(secret.value): self.reference_to(
                    secret.value, entry, secret.variable, own if may_replace else ()
                )
                for secret in found
                if secret.field == text.field and text.expands and escape(secret.value) in text.value
            }
            if not references or (
                text.path == ("args",) and not literal_secrets({"args": [text.previous, text.value]})
            ):
                return text.value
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
