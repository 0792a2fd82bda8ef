"""Which secrets and logins are stored. That part of the file is plain, so knowing it needs no keyring."""

from mcpctl.config.paths import Paths
from mcpctl.config.references import BadReference, Values, parse
from mcpctl.formats.values import Table, digest
from mcpctl.store.state_file import StateFile

VERSION = 1
FORMER = "former"  # Values that secrets had, by their ids. The history knows only the id.
HISTORY_KEY = "history_key"


def credentials_file(paths: Paths) -> StateFile:
    path = paths.state_folder / "credentials.json"
    return StateFile(path, VERSION, _is_sound, "log in and set your secrets again", secret_ids)


def secret_ids(stored: Table) -> Table:
    """For each secret, what tells its value from its former ones. Its first may go by the name."""
    return {name: item.get("id", name) for name, item in stored.get("secrets", {}).items()}


def sealed_items(stored: Table) -> list[Table]:
    tables = stored["secrets"], stored["oauth"], stored.get(FORMER, {})
    return [*(item for table in tables for item in table.values()), *filter(None, [stored.get(HISTORY_KEY)])]


def _is_sound(stored: Table) -> bool:
    return (
        stored["protection"] in ("keyring", "file")
        and isinstance(stored["key_id"], str)
        and all(isinstance(item["value"], str) for item in sealed_items(stored))
        and all(isinstance(each, str) for each in secret_ids(stored).values())
        and all(
            isinstance(place, str) and isinstance(name, str)
            for login in stored["logins"].values()
            for place, name in login["names"]
        )
    )


class Credentials:
    def __init__(self, stored: Table) -> None:
        self.secret_names: list[str] = sorted(stored.get("secrets", {}))
        self.secret_ids = secret_ids(stored)
        self.needs_keyring: bool = stored.get("protection") == "keyring"
        self.logins: Table = stored.get("logins", {})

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
