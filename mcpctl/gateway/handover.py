"""Replaces this process with a stdio server. It must stay free of the SDK, which is slow to import."""

import os
import signal
import sys
from typing import NoReturn

from mcpctl.connect.prepare import Prepared
from mcpctl.errors import Failed


def become(prepared: Prepared) -> NoReturn:
    command, env = prepared.start()
    try:
        if sys.platform == "win32":  # There, exec starts a second process, and the client loses sight of it.
            import subprocess

            from mcpctl.system import jobs

            process = subprocess.Popen(command, cwd=prepared.cwd, env=env, creationflags=jobs.SUSPENDED)
            job = jobs.Job(process.pid)
            code = process.wait()
            job.end()
            sys.exit(code)
        # Python ignores these, which the server would inherit.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.chdir(prepared.cwd or os.curdir)
        os.execve(command[0], command, env)
    except OSError as error:
        raise Failed(f"cannot start {prepared.label}: {error.strerror}") from None
