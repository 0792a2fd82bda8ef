"""Runs mcpctl in a fork, and gets in its way just before one of its changes to the disk."""

import errno
import itertools
import os
import shutil
import signal
import sys
import traceback

CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")
NOT_REACHED = 99


def is_change(event, args):
    return event in CHANGES or (event == "open" and bool(args[2] & (os.O_WRONLY | os.O_RDWR)))


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fail():
    raise OSError(errno.EIO, os.strerror(errno.EIO))


def at_step(step):
    count = itertools.count(1)
    return lambda event, args: is_change(event, args) and next(count) == step


def start_disturbed(mcpctl, is_due, disturb, *args):
    """Calls `disturb` at the first audit event that `is_due`. Returns the fork's id."""
    if pid := os.fork():
        return pid
    code, reached = 98, []

    def hook(event, event_args):
        if not reached and is_due(event, event_args):
            reached.append(True)
            disturb()

    try:
        sys.dont_write_bytecode = True
        sys.addaudithook(hook)
        result = mcpctl(*args, code=None)
        code = result.code if reached else NOT_REACHED
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def outcome_of(mcpctl, pid):
    """The exit code, or None if nothing got in its way."""
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code != 98, "a fault in mcpctl"
    for lock in filter(os.path.isdir, mcpctl.base.rglob("*.lock")):  # It counts as abandoned once it is old.
        os.utime(lock, (0, 0))
    return None if code == NOT_REACHED else code


def run_until_killed(mcpctl, step, *args):
    """Returns whether the command had that many steps."""
    return outcome_of(mcpctl, start_disturbed(mcpctl, at_step(step), kill, *args)) is not None


def checkpoint(mcpctl):
    """Returns the way back to the machine as it is now."""
    saved = mcpctl.base.with_name(mcpctl.base.name + "-saved")
    shutil.rmtree(saved, ignore_errors=True)
    shutil.copytree(mcpctl.base, saved, symlinks=True)

    def back():
        shutil.rmtree(mcpctl.base)
        shutil.copytree(saved, mcpctl.base, symlinks=True)
        mcpctl.enter()

    return back
