"""Puts the samples of tests/formats/1 into a throwaway machine."""

import re

from mcpctl.formats.values import digest
from support.machine import CHECKOUT, write

SAMPLES = CHECKOUT / "tests" / "formats" / "1"


def restore_machine(mcpctl, sample):
    """A sample has `_` for a name's first dot, so that no program takes its files for the checkout's own."""
    for path in filter(lambda path: path.is_file(), (SAMPLES / sample).rglob("*")):
        content = path.read_bytes().replace(b"BASE", mcpctl.base.as_posix().encode())
        # What is withheld is kept under a hash of the entry's file, name and connection.
        key = digest([str(mcpctl.project_file), "notes", {"command": "notes"}])
        place = re.sub(r"(^|/)_", r"\1.", path.relative_to(SAMPLES / sample).as_posix())
        write(mcpctl.base / place, content.replace(b"NOTES", key.encode()))
