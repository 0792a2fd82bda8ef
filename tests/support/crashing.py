"""Runs mcpctl and kills it just before its Nth change to the disk."""

import os
import signal
import sys

CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")


def is_change(event, args):
    return event in CHANGES or (event == "open" and bool(args[2] & (os.O_WRONLY | os.O_RDWR)))


def die_at(step):
    remaining = [step]

    def count(event, args):
        if is_change(event, args):
            remaining[0] -= 1
            if remaining[0] == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.dont_write_bytecode = True
    sys.addaudithook(count)


def run_until_killed(mcpctl, step, *args):
    """In a fork of this process. Returns whether the command had that many steps."""
    if (pid := os.fork()) == 0:
        try:
            die_at(step)
            mcpctl(*args, code=None)
        finally:
            os._exit(0)
    was_killed = os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    for lock in mcpctl.base.rglob("*.lock"):  # A lock folder counts as abandoned once it is old.
        os.utime(lock, (0, 0))
    return was_killed
