"""Which server a name, a URI or a task belongs to, when `serve` shows many as one."""

from collections.abc import Callable
from typing import Any, cast

from mcpctl.connect.lists import RESOURCES, TEMPLATES, Kind
from mcpctl.connect.protocol import SERVER_INFO, meta_of, with_meta, without_meta
from mcpctl.formats.values import Table, digest
from mcpctl.gateway.link import Renaming
from mcpctl.gateway.upstream import Upstream
from mcpctl.gateway.view import Route
from mcpctl.policy.tool_rules import served_names

BUILT_IN_TOOL = "mcpctl"
_RELATED_TASK = "io.modelcontextprotocol/related-task"
_MAX_REMEMBERED_URIS = 50_000


class Routes:
    def __init__(self, upstreams: list[Upstream]) -> None:
        self._upstreams = upstreams
        self._tables: dict[Kind, tuple[int, dict[str, Route]]] = {}
        self._owners: dict[str, Upstream] = {}  # Of the URIs that the client has seen without a prefix.
        self.prefixes = _prefixes(upstreams)
        for upstream in upstreams:
            upstream.link.renaming = _Served(self, upstream)

    def of(self, kind: Kind) -> dict[str, Route]:
        """Tools and prompts by their served names. Resources and templates by the first server's URI."""
        revision = sum(upstream.offers.revision for upstream in self._upstreams)
        if self._tables.get(kind, (None,))[0] != revision:
            routes = [Route(up, item) for up in self._upstreams for item in up.offers.known[kind].values()]
            if kind in (RESOURCES, TEMPLATES):
                table = {route.item[kind.name_field]: route for route in reversed(routes)}
            else:
                names = served_names(((up.rules, item["name"]) for up, item in routes), [BUILT_IN_TOOL])
                table = dict(zip(names, routes, strict=True))
            self._tables[kind] = revision, table
        return self._tables[kind][1]

    def served_uri(self, upstream: Upstream, uri: str) -> str:
        """Clients open some links themselves, so a URI changes only if it would lead to another server."""
        has_room = len(self._owners) < _MAX_REMEMBERED_URIS
        owner = self._owner(uri) or (upstream if has_room else None)
        if owner is not upstream or self.unprefixed(uri):
            return self.prefixes[upstream] + uri
        if has_room:
            self._owners[uri] = upstream
        return uri

    def resource(self, uri: str) -> tuple[Upstream, str] | None:
        if found := self.unprefixed(uri):
            return found
        owner = self._owner(uri)
        if owner is None:
            scheme = uri.partition(":")[0] + ":"
            owner = next(
                (up for known, (up, _) in reversed(self.of(RESOURCES).items()) if known.startswith(scheme)),
                None,
            )
        return (owner, uri) if owner else None

    def unprefixed(self, text: str) -> tuple[Upstream, str] | None:
        for upstream, prefix in self.prefixes.items():
            if text[: len(prefix)].lower() == prefix.lower():  # It is in a URI's scheme, which has no case.
                return upstream, text[len(prefix) :]
        return None

    def _owner(self, uri: str) -> Upstream | None:
        if uri in self._owners:
            return self._owners[uri]
        if route := self.of(RESOURCES).get(uri) or self.of(TEMPLATES).get(uri):
            return route.upstream
        starts = {template.partition("{")[0]: route for template, route in self.of(TEMPLATES).items()}
        fitting = max((start for start in starts if uri.startswith(start)), key=len, default=None)
        return None if fitting is None else starts[fitting].upstream


def _prefixes(upstreams: list[Upstream]) -> dict[Upstream, str]:
    stems: dict[Upstream, str] = {}
    for upstream in upstreams:
        stem = "".join(c if c.isascii() and c.isalnum() else "-" for c in upstream.name)
        is_taken = stem.lower() in map(str.lower, stems.values())
        stems[upstream] = f"{stem}-{digest(upstream.name)[:8]}" if is_taken else stem
    return {upstream: f"mcpctl.{stem}+" for upstream, stem in stems.items()}


class _Served(Renaming):
    def __init__(self, routes: Routes, upstream: Upstream) -> None:
        self._routes, self._upstream, self._prefix = routes, upstream, routes.prefixes[upstream]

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
        return value | changed


def _with_task_ids(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, list):
        return [_with_task_ids(each, change) for each in data]
    if not isinstance(data, dict) or not data:
        return data
    changed = {key: _with_task_ids(data[key], change) for key in ("task", "tasks") if key in data}
    if isinstance(data.get("taskId"), str):
        changed["taskId"] = change(data["taskId"])
    if related := meta_of(data).get(_RELATED_TASK):
        data = with_meta(data, {_RELATED_TASK: _with_task_ids(related, change)})
    return data | changed
