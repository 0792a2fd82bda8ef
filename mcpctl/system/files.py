"""Windows refuses to replace a file that is open elsewhere, and to open one that is being replaced."""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS, _POLL_SECONDS = 5, 0.02


def when_free(action: Callable[[], T]) -> T:
    """A client or a virus scanner holds a file for moments, so a refusal is waited out."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)
