"""How servers are shown to the client: one as itself (`run`), or many as one (`serve`)."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from mcpctl.connect.protocol import Introduction
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table
from mcpctl.gateway.downstream import Request
from mcpctl.gateway.upstream import Upstream

# For a client that must expect any list to fill up later.
EVERY_LIST = {name: {"listChanged": True} for name in ("tools", "prompts", "resources")}


class Route(NamedTuple):
    upstream: Upstream
    item: Table  # A tool or a prompt, under the server's own name.


class View(ABC):
    def __init__(self, folder: Path | None) -> None:
        self.everyone: dict[str, Upstream] = {}  # Also those that have been removed or switched off.
        self._folder = folder

    def add(self, upstream: Upstream) -> None:
        self.everyone = dict(sorted({**self.everyone, upstream.name: upstream}.items()))

    @property
    def upstreams(self) -> list[Upstream]:
        return [each for each in self.everyone.values() if not each.is_switched_off]

    @property
    @abstractmethod
    def failure(self) -> McpctlError | None:
        """Why a launcher has had nothing to offer."""

    @abstractmethod
    def server_of(self, tool: str) -> Upstream | None:
        """As far as that is known without asking any."""

    def unwrapped(self, request: Request) -> tuple[Request, bool]:
        """The call that this one stands for, and whether that must be of a read-only tool."""
        return request, False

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
