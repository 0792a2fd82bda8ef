"""Where each `${secret:NAME}` comes from: a command in the user file, or else the store."""

import os
import threading
from pathlib import Path

from mcpctl.errors import Failed, Invalid
from mcpctl.secrets.commands import SecretCommand
from mcpctl.secrets.mask import Redactor
from mcpctl.secrets.vault import Vault
from mcpctl.state.state import State

_ASKED_FOR = "MCPCTL_SECRET_CHAIN"  # The secrets whose commands have led to this process.


class Secrets:
    def __init__(self, state: State, vault: Vault) -> None:
        self._state, self._vault = state, vault
        self._printed: dict[str, str | Failed] = {}
        self._lock = threading.Lock()

    @property
    def commands(self) -> dict[str, list[str]]:
        return self._state.user_settings.secrets

    def value(self, name: str) -> str:
        """A command runs once, also if it fails: the user may have said no to its prompt."""
        if name not in self.commands:
            return self._vault.secret(name)
        with self._lock:
            try:
                printed = self._printed.get(name) or self._run(name)
            except Failed as error:
                printed = error
            self._printed[name] = printed
        if isinstance(printed, Failed):
            raise printed
        return printed

    def _run(self, name: str) -> str:
        chain = os.environ.get(_ASKED_FOR, "").split()
        if name in chain:
            raise Invalid(f"the command of the secret '{name}' leads back to that secret, which would loop")
        program, *args = self.commands[name]
        command = SecretCommand(
            f"the command of the secret '{name}' ({os.path.basename(program)})",
            [os.path.expanduser(program), *args],
            Path.home(),  # In a repository, its files could steer the program.
            {**os.environ, _ASKED_FOR: " ".join([*chain, name])},
            self._state.user_settings.secret_timeout_sec,
        )
        return command.output(Redactor(each for each in self._printed.values() if isinstance(each, str)))
