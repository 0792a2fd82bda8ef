"""Stored secrets and logins: one private file, sealed with a key in the OS keyring where one works."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mcpctl import shell
from mcpctl.errors import Failed, Invalid, NotFound, Refused
from mcpctl.formats.values import Table
from mcpctl.shell import mcpctl
from mcpctl.state.credentials import FORMER, HISTORY_KEY, Credentials, credentials_file, sealed_items
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.target import real
from mcpctl.store.transaction import StateUpdate

_SERVICE = "mcpctl"
MAX_FORMER_VALUES = 100
_UNDECIDED = "undecided"  # It has only the history's key, so `auto` chooses anew for the first value.

_UNLOCK_OR_CHOOSE = (
    'Unlock it and allow access. For a plain file, set credentials_store = "file" in [mcpctl].'
)


class Vault:
    """It reads its file anew each time, since another process may have renewed a token."""

    def __init__(self, state: State, announce: Callable[[str], None] = lambda message: None) -> None:
        self._state, self._announce, self._file = state, announce, credentials_file(state.paths)
        self._ciphers: dict[str, Any] = {}

    @property
    def logins(self) -> Table:
        return Credentials(self.read()).logins

    def secret(self, name: str) -> str:
        stored = self.read()
        if name not in stored.get("secrets", {}):
            raise NotFound(
                f"the secret '{name}' is not stored", "Store it with:", fix=mcpctl("secret set", name)
            )
        return self.unseal(stored, stored["secrets"][name]["value"])

    def secrets(self) -> dict[str, str]:
        stored = self.read()
        return {name: self.unseal(stored, item["value"]) for name, item in stored.get("secrets", {}).items()}

    def history_key(self, *, create: bool) -> str | None:
        def add_key(stored: Table) -> None:
            from cryptography.fernet import Fernet

            if not stored:
                self._apply_choice(stored)
                stored[_UNDECIDED] = True
            stored.setdefault(HISTORY_KEY, {"value": self.seal(stored, Fernet.generate_key().decode())})

        if create and HISTORY_KEY not in self.read():
            self._require_untracked()
            self._file.update(add_key)
        stored = self.read()
        return self.unseal(stored, stored[HISTORY_KEY]["value"]) if HISTORY_KEY in stored else None

    def set_secrets(self, secrets: dict[str, str]) -> StateUpdate:
        def store(stored: Table) -> None:
            for name, value in secrets.items():
                with suppress(KeyError, Invalid):  # Sealing the same value anew would change the file.
                    if self.unseal(stored, stored["secrets"][name]["value"]) == value:
                        continue
                _replace_secret(stored, name, {"value": self.seal(stored, value), "id": os.urandom(8).hex()})

        return self.sealing(store)

    def remove_secret(self, name: str) -> StateUpdate:
        return StateUpdate(self._file, lambda stored: _replace_secret(stored, name, None))

    def restore_secret(self, name: str, former_id: str) -> StateUpdate:
        def restore(stored: Table) -> None:
            if former := stored.get(FORMER, {}).pop(former_id, None):
                _replace_secret(stored, name, former)

        return StateUpdate(self._file, restore)

    def forget_history(self) -> None:
        if self.read().keys() & {FORMER, HISTORY_KEY}:
            self._file.update(lambda stored: [stored.pop(key, None) for key in (FORMER, HISTORY_KEY)])

    def name_login(self, key: str, place: str, name: str) -> StateUpdate:
        def add_name(stored: Table) -> None:
            if login := stored.get("logins", {}).get(key):
                login["names"] = sorted({*map(tuple, login["names"]), (place, name)})

        return StateUpdate(self._file, add_name)

    def forget_login(self, key: str) -> StateUpdate:
        return StateUpdate(self._file, partial(drop_login, key))

    def require_usable(self) -> None:
        """Finds a keyring that cannot be reached before the user goes through a login."""
        stored = self._file.read()
        if stored.get("protection") == "keyring":
            self._cipher(stored["key_id"])
        elif (choice := self._state.user_settings.credentials_store) == "keyring" or (
            choice == "auto" and not stored and _has_keyring()
        ):
            _keyring_key("probe", None)

    def read(self) -> Table:
        return self._file.read()

    def sealing(self, change: Callable[[Table], object]) -> StateUpdate:
        """For a change that seals a value. The file first gets the protection that the user chose."""

        def protected(stored: Table) -> None:
            self._require_untracked()
            self._apply_choice(stored)
            change(stored)

        def preview(stored: Table) -> None:
            stored |= _new_store() | stored | {"protection": "file"}
            change(stored)

        return StateUpdate(self._file, protected, preview)

    def _require_untracked(self) -> None:
        if git.is_tracked(path := real(self._file.path), if_unknown=False):
            fix = shell.command("git", "-C", path.parent, "rm", "--cached", path.name)
            raise Refused(f"git tracks the secret store {path}", "To stop that:", fix=fix, code="tracked")

    def _apply_choice(self, stored: Table) -> None:
        choice = self._state.user_settings.credentials_store
        is_first = not stored or stored.pop(_UNDECIDED, False)
        stored |= _new_store() | stored
        if choice != "auto":
            self._protect(stored, choice)
        elif is_first:
            self._choose(stored)

    def _protect(self, stored: Table, protection: str) -> None:
        if protection == stored["protection"]:
            return
        items = sealed_items(stored)
        plain = [self.unseal(stored, item["value"]) for item in items]
        stored["protection"] = protection
        if protection == "keyring":
            self._cipher(stored["key_id"], create=True)
        for item, value in zip(items, plain, strict=True):
            item["value"] = self.seal(stored, value)

    def _choose(self, stored: Table) -> None:
        """A keyring that is there and says no is no reason to go without it."""
        if stored["protection"] == "file" and not _has_keyring():
            self._announce(
                f"No keyring works here, so credentials are kept in {self._file.path} (mode 0600)."
            )
            return
        try:
            self._protect(stored, "keyring")
        except Failed as error:
            raise Failed(f"nothing was stored, as {error.message}", _UNLOCK_OR_CHOOSE) from None
        self._announce("Credentials are encrypted, with a key in the system keyring.")

    def seal(self, stored: Table, value: str) -> str:
        if stored["protection"] == "file":
            return value
        return str(self._cipher(stored["key_id"]).encrypt(value.encode()).decode())

    def unseal(self, stored: Table, sealed: str) -> str:
        if stored["protection"] == "file":
            return sealed
        from cryptography.fernet import InvalidToken

        try:
            return str(self._cipher(stored["key_id"]).decrypt(sealed).decode())
        except InvalidToken:
            raise Invalid(f"the key in the keyring does not open {self._file.path}") from None

    def _cipher(self, key_id: str, *, create: bool = False) -> Any:
        if key_id not in self._ciphers:
            from cryptography.fernet import Fernet

            key = _keyring_key(f"credentials-{key_id}", Fernet.generate_key().decode() if create else None)
            if key is None:
                raise Failed(
                    f"the system keyring does not give the key to {self._file.path}",
                    "Unlock the keyring. If the key is lost, delete that file and log in again.",
                )
            self._ciphers[key_id] = Fernet(key)
        return self._ciphers[key_id]


def _new_store() -> Table:
    return {"protection": "file", "key_id": os.urandom(8).hex(), "secrets": {}, "logins": {}, "oauth": {}}


def _replace_secret(stored: Table, name: str, item: Table | None) -> None:
    """The value that it had stays in the store, for `undo`."""
    if earlier := stored.get("secrets", {}).pop(name, None):
        former = stored.get(FORMER, {}) | {earlier.get("id", name): earlier}
        stored[FORMER] = dict(list(former.items())[-MAX_FORMER_VALUES:])
    if item:
        stored["secrets"][name] = item


def drop_login(key: str, stored: Table) -> None:
    if stored:
        stored["logins"].pop(key, None)
        stored["oauth"] = {name: item for name, item in stored["oauth"].items() if item["login"] != key}


def _has_keyring() -> bool:
    import keyring

    try:
        return keyring.get_keyring().priority > 0  # Its stand-ins for none have no more.
    except (ImportError, RuntimeError):  # The one that was chosen cannot run here, as over SSH.
        return False


def _keyring_key(name: str, new_key: str | None) -> str | None:
    import keyring

    try:
        if new_key and keyring.get_password(_SERVICE, name) is None:
            keyring.set_password(_SERVICE, name, new_key)
        return keyring.get_password(_SERVICE, name)
    except Exception as error:  # Each backend has errors of its own.
        raise Failed(
            f"the keyring that protects mcpctl's credentials cannot be reached ({type(error).__name__})",
            "Unlock it. On Linux, DBUS_SESSION_BUS_ADDRESS must lead to it.",
        ) from error
