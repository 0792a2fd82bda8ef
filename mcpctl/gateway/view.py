"""How servers are shown to the client: one as itself (`run`), or many as one (`serve`)."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from mcpctl.connect.protocol import Introduction
from mcpctl.formats.values import Table
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.upstream import Upstream

# For a client that must expect any list to fill up later.
EVERY_LIST = {name: {"listChanged": True} for name in ("tools", "prompts", "resources")}


class Route(NamedTuple):
    upstream: Upstream
    item: Table  # A tool or a prompt, under the server's own name.


class View(ABC):
    def __init__(self, upstreams: list[Upstream]) -> None:
        self.upstreams = upstreams

    @abstractmethod
    def is_essential(self, upstream: Upstream) -> bool:
        """Whether the gateway ends if this server does not start."""

    @abstractmethod
    async def greet(self, client: Introduction) -> Table: ...

    @abstractmethod
    async def own_tool(self, name: str, arguments: Table) -> Table | None:
        """The result, if that is one of the gateway's own tools."""

    @abstractmethod
    async def tool(self, name: str) -> Route:
        """A withheld tool has a route too, so that a call of it is known for what it is."""

    @abstractmethod
    async def resource(self, uri: str) -> tuple[Upstream, str]: ...

    @abstractmethod
    async def answer(self, request: Request) -> Table:
        """Any request but a greeting, a tool call and `subscriptions/listen`."""
