"""What mcpctl must know of a server's key beside its type. Each field of `model.Server` carries this."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal


class Role(Enum):
    CONNECTION = auto()  # What is started or reached. A client that cannot take it gets the launcher.
    SWITCH = auto()  # Whether the server is used at all.
    TOOL_RULE = auto()  # Restricts the tools. If a client cannot take it, the gateway applies it.
    SANDBOX = auto()  # Confines the process. Only the launcher can apply it.
    HINT = auto()  # Losing it changes neither what runs nor which tools show, so a client may go without.
    OWN = auto()  # For mcpctl alone. No client ever sees it.


@dataclass(frozen=True, eq=False, repr=False)
class Key:
    role: Role
    only_for: Literal["stdio", "remote"] | None = None
    is_address: bool = False  # It says which server this is.
    alias: str | None = None  # Another spelling that is read too.
    expands: bool = False  # Its text may hold references.
    holds_names: bool = False  # Of variables or tools, which are no secrets however they sound.
    empty_counts: bool = False  # An empty list means none, where an absent one means all.
    on_launcher: bool = False  # A client that starts the launcher needs it too.
    has_effect: Callable[[Any], bool] = lambda value: True  # False for a value that is as good as none.
