"""Runs mcpctl and kills it just before its Nth change to the disk: crashing.py N ARG..."""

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


if __name__ == "__main__":
    from mcpctl.__main__ import main

    die_at(int(sys.argv.pop(1)))
    main()
