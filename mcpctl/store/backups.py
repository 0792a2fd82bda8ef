"""The backups that mcpctl has made beside a file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.errors import McpctlError
from mcpctl.formats.documents import read_bytes
from mcpctl.formats.values import Table, digest_of_bytes
from mcpctl.store import atomic
from mcpctl.store.history import History
from mcpctl.store.target import BACKUP, SPARE_BACKUP, Target


def paths_of(target: Target) -> list[Path]:
    """The second is for when the first is somebody else's."""
    return [target.path.with_name(target.path.name + ending) for ending in (BACKUP, SPARE_BACKUP)]


def next_path(target: Target, our_digests: list[str]) -> Path:
    usual, spare = paths_of(target)
    with suppress(McpctlError):
        content = read_bytes(usual, target.syntax)
        if not usual.is_symlink() and (content is None or digest_of_bytes(content) in our_digests):
            return usual
    return spare


def rewrite(target: Target, change: Callable[[bytes], bytes]) -> None:
    if not any(_changed(target, change)):
        return
    with History(target.user_state).locked():  # Another command may be making a new one.
        for path, content in _changed(target, change):

            def recognise(ledger: Table, digest: str = digest_of_bytes(content)) -> None:
                ledger.get("backups", []).append(digest)

            if path == paths_of(target)[0]:
                target.ledger.update(recognise)
            atomic.write(path, content)


def _changed(target: Target, change: Callable[[bytes], bytes]) -> Iterator[tuple[Path, bytes]]:
    usual, spare = paths_of(target)
    for path in [path for path in (usual, spare) if not path.is_symlink()]:
        old = read_bytes(path, target.syntax)
        if old and (new := change(old)) != old:
            ledger = target.ledger_to_read()
            if path == spare or (ledger and digest_of_bytes(old) in ledger.read().get("backups", [])):
                yield path, new
