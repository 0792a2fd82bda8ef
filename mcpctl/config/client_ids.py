"""The ids that a config file may name. Each is an adapter's file name, found without importing it."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated

from pydantic import Field

from mcpctl.errors import did_you_mean

_ADAPTERS = Path(__file__).parents[1] / "clients" / "adapters"

CLIENT_IDS = tuple(
    module.name.replace("_", "-")
    for module in iter_modules([str(_ADAPTERS)])
    if not module.name.startswith("_")
)

# Another id is valid too, since a teammate's later version may know it.
ClientId = Annotated[str, Field(json_schema_extra={"enum": list(CLIENT_IDS)})]


def unknown_clients(ids: object) -> Iterator[str]:
    """Warnings for a list of ids, or a table by them."""
    for each in ids if isinstance(ids, list | dict) else ():
        if isinstance(each, str) and each not in CLIENT_IDS:
            yield f"this version knows no client '{each}'. {did_you_mean(each, CLIENT_IDS) or ''}".strip(". ")
