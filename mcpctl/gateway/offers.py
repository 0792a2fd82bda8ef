"""The latest lists of one server. They are kept while it is down, and read again when they change."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcpctl.connect.lists import KINDS, Kind
from mcpctl.connect.rpc import RpcError
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table


class Offers:
    def __init__(self, fetch: Callable[[Kind], Awaitable[list[Table]]]) -> None:
        self._fetch = fetch
        self.known: dict[Kind, dict[str, Table]] = {kind: {} for kind in KINDS}  # By name or URI.
        self.loaded: set[Kind] = set()  # Those of which even an empty list is known.
        self.revision = 0
        self._changes = dict.fromkeys(KINDS, 1)  # How many were announced,
        self._seen = dict.fromkeys(KINDS, 0)  # and how many of those are in `known`.
        self._loading = {kind: asyncio.Lock() for kind in KINDS}

    def outdate(self, capability: str) -> None:
        for kind in KINDS:
            self._changes[kind] += kind.capability == capability

    def outdate_all(self) -> None:
        self._changes = {kind: count + 1 for kind, count in self._changes.items()}

    def forget(self) -> None:
        self.known = {kind: {} for kind in KINDS}
        self.loaded.clear()
        self.revision += 1
        self.outdate_all()

    def is_current(self, kind: Kind) -> bool:
        return self._seen[kind] >= self._changes[kind]

    def changes(self, kind: Kind) -> int:
        return self._changes[kind]

    def put(self, kind: Kind, items: list[Table], changes: int) -> None:
        """`changes` is their count from before the server was asked."""
        known = {item[kind.name_field]: item for item in items}
        self.revision += list(known.items()) != list(self.known[kind].items())
        self.known[kind], self._seen[kind] = known, changes
        self.loaded.add(kind)

    async def update(self, kind: Kind) -> None:
        """A list that fails spoils nothing else."""
        if self._seen[kind] < (wanted := self._changes[kind]):
            async with self._loading[kind]:
                if self._seen[kind] < wanted:
                    with suppress(McpctlError):
                        await self._load(kind)

    async def _load(self, kind: Kind) -> None:
        changes = self._changes[kind]
        try:
            self.put(kind, await self._fetch(kind), changes)
        except RpcError:  # Many offer resources and no templates. Asking again would change nothing.
            self.put(kind, list(self.known[kind].values()), changes)
