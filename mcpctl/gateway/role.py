"""How one gateway differs from another."""

from typing import NamedTuple

from mcpctl.config.entries import Entry


class Role(NamedTuple):
    merged: bool
    is_launcher: bool  # With no server to offer, it tells the client why.
    searches: bool = False
    is_watched: bool = False  # By a person or another mcpctl. The server then starts at once, or ends it.

    def depends_on(self, entry: Entry | None) -> bool:
        """Whether it ends if that server does not start. A client's one entry must keep the others."""
        is_required = bool(entry and entry.config.get("required"))
        return self.is_watched or (is_required and not (self.merged and self.is_launcher))

    @property
    def is_lazy_by_default(self) -> bool:
        """The entry that a sync writes for a search stands for many servers, few of which are ever called."""
        return self.is_launcher and self.searches
