"""The ids that a config file may name. Each is an adapter's file name, found without importing it."""

from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Literal

_ADAPTERS = Path(__file__).parents[1] / "clients" / "adapters"

CLIENT_IDS = tuple(
    module.name.replace("_", "-")
    for module in iter_modules([str(_ADAPTERS)])
    if not module.name.startswith("_")
)

if TYPE_CHECKING:
    ClientId = str
else:
    ClientId = Literal[CLIENT_IDS]
