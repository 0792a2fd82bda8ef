"""Stored secrets and logins: one private file, sealed with a key in the OS keyring where one works."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from mcpctl.config.references import BadReference, Values, parse
from mcpctl.errors import Failed, Invalid, NotFound
from mcpctl.formats.values import Table, digest
from mcpctl.state.state import State
from mcpctl.store.state_file import StateFile

VERSION = 1
_SERVICE = "mcpctl"
_SEALED_PARTS = ("secrets", "oauth")

_UNLOCK_OR_CHOOSE = (
    'Unlock it and allow access. For a plain file, set credentials_store = "file" in [mcpctl].'
)


def _is_sound(stored: Table) -> bool:
    return (
        stored["protection"] in ("keyring", "file")
        and isinstance(stored["key_id"], str)
        and all(isinstance(item["value"], str) for part in _SEALED_PARTS for item in stored[part].values())
        and all(isinstance(login["names"], list) for login in stored["logins"].values())
    )


class Vault:
    """Names and the list of logins are plain, so that showing them needs no keyring."""

    def __init__(self, state: State, announce: Callable[[str], None] = lambda message: None) -> None:
        self._state, self._announce = state, announce
        self.path = state.paths.state_folder / "credentials.json"
        self._file = StateFile(self.path, VERSION, _is_sound, "log in and set your secrets again")
        self._ciphers: dict[str, Any] = {}

    def secret_names(self) -> list[str]:
        return sorted(self._file.read().get("secrets", {}))

    def secret(self, name: str) -> str:
        stored = self._file.read()
        if name not in stored.get("secrets", {}):
            raise NotFound(f"the secret '{name}' is not stored", f"Store it with: mcpctl secret set {name}")
        return self.unseal(stored, stored["secrets"][name]["value"])

    def set_secrets(self, secrets: dict[str, str]) -> None:
        with self.update() as stored:
            stored["secrets"] |= {
                name: {"value": self.seal(stored, value)} for name, value in secrets.items()
            }

    def remove_secret(self, name: str) -> None:
        if name not in self.secret_names():
            return
        with self._file.update() as stored:
            stored["secrets"].pop(name, None)

    @cached_property
    def logins(self) -> Table:
        return dict(self._file.read().get("logins", {}))

    def login_state(self, url: str) -> str | None:
        """`logged-in`, `expired` or None, as last seen."""
        login = self.logins.get(login_key(url)) if self.logins else None
        return None if login is None else "expired" if login.get("expired") else "logged-in"

    def logins_named(self, name: str, places: tuple[str, ...] | None = None) -> list[str]:
        """Logins that were made under a server's name: in one of `places`, or anywhere."""
        return [
            key
            for key, login in self.logins.items()
            if any(known == name and (places is None or place in places) for place, known in login["names"])
        ]

    def name_login(self, url: str, place: str, name: str) -> None:
        """Gives the login for this URL, if there is one, a further name."""
        if login_key(url) in self.logins:
            with self.update(sealing=False) as stored:
                if login := stored["logins"].get(login_key(url)):
                    login["names"] = sorted({*map(tuple, login["names"]), (place, name)})

    def stamp(self) -> tuple[int, int] | None:
        """Differs after any change to the file."""
        try:
            status = self._file.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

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

    @contextmanager
    def update(self, *, sealing: bool = True) -> Iterator[Table]:
        """Before anything is sealed, the file is brought to the protection that the user chose."""
        with self._file.update() as stored:
            if sealing or not stored:
                self._apply_choice(stored)
            yield stored
        self.__dict__.pop("logins", None)

    def _apply_choice(self, stored: Table) -> None:
        choice = self._state.user_settings.credentials_store
        if not stored:
            stored |= {"protection": "file", "key_id": os.urandom(8).hex()}
            stored |= {"secrets": {}, "logins": {}, "oauth": {}}
            if choice == "auto":
                return self._choose(stored)
        if choice in ("auto", stored["protection"]):
            return None
        items = [item for part in _SEALED_PARTS for item in stored[part].values()]
        plain = [self.unseal(stored, item["value"]) for item in items]
        stored["protection"] = choice
        if choice == "keyring":
            self._cipher(stored["key_id"], create=True)
        for item, value in zip(items, plain, strict=True):
            item["value"] = self.seal(stored, value)
        return None

    def _choose(self, stored: Table) -> None:
        """A keyring that is there and says no is no reason to go without it."""
        if not _has_keyring():
            self._announce(
                f"No keyring works here, so credentials are kept in {self._file.path} (mode 0600)."
            )
            return
        try:
            self._cipher(stored["key_id"], create=True)
        except Failed as error:
            raise Failed(f"nothing was stored, as {error.message}", _UNLOCK_OR_CHOOSE) from None
        stored["protection"] = "keyring"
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


def login_key(url: str) -> str:
    """A URL can hold a secret, so the plain part of the file has only its hash."""
    return digest(url)


def url_of(values: Values, config: Table) -> str | None:
    """As a login knows it: with its variables expanded, and its stored secrets not."""
    url = config.get("url")
    try:
        return values.expand(parse(url)) if isinstance(url, str) else None
    except BadReference:
        return None


def login_of(values: Values, vault: Vault, config: Table) -> str | None:
    url = url_of(values, config)
    return None if url is None else vault.login_state(url)
