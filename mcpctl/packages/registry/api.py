"""The reads of a registry's API, version 0.1."""

import asyncio
from typing import Any, NamedTuple
from urllib.parse import quote

from mcpctl.connect.fetch import Answer, get_json
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import Failed, LoginNeeded, McpctlError, NotFound
from mcpctl.formats.values import Table, table_at
from mcpctl.packages.registry.address import LOGIN_NAME, registry_entry
from mcpctl.shell import mcpctl

_SERVERS = "/v0.1/servers"
_OFFICIAL_FACTS = ("_meta", "io.modelcontextprotocol.registry/official")
_PAGE_SIZE, MAX_PAGES = 100, 10
_ATTEMPTS, _USUAL_WAIT, _LONGEST_WAIT = 3, 2, 10
_LONGEST_QUOTE = 300
_BASE_URL = "Give its base URL, to which /v0.1/servers is added."


class Listing(NamedTuple):
    server: Table  # The publisher's words.
    status: str  # The registry's.
    status_message: str

    def text(self, key: str) -> str:
        value = self.server.get(key)
        return value if isinstance(value, str) else ""


def _listing(row: Any) -> Listing | None:
    server, facts = table_at(row, ("server",)), table_at(row, _OFFICIAL_FACTS)
    if not isinstance(server.get("name"), str):
        return None
    message = str(facts.get("statusMessage") or "")[:_LONGEST_QUOTE]
    return Listing(server, str(facts.get("status", "active")), message)


class Registry:
    def __init__(self, preparer: Preparer, seconds: float) -> None:
        self._vault, self._seconds = preparer.vault, seconds
        self.entry = registry_entry(preparer.state)
        try:
            self._prepared = preparer.prepare(self.entry, is_declared=False)
        except McpctlError as error:
            raise error.about("the registry") from None

    async def containing(self, text: str) -> tuple[list[Listing], bool]:
        """The latest version of each server whose name has that text, and whether those are all."""
        found: list[Listing] = []
        query = {"search": text, "version": "latest", "limit": str(_PAGE_SIZE)}
        for _ in range(MAX_PAGES):
            answer = await self._get(_SERVERS, query)
            # A registry written in Go may give null for an empty list.
            rows = answer.data.get("servers", "") if isinstance(answer.data, dict) else ""
            if answer.status != 200 or not isinstance(rows, list | None):
                raise self._failure(answer)
            found += filter(None, map(_listing, rows or []))
            cursor = table_at(answer.data, ("metadata",)).get("nextCursor")
            if not cursor or cursor == query.get("cursor"):
                return found, not cursor
            query["cursor"] = str(cursor)
        return found, False

    async def version(self, name: str, version: str) -> Listing:
        path = f"{_SERVERS}/{quote(name, safe='')}/versions/{quote(version, safe='')}"
        answer = await self._get(path, {})
        if answer.status == 404:  # To say why.
            answer = await self._get(path, {"include_deleted": "true"})
        what = name if version == "latest" else f"version {version} of {name}"
        if answer.status == 404:
            raise NotFound(
                f"the registry has no {what}",
                "See what it has:",
                fix=mcpctl("search", name.rpartition("/")[2]),
            )
        listing = _listing(answer.data) if answer.status == 200 else None
        if listing is None:
            raise self._failure(answer)
        if listing.status == "deleted":
            raise NotFound(
                ": ".join(filter(None, [f"the registry has deleted {what}", listing.status_message]))
            )
        if listing.text("name").lower() != name.lower() or version not in ("latest", listing.text("version")):
            raise Failed(f"the registry answered with another server or version than {what}")
        return listing

    async def _get(self, path: str, query: dict[str, str]) -> Answer:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                answer = await get_json(self._prepared, self._vault, path, query, self._seconds)
            except McpctlError as error:
                raise error.about("the registry") from None
            wait = _USUAL_WAIT if answer.retry_after is None else answer.retry_after
            if answer.status != 429 or wait > _LONGEST_WAIT or attempt == _ATTEMPTS:
                break
            await asyncio.sleep(wait)
        return answer

    def _failure(self, answer: Answer) -> McpctlError:
        status, label = answer.status, self._prepared.label
        if status == 200:
            return Failed(f"{label} does not answer like an MCP registry", _BASE_URL)
        body = answer.data if isinstance(answer.data, dict) else {}
        said = self._prepared.redactor.text(str(body.get("detail") or body.get("error") or ""))
        message = ": ".join(filter(None, [f"HTTP {status} from the registry {label}", said[:_LONGEST_QUOTE]]))
        if status == 401 and not self._prepared.has_own_credentials:
            return LoginNeeded(message, f"Run: mcpctl login {LOGIN_NAME}")
        pause = "a minute" if answer.retry_after is None else f"{answer.retry_after} s"
        hints = {
            **dict.fromkeys(range(300, 400), "Redirects are not followed. Give the final URL."),
            **dict.fromkeys((401, 403), "Check the headers of [mcpctl] registry."),
            404: _BASE_URL,
            429: f"It has had too many requests. Try again in {pause}.",
        }
        return Failed(message, hints.get(status))
