"""Which server a name, a URI or a task belongs to, when `serve` shows many as one."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any, cast

from mcpctl.connect.lists import RESOURCES, TEMPLATES, Kind
from mcpctl.connect.protocol import SERVER_INFO, meta_of, with_meta, without_meta
from mcpctl.formats.values import Table, digest
from mcpctl.gateway.link import Renaming
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import Route
from mcpctl.policy.tool_rules import served_names

_RELATED_TASK = "io.modelcontextprotocol/related-task"
_MAX_REMEMBERED_URIS = 50_000
# `ui://board/view` becomes `ui://SERVER.mcpctl/board/view`. A client tells a page by its scheme.
_SCHEME = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*:(?://)?)?")
_MARKED = re.compile(rf"(?P<scheme>{_SCHEME.pattern})(?P<stem>[A-Za-z0-9-]+)\.mcpctl/")
_TASK = re.compile(r"mcpctl\.([A-Za-z0-9-]+)\+")


class Routes:
    def __init__(self, reserved: Iterable[str]) -> None:
        self._reserved = reserved
        self._upstreams: list[Upstream] = []
        self._tables: dict[Kind, tuple[int, dict[str, Route]]] = {}
        self._owners: dict[str, Upstream] = {}  # Of the URIs that the client has seen without a mark.
        self._by_stem: dict[str, Upstream] = {}  # Each keeps its own for the whole session.
        self._stems: dict[Upstream, str] = {}

    def take(self, upstreams: Iterable[Upstream]) -> None:
        self._upstreams = list(upstreams)
        for upstream in [each for each in self._upstreams if each not in self._stems]:
            stem = re.sub("[^A-Za-z0-9]", "-", upstream.name)
            stem += f"-{digest(upstream.name)[:8]}" * (stem.lower() in self._by_stem)
            self._stems[upstream], self._by_stem[stem.lower()] = stem, upstream
            upstream.link.renaming = _Served(self, upstream, f"mcpctl.{stem}+")

    def of(self, kind: Kind) -> dict[str, Route]:
        """Tools and prompts by their served names. Resources and templates by the first server's URI."""
        revision = sum(upstream.offers.revision for upstream in self._upstreams)
        if self._tables.get(kind, (None,))[0] != revision:
            routes = [Route(up, item) for up in self._upstreams for item in up.offers.known[kind].values()]
            if kind in (RESOURCES, TEMPLATES):
                table = {route.item[kind.name_field]: route for route in reversed(routes)}
            else:
                names = served_names(((up.rules, item["name"]) for up, item in routes), self._reserved)
                table = dict(zip(names, routes, strict=True))
            self._tables[kind] = revision, table
        return self._tables[kind][1]

    def served_uri(self, upstream: Upstream, uri: str) -> str:
        """Clients open some links themselves, so a URI changes only if it would lead to another server."""
        has_room = len(self._owners) < _MAX_REMEMBERED_URIS
        is_of_the_web = uri.startswith(("https://", "http://"))  # It is the same for all, and must open.
        owner = upstream if is_of_the_web else self._owner(uri) or (upstream if has_room else None)
        if owner is not upstream or self._unmarked(uri):
            return _SCHEME.sub(lambda scheme: f"{scheme[0]}{self._stems[upstream]}.mcpctl/", uri, count=1)
        if has_room:
            self._owners[uri] = upstream
        return uri

    def _unmarked(self, uri: str) -> tuple[Upstream, str] | None:
        found = _MARKED.match(uri)
        owner = found and self._by_stem.get(found["stem"].lower())  # It stands for a host, which has no case.
        return (owner, found["scheme"] + uri[found.end() :]) if found and owner else None

    def with_served_pages(self, upstream: Upstream, item: Table) -> Table:
        """An MCP App names its page in `_meta`, under `ui` or in a key of its host's own."""

        def served(meta: Table) -> Table:
            changed: Table = {"ui": served(meta["ui"])} if isinstance(meta.get("ui"), dict) else {}
            pages = [key for key, value in meta.items() if isinstance(value, str) and value[:5] == "ui://"]
            return meta | changed | {key: self.served_uri(upstream, meta[key]) for key in pages}

        return item | {"_meta": served(meta)} if (meta := meta_of(item)) else item

    def resource(self, uri: str) -> tuple[Upstream, str] | None:
        return self._unmarked(uri) or ((owner, uri) if (owner := self._owner(uri)) else None)

    def guess(self, uri: str, having_resources: list[Upstream]) -> tuple[Upstream, str] | None:
        """For a URI that no server has named, the owner of the one that begins most like it."""
        known = {each: route.upstream for each, route in self.of(RESOURCES).items()} | self._owners
        alike = [each for each in known if each.partition(":")[0] == uri.partition(":")[0]]
        if nearest := max(alike, key=lambda each: _shared_parts(each, uri), default=None):
            return known[nearest], uri
        return (having_resources[0], uri) if len(having_resources) == 1 else None

    def task(self, served_id: str) -> Upstream | None:
        found = _TASK.match(served_id)
        return self._by_stem.get(found[1].lower()) if found else None

    def _owner(self, uri: str) -> Upstream | None:
        if uri in self._owners:
            return self._owners[uri]
        if route := self.of(RESOURCES).get(uri) or self.of(TEMPLATES).get(uri):
            return route.upstream
        starts = {template.partition("{")[0]: route for template, route in self.of(TEMPLATES).items()}
        fitting = max((start for start in starts if uri.startswith(start)), key=len, default=None)
        return None if fitting is None else starts[fitting].upstream


def _shared_parts(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one.split("/"), other.split("/"))))


class _Served(Renaming):
    def __init__(self, routes: Routes, upstream: Upstream, prefix: str) -> None:
        self._routes, self._upstream, self._prefix = routes, upstream, prefix

    def outward(self, data: Table) -> Table:
        """The client talks to the gateway, so the server's own name is taken off too."""
        data = _with_task_ids(without_meta(data, SERVER_INFO), lambda task: self._prefix + task)
        return cast(Table, self._links(data))

    def inward(self, data: Table) -> Table:
        return cast(Table, _with_task_ids(data, lambda task: task.removeprefix(self._prefix)))

    def _links(self, value: Any) -> Any:
        """It enters only what MCP defines to hold a URI, and never a tool's own data."""
        if isinstance(value, list):
            return list(map(self._links, value))
        if not isinstance(value, dict) or not value:
            return value
        holders = ("content", "contents", "messages", "resource", "result")
        changed = {key: self._links(value[key]) for key in holders if key in value}
        if isinstance(value.get("uri"), str):
            changed["uri"] = self._routes.served_uri(self._upstream, value["uri"])
        value = value | changed
        return self._routes.with_served_pages(self._upstream, value) if "_meta" in value else value


def _with_task_ids(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, list):
        return [_with_task_ids(each, change) for each in data]
    if not isinstance(data, dict) or not data:
        return data
    changed = {key: _with_task_ids(data[key], change) for key in ("task", "tasks") if key in data}
    if isinstance(data.get("taskId"), str):
        changed["taskId"] = change(data["taskId"])
    if "_meta" in data and (related := meta_of(data).get(_RELATED_TASK)):
        data = with_meta(data, {_RELATED_TASK: _with_task_ids(related, change)})
    return data | changed
