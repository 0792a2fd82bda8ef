"""A view as the flags of bubblewrap, which begins with an empty root."""

import os
from collections.abc import Iterator
from pathlib import Path

from mcpctl.sandbox.view import Access, View
from mcpctl.store.target import real

APART = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_ROOT = Path("/")
_ITS_OWN = {
    Path("/proc"): ["--proc", "/proc"],
    Path("/dev"): ["--dev", "/dev"],
    Path("/dev/shm"): ["--tmpfs", "/dev/shm"],
}


def flags_for(view: View, cwd: Path) -> list[str]:
    """Whatever is not a grant ends up read-only, or a write there would succeed and be lost."""
    steps = sorted([*_mounts(view), *_ITS_OWN.items()], key=lambda step: len(step[0].parts))
    flags = [flag for _, step in steps for flag in step]
    if view.temp:
        flags += ["--tmpfs", str(view.temp)]
    for link, target in view.links.items():
        if not (view.is_readable(link.parent) or link.is_relative_to("/proc")):
            flags += ["--symlink", target, str(link)]
    for folder in (cwd, Path.home(), Path("/tmp")):
        place = real(folder)
        if os.path.isdir(place) and not view.is_readable(place):
            flags += ["--dir", str(place)]
    made_up = [
        *filter(os.path.isdir, view.having(Access.NONE)),
        Path("/dev"),
        *[_ROOT] * (_ROOT not in view.rules),
    ]
    return flags + [flag for folder in made_up for flag in ("--remount-ro", str(folder))]


def _mounts(view: View) -> Iterator[tuple[Path, list[str]]]:
    # A mount cannot be renamed. Without these, `.git` could be moved aside and made anew.
    above = {each for place in view.rules for each in place.parents if view.is_writable(each)}
    for place, access in (dict.fromkeys(above, Access.WRITE) | view.rules).items():
        name = str(place)
        if place.is_relative_to("/proc"):
            continue
        if access is Access.WRITE:
            yield place, ["--bind", name, name]
        elif access is not Access.NONE:
            if place == _ROOT or view.access(place.parent) not in (Access.READ, Access.FROZEN):
                yield place, ["--ro-bind", name, name]
        elif place.is_dir():  # It can be passed through, to a grant inside it, and not listed.
            yield place, ["--perms", "0111", "--tmpfs", name]
        else:
            yield place, ["--ro-bind", os.devnull, name]
