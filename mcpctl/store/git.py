"""Keeps personal files out of git, without touching anything that the team commits."""

import os
import re
from pathlib import Path

from mcpctl.store import atomic
from mcpctl.store.locks import lock_folder_beside

_MARK = "# mcpctl"


def work_tree_of(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def _exclude_file(work_tree: Path) -> Path | None:
    git_dir = work_tree / ".git"
    try:
        if git_dir.is_file():  # A linked work tree or a submodule.
            git_dir = work_tree / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
        if (git_dir / "commondir").is_file():
            git_dir /= os.fsdecode((git_dir / "commondir").read_bytes()).strip()
        return git_dir / "info" / "exclude" if (git_dir / "HEAD").is_file() else None
    except (OSError, ValueError):
        return None


def set_excluded(folder: Path, patterns: dict[str, bool]) -> None:
    """Add or drop patterns for names in `folder`. Only a line that mcpctl added is ever dropped."""
    work_tree = work_tree_of(folder)
    exclude = _exclude_file(work_tree) if work_tree else None
    if work_tree is None or exclude is None:
        return
    prefix = "".join(f"/{part}" for part in folder.relative_to(work_tree).parts)
    prefix = re.sub(r"[\\*?\[]", r"\\\g<0>", prefix)
    # Linked work trees share this file, and one must not drop a line that another needs.
    mark = f"{_MARK}, for {work_tree.name!r}" if (work_tree / ".git").is_file() else _MARK
    lines = {f"{mark}\n{prefix}/{pattern}\n": wanted for pattern, wanted in patterns.items()}
    exclude = Path(os.path.realpath(exclude))
    if _edited(exclude, lines) is None:
        return
    exclude.parent.mkdir(exist_ok=True)
    with lock_folder_beside(exclude):
        if (content := _edited(exclude, lines)) is not None:
            atomic.write(exclude, content, atomic.SHARED, like=exclude.stat() if exclude.exists() else None)


def _edited(exclude: Path, lines: dict[str, bool]) -> bytes | None:
    text = before = os.fsdecode(exclude.read_bytes()) if exclude.exists() else ""
    for line, wanted in lines.items():
        if not wanted:
            text = text.replace(line, "")
        elif line not in text:
            text += "\n" * (text[-1:] not in ("", "\n")) + line
    return None if text == before else os.fsencode(text)


def is_tracked(path: Path) -> bool:
    """True too when git cannot say, since each caller then takes the careful way."""
    listed = _ask_about(path, "--literal-pathspecs", "ls-files")
    return os.path.lexists(path) if listed is None else bool(listed)


def can_hide(path: Path) -> bool:
    """A `!` line in a .gitignore outranks the exclude file."""
    return not is_tracked(path) and not re.search(rb":\d+:!", _ask_about(path, "check-ignore", "-v") or b"")


def _ask_about(path: Path, *command: str) -> bytes | None:
    """Empty outside a repository, and None when git cannot say."""
    work_tree = work_tree_of(path.parent)
    if work_tree is None or _exclude_file(work_tree) is None:
        return b""
    import shutil
    import subprocess

    git = shutil.which("git")
    if git is None or not os.path.isabs(git):  # Windows would take one from the current folder.
        return None
    answer = subprocess.run(
        [git, "-c", "core.fsmonitor=false", *command, "--", str(path.relative_to(work_tree))],
        cwd=work_tree,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return answer.stdout if answer.returncode in (0, 1) else None
