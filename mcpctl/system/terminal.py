"""Whether a stream leads to a person, and what their terminal needs."""

import os
import sys
from typing import TextIO

KEYBOARD = "CONIN$" if sys.platform == "win32" else "/dev/tty"
END_OF_INPUT = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"


def is_terminal(stream: TextIO | int) -> bool:
    if not (os.isatty(stream) if isinstance(stream, int) else stream.isatty()):
        return False
    if sys.platform == "win32":  # There, NUL passes for one too.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream if isinstance(stream, int) else stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def allow_colours() -> None:
    """Windows' console prints their codes as text until it is asked not to."""
    if sys.platform == "win32" and (is_terminal(sys.stdout) or is_terminal(sys.stderr)):
        from colorama import just_fix_windows_console

        just_fix_windows_console()
