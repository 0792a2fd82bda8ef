"""mcpctl's lines in `.git/info/exclude`, which hide files without touching anything that the team commits.

Each has a mark above it. All checkouts share the file, so a worktree's mark names that worktree.
"""

import os
import re
from pathlib import Path

from mcpctl.formats.text import newline_of
from mcpctl.store import atomic, git
from mcpctl.store.access import make_folder
from mcpctl.store.locks import lock_folder_beside

ANYWHERE = "**/"  # Starts a pattern for every folder of the repository.
PROJECT_STATE = ".mcpctl"
_MARK = "# mcpctl"


def set_excluded(folder: Path, patterns: dict[str, bool]) -> None:
    """Add or drop patterns for names in `folder`. Only a line that mcpctl added is ever dropped."""
    work_tree = git.work_tree_of(folder)
    exclude = git.exclude_file(work_tree)
    if work_tree is None or exclude is None:
        return

    def edited() -> str:
        text = _read(exclude)
        for pattern, wanted in patterns.items():
            rule = _rule(work_tree, folder, pattern)
            lines = f"{_MARK if pattern.startswith(ANYWHERE) else _mark(work_tree)}\n{rule}\n"
            if not wanted and rule in text:
                text = _without_leftovers(text.replace(lines, ""), rule, work_tree)
            elif wanted and lines not in text:
                text += "\n" * (text[-1:] not in ("", "\n")) + lines
        return text

    if edited() != _read(exclude):
        make_folder(exclude.parent)
        with lock_folder_beside(exclude):
            like = exclude.stat() if exclude.exists() else None
            atomic.write(exclude, os.fsencode(edited()), atomic.SHARED, like=like)


def hide_in_project(root: Path, folder: Path, patterns: dict[str, bool]) -> None:
    """Where there is no repository yet, a .gitignore keeps the first `git add` from picking them up."""
    set_excluded(folder, patterns)
    ignore, has_repository = root / ".gitignore", git.work_tree_of(root) is not None

    def edited() -> str:
        text = _read(ignore)
        newline = newline_of(text)
        for pattern, wanted in patterns.items():
            # Only a file's own line is ever dropped, and a temporary file does not last.
            lines = f"{_MARK}{newline}" * ("*" not in pattern) + _rule(root, folder, pattern) + newline
            if not wanted:
                text = text.replace(lines, "")
            elif not (has_repository or lines in text or pattern.endswith(atomic.temporary_pattern(""))):
                text += newline * (text[-1:] not in ("", "\n")) + lines
        return text

    if ignore.is_symlink() or edited() == _read(ignore):
        return
    with lock_folder_beside(ignore):
        if text := edited():
            atomic.write(
                ignore, os.fsencode(text), atomic.SHARED, like=ignore.stat() if ignore.exists() else None
            )
        else:
            ignore.unlink(missing_ok=True)


def hiding_checkouts(path: Path) -> list[Path]:
    """Those for whose sake mcpctl hides this file."""
    work_tree = git.work_tree_of(path.parent)
    exclude = git.exclude_file(work_tree)
    if work_tree is None or exclude is None or not os.access(exclude, os.R_OK):
        return []
    text, rule = _read(exclude), _rule(work_tree, path.parent, path.name)
    checkouts = [work_tree, *git.in_other_checkouts(work_tree)] if rule in text else []
    return [each for each in checkouts if f"{_mark(each)}\n{rule}\n" in text]


def is_hidden_by_us(path: Path) -> bool:
    return git.work_tree_of(path.parent) in hiding_checkouts(path)


def is_ignored_by_the_user(path: Path) -> bool:
    """By a rule that mcpctl did not write."""
    rule, work_tree = git.ignoring_rule(path), git.work_tree_of(path.parent)
    if rule is None or work_tree is None:
        return False
    lines = ["", *_read(work_tree / rule.file).split("\n")]
    return not "".join(lines[rule.line - 1 : rule.line]).startswith(_MARK)


def _read(exclude: Path) -> str:
    return os.fsdecode(exclude.read_bytes()) if exclude.exists() else ""


def _mark(work_tree: Path) -> str:
    return f"{_MARK}, for {work_tree.name!r}" if (work_tree / ".git").is_file() else _MARK


def _rule(work_tree: Path, folder: Path, pattern: str) -> str:
    if pattern.startswith(ANYWHERE):
        return pattern
    prefix = "".join(f"/{part}" for part in folder.relative_to(work_tree).parts)
    return re.sub(r"[\\*?\[]", r"\\\g<0>", prefix) + f"/{pattern}"


def _without_leftovers(text: str, rule: str, work_tree: Path) -> str:
    """Without the lines of worktrees that are gone, unless one may only have been renamed."""
    lines = re.compile(rf"(?m)^({_MARK}, for .*)\n{re.escape(rule)}\n")
    others = git.in_other_checkouts(work_tree) if lines.search(text) else []
    used = [other for other in others if (other / ".git").is_file() and _has_ledgers(other, rule)]
    if any(f"{_mark(other)}\n" not in text for other in used):
        return text
    live = set(map(_mark, others))
    return lines.sub(lambda match: match[0] if match[1] in live else "", text)


def _has_ledgers(work_tree: Path, rule: str) -> bool:
    file = work_tree / rule.removeprefix("/")
    return any(
        (folder / PROJECT_STATE).is_dir() for folder in file.parents if folder.is_relative_to(work_tree)
    )
