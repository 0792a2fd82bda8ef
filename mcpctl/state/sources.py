"""One config file with its lock, and one name in it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config.entries import Layer, is_patch
from mcpctl.config.lock import RECORDS, read_lock, with_pin
from mcpctl.config.model import PROJECT_SETTINGS, RULES
from mcpctl.config.paths import SERVERS, SETTINGS, Paths, lock_file
from mcpctl.config.requirement import check_requirement
from mcpctl.config.scopes import Scope
from mcpctl.errors import InvalidFile, McpctlError
from mcpctl.formats.documents import CONFLICT, NO_FILE, Document
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import MISSING, Table, table_at
from mcpctl.shell import SYNC
from mcpctl.state.last_locks import last_lock_file
from mcpctl.store.disk import Disk
from mcpctl.store.state_folder import make_state_folder


class Source(NamedTuple):
    scope: Scope
    path: Path
    document: Document
    error: McpctlError | None = None  # Of the file or its lock, without which a server would lose its pin.
    lock: Document = NO_FILE
    lost_records: Table | None = None  # Those that the lock had, while it is gone or has none.
    is_provided: bool = False  # A drop-in or a file of the system. Neither it nor its lock is ever written.

    @property
    def is_absent(self) -> bool:
        return self.document.content is None and not self.error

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
        return self.lost_records or table_at(self.lock.data, (RECORDS,))

    def layer(self, name: str, raw: Any, record: Table | None = None) -> Layer:
        """The team's lock has nothing on a patch, since the server below that is one person's."""
        record = self.records.get(name, {}) if record is None else record
        record = {} if self.scope.is_shared and is_patch(raw) else record
        return Layer(self.scope, self.path, raw, record, self.is_provided)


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


def read_source(disk: Disk, paths: Paths, scope: Scope, path: Path) -> Source:
    is_provided = path in paths.provided_files
    try:
        if is_provided and disk.remembered(os.path.isdir, path):
            raise InvalidFile(path, "is a folder that cannot be read, or that has the name of a file")
        document = disk.document(path, TOML)
        if document.content is None and (is_provided or disk.remembered(Path.is_symlink, path)):
            raise InvalidFile(path, "the link leads to no file", "Restore its target, or delete the link.")
        check_requirement(document.data, path)
        check_tables(document.data, path)
        lock = read_lock(disk, lock_path := lock_file(scope, path))
        source = Source(scope, path, document, lock=lock, is_provided=is_provided)
        if source.records or not source.servers or is_provided or disk.is_planned(lock_path):
            return source
        last = table_at(disk.stored(last_lock_file(paths.state_folder, lock_path)), (RECORDS,))
        return source._replace(lost_records={name: last[name] for name in last if name in source.servers})
    except McpctlError as error:
        if error.hint == CONFLICT and scope.is_shared:
            error = error.but(hint=f"{CONFLICT} For the lock and the clients' files, then run:", fix=SYNC)
        return Source(scope, path, NO_FILE, error, is_provided=is_provided)


def check_tables(data: Table, file: object) -> None:
    for key in [key for key in RULES if key in data]:  # It would restrict nothing.
        raise InvalidFile(file, f"'{key}' must stand in the [{SETTINGS}] table", "Put that header above it.")
    for key in (SERVERS, SETTINGS):
        if not isinstance(data.get(key, {}), dict):
            raise InvalidFile(file, f"'{key}' must be a table", f"A server is written [{SERVERS}.NAME].")


def remember_lock(state_folder: Path, source: Source, *, was_written: bool = False) -> None:
    """Only mcpctl itself can lift a lock, by writing one that has no records."""
    file = last_lock_file(state_folder, lock_file(source.scope, source.path))
    records = table_at(source.lock.data, (RECORDS,))
    with suppress(McpctlError, OSError):  # The lock itself is in force all the same.
        if records and not source.error and file.read().get(RECORDS) != records:
            make_state_folder(state_folder)
            file.update(lambda stored: stored.update({RECORDS: records}))
        elif was_written and not records:
            file.path.unlink(missing_ok=True)
