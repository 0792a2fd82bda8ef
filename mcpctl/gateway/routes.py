"""What the gateway offers: each upstream's tools, prompts and resources under their served names."""

from typing import Any, NamedTuple

from mcpctl.gateway.upstream import Kind, Upstream
from mcpctl.policy.tool_rules import served_names

BUILT_IN_TOOL = "mcpctl"
_NAME_FIELDS = {"tools": "name", "prompts": "name", "resources": "uri", "resource_templates": "uri_template"}


class Route(NamedTuple):
    upstream: Upstream
    item: Any


class Routes:
    """`merged` is `serve`. Otherwise there is one upstream, and its names stay."""

    def __init__(self, upstreams: list[Upstream], *, merged: bool) -> None:
        self.upstreams, self.merged = upstreams, merged
        self._by_kind: dict[Kind, dict[str, Route]] = {}

    def forget(self) -> None:
        self._by_kind.clear()

    def of(self, kind: Kind) -> dict[str, Route]:
        """Filtered tools are among them, so that a call of one is known for what it is."""
        if kind not in self._by_kind:
            field = _NAME_FIELDS[kind]
            found = {
                (up.name, getattr(item, field)): Route(up, item)
                for up in self.upstreams
                for item in up.offers[kind]
            }
            self._by_kind[kind] = dict(zip(self._names(kind, found), found.values(), strict=True))
        return self._by_kind[kind]

    def _names(self, kind: Kind, found: dict[tuple[str, str], Route]) -> list[str]:
        if not self.merged:
            return [name for _, name in found]
        if kind in ("tools", "prompts"):
            return served_names(
                ((route.upstream.rules, name) for (_, name), route in found.items()), [BUILT_IN_TOOL]
            )
        uris: dict[str, None] = {}
        for server, uri in found:  # Results link to URIs, so only a second server's equal one is changed.
            uris[_uri_prefix(server) + uri if uri in uris else uri] = None
        return list(uris)

    def listed(self, kind: Kind) -> list[Any]:
        return [
            route.item.model_copy(update={_NAME_FIELDS[kind]: name})
            for name, route in self.of(kind).items()
            if kind != "tools" or not route.upstream.rules.refusal(route.item.name)
        ]

    def resource_route(self, uri: str) -> tuple[Upstream, str] | None:
        if not self.merged:
            return self.upstreams[0], uri
        if route := self.of("resources").get(uri):
            return route.upstream, route.item.uri
        for upstream in self.upstreams:
            if uri.startswith(_uri_prefix(upstream.name)):
                return upstream, uri.removeprefix(_uri_prefix(upstream.name))
        # Else the template that fits best, else the one who has that scheme.
        starts = {name.partition("{")[0]: route for name, route in self.of("resource_templates").items()}
        for name, route in self.of("resources").items():
            starts.setdefault(name.partition(":")[0] + ":", route)
        fitting = max((start for start in starts if uri.startswith(start)), key=len, default=None)
        return None if fitting is None else (starts[fitting].upstream, uri)


def _uri_prefix(server: str) -> str:
    return "mcpctl." + "".join(c if c.isascii() and c.isalnum() else "-" for c in server) + "+"
