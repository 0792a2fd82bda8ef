"""Makes a tracked client file whole again after a merge. The sync then sees to mcpctl's own entries."""

from typing import Any, NamedTuple, NoReturn

from mcpctl import shell
from mcpctl.errors import Refused
from mcpctl.formats.values import KeyPath, Table, flattened, overlay, table_at, unflattened
from mcpctl.plan.committed import CommittedEntries
from mcpctl.store.conflicts import Conflict, merged, merged_by_key, text_for
from mcpctl.store.draft import Draft


class Resolver(NamedTuple):
    committed: CommittedEntries
    conflict: Conflict

    def resolve(self, draft: Draft) -> None:
        conflict, syntax = self.conflict, self.committed.location.target.syntax
        if conflict.is_edited:
            self._refuse("it was edited since")
        data = merged_by_key((), conflict.base, conflict.ours.data, conflict.theirs.data, self._settle)
        draft.take_typed(
            text_for(conflict, data, syntax, self._table) or self._refuse("a comment would be lost")
        )

    @property
    def _table(self) -> KeyPath:
        return self.committed.location.table_in(self.conflict.ours.data or self.conflict.theirs.data)

    def _settle(self, path: KeyPath, base: Any, ours: Any, theirs: Any) -> Any:
        location = self.committed.location
        if path[:-1] == self._table:
            if not self.committed.is_declared(path[-1]):
                self._refuse(f"both sides have changed '{path[-1]}', which is not declared")
            return self._entry(path, base, ours, theirs)
        if path == location.off_list:
            was, our, their = (each if isinstance(each, list) else [] for each in (base, ours, theirs))
            names = our + [name for name in their if name not in our]
            return [name for name in names if name not in was or (name in our and name in their)]
        is_a_holder = path in (self._table[: len(path)], (location.off_list or ())[: len(path)])
        if not (is_a_holder or (isinstance(ours, dict) and isinstance(theirs, dict))):
            self._refuse(f"both sides have changed {'.'.join(path)}")
        return merged_by_key(path, base, ours, theirs, self._settle)

    def _entry(self, path: KeyPath, base: Any, ours: Any, theirs: Any) -> Any:
        """Our own part will be made anew, so either side's will do. What others added must merge."""
        if not (isinstance(ours, dict) and isinstance(theirs, dict)):
            return ours if isinstance(ours, dict) else theirs
        was, our, their = (self._split(path[-1], table_at(each, ())) for each in (base, ours, theirs))
        own = merged(path, was[0], our[0], their[0], lambda *_: our[0])
        return overlay(own, merged_by_key(path, was[1], our[1], their[1], self._settle))

    def _split(self, key: str, entry: Table) -> tuple[Table, Table]:
        own = self.committed.our_part(key, entry)
        paths = flattened(own)
        return own, unflattened({path: each for path, each in flattened(entry).items() if path not in paths})

    def _refuse(self, why: str) -> NoReturn:
        file = self.committed.location.target.path
        fix = shell.command("git", "checkout", "--ours", file)
        hint = f"Resolve it by hand, or start from your side with `{fix}`. Then:"
        raise Refused(f"{file} has a merge conflict, and {why}", hint, fix=shell.SYNC, code="conflict")
