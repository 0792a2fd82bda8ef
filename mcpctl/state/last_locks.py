"""Each lock as this machine last used it. That stays in force when the file is deleted or emptied."""

import os
from pathlib import Path

from mcpctl.config.lock import RECORDS, problem_of
from mcpctl.formats.values import Table, digest_of_bytes
from mcpctl.store.state_file import StateFile

VERSION = 1


def last_lock_file(state_folder: Path, lock: Path) -> StateFile:
    path = state_folder / "locks" / f"{digest_of_bytes(os.fsencode(lock))[:24]}.json"
    return StateFile(path, VERSION, _is_sound, "run mcpctl lock", is_in_subfolder=True)


def _is_sound(stored: Table) -> bool:
    return not any(map(problem_of, stored[RECORDS].values()))
