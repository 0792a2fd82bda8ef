"""Replaces this process with a stdio server. It must stay free of the SDK, which is slow to import."""

import os
import signal
import sys
from typing import NoReturn

from mcpctl.connect.prepare import Launch
from mcpctl.errors import Failed


def become(launch: Launch) -> NoReturn:
    command = [launch.program(), *launch.server.args]
    try:
        if sys.platform == "win32":  # There, exec starts a second process, and the client loses sight of it.
            import subprocess

            sys.exit(subprocess.call(command, cwd=launch.cwd, env=launch.env))
        # Python ignores these, which the server would inherit.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.chdir(launch.cwd or os.curdir)
        os.execve(command[0], command, launch.env)
    except OSError as error:
        raise Failed(f"cannot start {launch.label}: {error.strerror}") from None
