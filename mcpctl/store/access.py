"""Who owns the files and folders that mcpctl makes and replaces."""

import os
import stat
import sys
from contextlib import nullcontext, suppress
from pathlib import Path


def hand_over(path: Path) -> None:
    """What root makes in somebody's folder becomes theirs, or they could not use it afterwards."""
    if sys.platform != "win32" and os.geteuid() == 0:
        with suppress(OSError):  # Some file systems have no owners.
            folder, made = path.parent.stat(), path.lstat()
            if made.st_uid == 0 and folder.st_uid != 0 and (path.is_dir() or made.st_nlink == 1):
                os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """With those above it, which get the usual mode."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_folder(folder.parent)
        folder.mkdir(mode, exist_ok=True)
        hand_over(folder)


def copy_access(original: Path, copy: Path, like: os.stat_result, new_mode: int | None = None) -> None:
    now = copy.stat()
    if sys.platform != "win32" and (now.st_uid, now.st_gid) != (like.st_uid, like.st_gid):
        try:
            os.chown(copy, like.st_uid, like.st_gid)
        except PermissionError:  # Only root can give a file away. Its group keeps it open to the others.
            with suppress(PermissionError) if like.st_mode & stat.S_IWOTH else nullcontext():
                os.chown(copy, -1, like.st_gid)
    os.chmod(copy, new_mode or stat.S_IMODE(like.st_mode))
    if sys.platform == "linux" and not new_mode:  # ACLs and security labels are kept there.
        with suppress(OSError):
            for name in os.listxattr(original):
                os.setxattr(copy, name, os.getxattr(original, name))


def others_can_read(file: Path, *, if_absent: bool = False) -> bool:
    if sys.platform == "win32":  # There, a mode says nothing of who can.
        return False
    try:
        return bool(os.stat(file).st_mode & (stat.S_IRGRP | stat.S_IROTH))
    except OSError:
        return if_absent
