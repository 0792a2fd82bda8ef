"""Which config file a synced entry came from, and whether that file is still there."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mcpctl.clients.locations import Location
from mcpctl.clients.synced import declared_as
from mcpctl.config.entries import Entry
from mcpctl.config.paths import SERVERS
from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.documents import Document
from mcpctl.formats.values import MISSING, same
from mcpctl.state.state import State
from mcpctl.store import git
from mcpctl.store.draft import Draft
from mcpctl.store.ledger import Ledger, Record
from mcpctl.store.snapshot import take_snapshot
from mcpctl.store.transaction import Transaction, plan_step
from mcpctl.sync.entries import EntryToSync


class Sources:
    def __init__(self, state: State) -> None:
        self._state, self._paths = state, state.paths
        self._ledgers: dict[Path, Ledger] = {}

    def former_names(self, entry: Entry) -> list[str]:
        """Those that it had before a `rename` or a `move`."""
        return self._state.renames.other_names(entry.base.path, entry.name)

    def declared(self, location: Location, their_name: str) -> Entry | None:
        return declared_as(
            self._state, their_name, Scope.user if location.scope is Scope.user else Scope.local
        )

    def is_resting(self, entry: Entry) -> bool:
        return not self._state.is_in_use(entry)

    def of(self, location: Location, to_sync: EntryToSync) -> tuple[str, str | None]:
        """The source and the origin for its record."""
        entry = to_sync.entry
        if to_sync.audience != "personal":
            return location.source, None
        if location.main_source and self.is_as_in_main(entry):
            return location.main_source, None
        if entry.path == self._paths.file(Scope.local):
            return location.personal_source, None
        origin = OVERLAY_NAMES[Scope.project] if entry.scope is Scope.project else str(entry.path)
        return location.personal_source, origin

    def is_as_in_main(self, entry: Entry) -> bool:
        """In a worktree: it comes from the main checkout's local file, or from a copy of that."""
        main = self._state.main_local_source
        return bool(
            main
            and entry.scope is Scope.local
            and same(main.servers.get(entry.name, MISSING), entry.layers[-1].raw)
        )

    def folder_for_all_checkouts(self, entry: Entry) -> Path | None:
        """For a launcher that all checkouts share. With None, it uses the one that the client runs in."""
        root = self._paths.root
        is_worktrees_own = (
            self._paths.main_root and entry.scope is Scope.local and not self.is_as_in_main(entry)
        )
        if is_worktrees_own or not self._has_other_checkouts:
            return root
        return None if root == git.work_tree_of(root) else self._paths.main_root or root

    @cached_property
    def _has_other_checkouts(self) -> bool:
        return bool(git.in_other_checkouts(self._paths.root))

    def is_left_to_main(self, location: Location, name: str, record: Record) -> bool:
        """All checkouts may share a location. A worktree must not prune what the main one still wants."""
        main = self._state.main_local_source
        if main is None or record.source != location.main_source:
            return False
        entry = self._state.find(name)
        return bool(record.origin) or bool(name in main.servers and entry and not self.is_as_in_main(entry))

    def declaring_file(self, record: Record) -> Path:
        source = self._paths.root / (record.source or "")
        return source.parent / record.origin if record.origin else source

    def went_missing(self, file: Path, name: str) -> bool:
        """Whether the entry's whole file is gone without mcpctl: another branch, a dead link, a lost disk."""
        ledger = self._ledger(file)
        return (SERVERS, name) in ledger.vanished or not (os.path.exists(file) or ledger.deleted)

    def note_returns(self, transaction: Transaction) -> None:
        """A file or an entry that is back, as after a checkout, can go missing anew."""

        def note(draft: Draft) -> None:
            draft.ledger.deleted = False
            draft.ledger.vanished = {path for path in draft.ledger.vanished if draft.get(path) is MISSING}

        for source in map(self._state.source, Scope):
            if source.document.content is not None:
                ledger = self._ledger(source.path, source.document)
                if ledger.deleted or any(path[-1] in source.servers for path in ledger.vanished):
                    transaction.include(
                        plan_step(
                            self._state.disk.snapshot(self._paths.target_of(source.path)),
                            [note],
                            source.scope,
                        )
                    )

    def _ledger(self, file: Path, document: Document | None = None) -> Ledger:
        if file not in self._ledgers:
            self._ledgers[file] = Ledger()
            with suppress(McpctlError):  # Without one, nothing counts as removed by us.
                self._ledgers[file] = take_snapshot(self._paths.target_of(file), document).ledger
        return self._ledgers[file]
