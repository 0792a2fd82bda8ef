"""One config file with its lock, and one name in it."""

from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config.entries import Layer, is_patch
from mcpctl.config.lock import RECORDS, read_lock, with_pin
from mcpctl.config.model import PROJECT_SETTINGS
from mcpctl.config.paths import SERVERS, SETTINGS, lock_file
from mcpctl.config.scopes import Scope
from mcpctl.errors import InvalidFile, McpctlError
from mcpctl.formats.documents import Document
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import MISSING, Table, table_at
from mcpctl.store.disk import Disk

NO_FILE = Document(None, "", {})


class Source(NamedTuple):
    scope: Scope
    path: Path
    document: Document
    error: McpctlError | None = None  # Of the file or its lock, without which a server would lose its pin.
    lock: Document = NO_FILE

    @property
    def servers(self) -> Table:
        return table_at(self.document.data, (SERVERS,))

    @property
    def settings(self) -> Table:
        return table_at(self.document.data, (SETTINGS,))

    @property
    def allowed_settings(self) -> Table:
        return {k: v for k, v in self.settings.items() if k in PROJECT_SETTINGS or not self.scope.in_project}

    @property
    def records(self) -> Table:
        return table_at(self.lock.data, (RECORDS,))

    def layer(self, name: str, raw: Any, record: Table | None = None) -> Layer:
        """The team's lock has nothing on a patch, since the server below that is one person's."""
        record = self.records.get(name, {}) if record is None else record
        return Layer(self.scope, self.path, raw, {} if self.scope.is_shared and is_patch(raw) else record)


class Declared(NamedTuple):
    """One name in one config file, which may not have it yet."""

    source: Source
    name: str

    @property
    def raw(self) -> Any:
        return self.source.servers.get(self.name, MISSING)

    @property
    def record(self) -> Table:
        return table_at(self.source.records, (self.name,))

    def content_if(self, raw: Any) -> Any:
        """What is trusted once it holds `raw`. A pin that was there before the entry was never reviewed."""
        return with_pin(raw, {}) if self.raw is MISSING else self.source.layer(self.name, raw).content


def read_source(disk: Disk, scope: Scope, path: Path) -> Source:
    try:
        document = disk.document(path, TOML)
        if document.content is None and disk.remembered(Path.is_symlink, path):
            raise InvalidFile(path, "the link leads to no file", "Restore its target, or delete the link.")
        check_tables(document.data, path)
        return Source(scope, path, document, lock=read_lock(disk, lock_file(scope, path)))
    except McpctlError as error:
        return Source(scope, path, NO_FILE, error)


def check_tables(data: Table, file: object) -> None:
    for key in (SERVERS, SETTINGS):
        if not isinstance(data.get(key, {}), dict):
            raise InvalidFile(file, f"'{key}' must be a table", f"A server is written [{SERVERS}.NAME].")
