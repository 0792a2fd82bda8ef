"""What each server said of itself when it last started. A lazy one is listed from that, without a start."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpctl.config.entries import Entry
from mcpctl.config.references import references_of
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table, digest, digest_of_bytes
from mcpctl.state.state import State
from mcpctl.store import atomic
from mcpctl.store.state_folder import delete_old_files, make_passing_folder

_FOLDER = "catalogs"
_VERSION = 1  # It is a part of each file's name, so another release's file is a miss.


class Catalog(NamedTuple):
    version: str  # Of the protocol.
    description: Table  # The result of the handshake.
    lists: dict[str, list[Table]]  # Those that are known, by their keys in MCP.
    # What a lock needs to tell this person's paths and values from the server's own words.
    own_values: list[str]
    own_words: list[str]


class CatalogFile(NamedTuple):
    """It begins with a checksum, so any damage is a miss."""

    path: Path

    @classmethod
    def of(cls, state: State, entry: Entry) -> "CatalogFile":
        config, folders = entry.config, []
        if entry.transport == "stdio":
            folders.append(state.folder_for(entry, "cwd") / os.path.expanduser(config.get("cwd", "")))
        if "env_file" in config or any(each.kind == "workspace" for each in references_of(config)):
            folders.append(state.paths.root)
        key = digest([_VERSION, entry.name, str(entry.base.path), entry.connection, *map(str, folders)])
        return cls(state.paths.state_folder / _FOLDER / f"{key}.txt")

    def read(self) -> Catalog | None:
        with suppress(OSError, ValueError, TypeError, RecursionError):
            checksum, _, content = self.path.read_bytes().partition(b"\n")
            if checksum.decode() == digest_of_bytes(content):
                return Catalog(**json.loads(content))
        return None

    def mark_as_used(self) -> None:
        with suppress(OSError):
            os.utime(self.path)

    def write(self, catalog: Catalog | None) -> None:
        """None deletes it. A cache that cannot be written is no fault."""
        with suppress(OSError, McpctlError, RecursionError):
            if catalog is None:
                self.path.unlink(missing_ok=True)
            elif catalog == self.read():
                self.mark_as_used()
            else:
                if not self.path.parent.is_dir():
                    make_passing_folder(self.path.parent)
                content = json.dumps(catalog._asdict()).encode()
                atomic.write(self.path, digest_of_bytes(content).encode() + b"\n" + content)
                delete_old_files(self.path.parent)
