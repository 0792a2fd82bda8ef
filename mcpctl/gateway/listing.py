"""What one server offers under its entry's rules: by its connection, or by its catalog."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from mcpctl.config.entries import Entry
from mcpctl.config.model import Server
from mcpctl.connect.catalog import normaliser_of, save_catalog
from mcpctl.connect.lists import KINDS, TOOLS, Kind
from mcpctl.connect.session import Connection, Greeted
from mcpctl.errors import Failed, Refused
from mcpctl.formats.values import Table
from mcpctl.gateway.guard import Guard
from mcpctl.gateway.link import Link
from mcpctl.gateway.live_config import Setup
from mcpctl.gateway.offers import Offers
from mcpctl.policy.definitions import Normaliser
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.state.catalogs import CatalogFile


class Listing(Offers):
    def __init__(self, name: str, link: Link, fetch: Callable[[Kind], Awaitable[list[Table]]]) -> None:
        super().__init__(fetch)
        self.rules, self._link = ToolRules(name, Server(), []), link
        self.guard: Guard | None = None
        self._entry: Entry | None = None
        self._file: CatalogFile | None = None
        self._normaliser: Callable[[], Normaliser] | None = None  # For the tools that are known.
        self._is_from_catalog = False
        self._before = dict(self.known)  # The lists as they were before the last start.
        self._saved_of: Connection | None = None
        link.on_list_change = self.outdate

    def refusal(self, tool: str) -> Refused | None:
        return self.rules.refusal(tool) or (self.guard.refusal(tool) if self.guard else None)

    def forget(self) -> None:
        super().forget()
        self._normaliser, self._is_from_catalog = None, False

    def take_rules(self, setup: Setup) -> bool:
        """Returns whether they are new."""
        entry, rules = setup.entry, setup.preparer.rules(setup.entry)
        if (entry, rules.patterns) == (self._entry, self.rules.patterns):
            return False
        self._entry, self.rules, self._file = entry, rules, CatalogFile.of(setup.preparer.state, entry)
        self.guard = Guard(setup, self._link.log.warn, self.guard) if entry.is_guarded else None
        self._review_what_is_known()
        self.revision += 1
        return True

    def load_catalog(self) -> None:
        if self._file and (catalog := self._file.read()):
            self._link.log.later(self._file.mark_as_used)
            self._link.stand_in(Greeted(catalog.version, catalog.description))
            for kind in [kind for kind in KINDS if kind.key in catalog.lists]:
                self.put(kind, catalog.lists[kind.key], self.changes(kind))
            self._normaliser = partial(normaliser_of, catalog)
            self._is_from_catalog = True
            self._review_what_is_known()

    def _review_what_is_known(self) -> None:
        """A catalog that differs from the lock may be the older of the two, so the server must be asked."""
        if self.guard and self._normaliser:
            tools = list(self.known[TOOLS].values())
            if self._is_from_catalog and not self.guard.accepts(tools, self._normaliser()):
                self.forget()
            else:
                self.guard.review(tools, self._normaliser)

    def review(self, tools: list[Table], connection: Connection) -> None:
        """Call with each list that the server gives, before any of it is shown."""
        if not self._link.is_for(connection):
            raise Failed("it was replaced while it listed its tools")
        self._normaliser, self._is_from_catalog = connection.prepared.normaliser, False
        if self.guard:
            self.guard.review(tools, self._normaliser)

    async def offered_by(self, connection: Connection, kind: Kind) -> list[Table]:
        items = await connection.offers(kind)
        if kind is TOOLS:
            self.review(items, connection)
        return items

    def is_sure_of(self, kind: Kind) -> bool:
        return self.is_current(kind) and not (kind is TOOLS and self.guard)

    async def update(self, kind: Kind, *, for_the_lock: bool = False) -> None:
        if for_the_lock and kind is TOOLS and self.guard:  # A server need not say that they have changed.
            self.outdate(kind.capability)
        await super().update(kind)

    async def load_tools(self, connection: Connection) -> None:
        """Of a new connection, before any call goes to it."""
        self._before, changes = dict(self.known), self.changes(TOOLS)
        self.put(TOOLS, await self.offered_by(connection, TOOLS), changes)
        self.save(connection)

    async def load_the_rest(self, connection: Connection, *, is_news: bool) -> None:
        """And tells the client what differs from before the start."""
        before, others = self._before, [kind for kind in KINDS if kind is not TOOLS]

        def announce(kinds: Iterable[Kind]) -> None:
            changed = [kind.capability for kind in kinds if is_news and self.known[kind] != before[kind]]
            self._link.announce_lists(dict.fromkeys(changed))

        announce([TOOLS])
        tools = list(self.known[TOOLS].values())
        await asyncio.gather(*map(self.update, others))
        announce(others)
        self._save(connection, {TOOLS.key: tools} | self._lists(others))

    def save(self, connection: Connection) -> None:
        """Only its first tools, since the next start will not have those that a session has brought."""
        if connection is not self._saved_of:
            self._saved_of = connection
            self._save(connection, self._lists([TOOLS]))

    def _lists(self, kinds: Iterable[Kind]) -> dict[str, list[Table]]:
        return {kind.key: list(self.known[kind].values()) for kind in kinds if kind in self.loaded}

    def _save(self, connection: Connection, lists: dict[str, list[Table]]) -> None:
        if self._file and self._link.is_for(connection):
            self._link.log.later(partial(save_catalog, self._file, connection, lists))
