"""Fills a server's catalog from a connection."""

import asyncio
import json
from contextlib import suppress

from mcpctl.connect.lists import KINDS, TOOLS, Kind
from mcpctl.connect.rpc import RpcError
from mcpctl.connect.runtime import first_of
from mcpctl.connect.session import Connection
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table
from mcpctl.policy.definitions import Normaliser
from mcpctl.state.catalogs import Catalog, CatalogFile

_OTHER_LISTS_SECONDS = 2  # They are no part of what `check` and `lock` are for.


async def fill_catalog(file: CatalogFile, connection: Connection, tools: list[Table]) -> None:
    lists = {TOOLS.key: tools}

    async def fetch(kind: Kind) -> None:
        with suppress(McpctlError):
            try:
                lists[kind.key] = await connection.offers(kind)
            except RpcError:  # Many offer resources and no templates.
                lists[kind.key] = []

    others = asyncio.gather(*(fetch(kind) for kind in KINDS if kind is not TOOLS))
    await first_of(others, seconds=_OTHER_LISTS_SECONDS)
    save_catalog(file, connection, lists)


def normaliser_of(catalog: Catalog) -> Normaliser:
    """It needs no secrets, since a catalog holds none."""
    return Normaliser((), catalog.own_values, catalog.own_words)


def save_catalog(file: CatalogFile, connection: Connection, lists: dict[str, list[Table]]) -> None:
    """A list that holds a secret is left out, since masking would break its names and URIs."""
    prepared = connection.prepared
    has_a_secret = prepared.normaliser().finds_a_secret
    with suppress(RecursionError):
        earlier = file.read()
        kept = {
            key: items
            for key, items in ((earlier.lists if earlier else {}) | lists).items()
            if not has_a_secret(json.dumps(items))
        }
        if TOOLS.key not in kept or has_a_secret(json.dumps(connection.description)):
            file.write(None)
            return
        text = json.dumps(kept[TOOLS.key])
        values, words = (
            [each for each in own if json.dumps(each.rstrip("/\\"))[1:-1] in text]
            for own in (prepared.own_values, prepared.own_words)
        )
        file.write(Catalog(connection.version, connection.description, kept, values, words))
