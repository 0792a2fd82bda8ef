"""What an adapter's two conversions work on.

A conversion takes the keys that it can express. What it leaves is never dropped in silence: on the way out
it calls for the launcher, and on the way in it is reported.
"""

import math
from typing import Any

from mcpctl.clients.variables import Dialect, Inexpressible
from mcpctl.config.aliases import as_text, seconds_from_ms
from mcpctl.config.model import Transport
from mcpctl.config.references import EXPANDING_KEYS, map_strings
from mcpctl.formats.values import Table, compact
from mcpctl.policy.pitfalls import looks_like_sse


class Outgoing:
    """One of our entries on its way to a client."""

    def __init__(
        self, config: Table, dialect: Dialect, *, in_project: bool, is_launcher: bool = False
    ) -> None:
        self.left, self.dialect = dict(config), dialect
        self.in_project, self.is_launcher = in_project, is_launcher
        self.transport: Transport = self.left.pop("type", "stdio" if "command" in config else "http")

    @property
    def is_stdio(self) -> bool:
        return self.transport == "stdio"

    def take(self, key: str) -> Any:
        value = self.left.pop(key, None)
        if value is None or key not in EXPANDING_KEYS:
            return value
        return map_strings(value, lambda text: self.dialect.write(text, key))

    def process(self) -> Table:
        return {key: self.take(key) for key in ("command", "args", "env")}

    def address(self, url_key: str = "url") -> Table:
        return {url_key: self.take("url"), "headers": self.take("http_headers")}

    def env_file(self) -> Any:
        """For an editor, which has no folder from which a relative one would surely count."""
        path = self.take("env_file")
        return f"${{workspaceFolder}}/{path}" if path and is_relative(path) else path

    def milliseconds(self, key: str) -> int | None:
        return None if key not in self.left else max(1, round(self.take(key) * 1000))

    def whole_seconds(self, key: str, most: float = math.inf) -> int | None:
        return None if key not in self.left else max(1, round(min(self.take(key), most)))

    def disabled(self) -> bool | None:
        return self.take("enabled") is False or None

    def allowed_tools(self) -> Any:
        """For a client to which an empty list means all."""
        return self.take("enabled_tools") if self.left.get("enabled_tools") else None

    def oauth(self, **their_keys: str) -> Table:
        """Our OAuth keys and `scopes`, under the client's names."""
        oauth = self.take("oauth") or {}
        if other := oauth.keys() - their_keys.keys():
            raise Inexpressible(f"oauth.{min(other)}")
        if "scopes" in their_keys and "scopes" in self.left:
            oauth["scopes"] = self.take("scopes")
        return {their_keys[key]: value for key, value in oauth.items()}

    def refuse_sse(self) -> None:
        if self.transport == "sse":
            raise Inexpressible("the SSE transport")


class Incoming:
    """One of a client's entries on its way to us. It may hold anything; the result is validated."""

    def __init__(self, entry: Table, dialect: Dialect) -> None:
        self.left, self.dialect = dict(entry), dialect
        self.works = True  # False when the client itself would not run it as it is written.
        self._written_as: dict[str, str] = {}
        self._displaced: Table = {}

    @property
    def unread(self) -> Table:
        """What no conversion took, under the names that the client's entry has for it."""
        return self._displaced | {self._written_as.get(key, key): value for key, value in self.left.items()}

    def rename(self, theirs: str, usual: str) -> None:
        if theirs in self.left:
            self._put(usual, self.take(theirs), self._written_as.pop(theirs, theirs))

    def _put(self, key: str, value: Any, written_as: str) -> None:
        if key in self.left:
            self._displaced[self._written_as.get(key, key)] = self.left[key]
        self.left[key], self._written_as[key] = value, written_as

    def take(self, key: str) -> Any:
        return self.left.pop(key, None)

    def word(self, key: str) -> str | None:
        """Anything else stays, since another client has a table under that key."""
        return str(self.take(key)) if isinstance(self.left.get(key), str) else None

    def text(self, key: str, field: str | None = None) -> Any:
        value = self.take(key)
        if isinstance(value, dict):
            value = {name: as_text(item) for name, item in value.items() if item is not None}
        if isinstance(value, list):
            value = list(map(as_text, value))
        return map_strings(value, lambda text: self.dialect.read(text, field or key))

    def words(self) -> Table:
        """For a command that is one list with its arguments."""
        command, *args = self.text("command")
        return {"command": command, "args": args}

    def type_from(self, key: str) -> None:
        if kind := self.word(key):
            self.left.setdefault("type", kind)

    def lift(self, key: str, **renamed: str) -> None:
        """Treat the keys of an inner table as the entry's own."""
        if isinstance(self.left.get(key), dict):
            for name, value in self.take(key).items():
                self._put(renamed.get(name, name), value, f"{key}.{name}")

    def connection(
        self, *url_keys: str, untyped: Transport | None = None, cwd: bool = False, env_file: bool = False
    ) -> Table:
        """The shape that most clients share. Without `untyped`, a URL that ends in /sse means SSE."""
        kind = str(self.take("type") or "").lower()
        url_key = next((key for key in url_keys or ["url"] if self.left.get(key)), None)
        if self.left.get("command") or url_key is None:
            process = {key: self.text(key) for key in ("command", "args", "env", *["cwd"] * cwd)}
            return process | {"env_file": self.text("envFile", "env_file") or None} if env_file else process
        if kind in ("ws", "websocket"):
            raise Inexpressible("the WebSocket transport")
        url = self.text(url_key, "url")
        if kind in ("", "remote"):
            kind = untyped or ("sse" if looks_like_sse(url) else "http")
        return {
            "type": "sse" if kind == "sse" else None,
            "url": url,
            "http_headers": self.text("headers", "http_headers"),
        }

    def seconds(self, key: str) -> Any:
        return seconds_from_ms(self.take(key))

    def enabled_unless(self, key: str) -> bool | None:
        return False if self.take(key) is True else None

    def oauth(self, key: str, **their_keys: str) -> Table:
        if not isinstance(self.left.get(key), dict):
            return {}
        inner = Incoming(self.take(key), self.dialect)
        oauth = compact({ours: inner.text(theirs, "oauth") for ours, theirs in their_keys.items()})
        self.left |= {f"{key}.{name}": value for name, value in inner.left.items()}
        scopes = oauth.pop("scopes", None)
        return {"oauth": oauth, "scopes": scopes.split() if isinstance(scopes, str) else scopes}


def is_relative(path: str) -> bool:
    return not path.startswith(("/", "\\", "$")) and path[1:2] != ":"
