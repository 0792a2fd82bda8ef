"""Replaces an entry's literal secrets with references to the secret store."""

import re

from mcpctl.config.references import Text, escape, map_texts
from mcpctl.edit.add import NewEntry
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.store import Vault


class SecretMover:
    def __init__(self, vault: Vault) -> None:
        self._vault, self._stored = vault, set(vault.secret_names())
        self.secrets: dict[str, str] = {}  # Still to be stored.

    def moved(self, new: NewEntry) -> NewEntry:
        found = literal_secrets(new.config)

        def move(text: Text) -> str:
            names = {
                escape(secret.value): self._name(f"{new.name}.{secret.variable}", secret.value)
                for secret in found
                if secret.field == text.field and text.expands and escape(secret.value) in text.value
            }
            if not names or (
                text.path == ("args",) and not literal_secrets({"args": [text.previous, text.value]})
            ):
                return text.value
            pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
            return re.sub(pattern, lambda match: f"${{secret:{names[match[0]]}}}", text.value)

        return NewEntry(new.name, map_texts(new.config, move))

    def _name(self, name: str, value: str) -> str:
        """Never one that holds another value."""
        name = name.lstrip("-")
        while self.secrets.get(name, value) != value or (
            name in self._stored and self._vault.secret(name) != value
        ):
            name += "_"
        self.secrets[name] = value
        return name
