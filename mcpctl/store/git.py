"""What git knows of a folder or a file: its checkouts, and whether it is tracked or ignored."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from mcpctl.system.programs import find_program


def work_tree_of(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(f"{parent}/.git")), None)


def _git_folder(work_tree: Path) -> Path:
    """Its own one. That of a linked worktree or a submodule is named in a file."""
    folder = work_tree / ".git"
    return work_tree / _read(folder).removeprefix("gitdir:").strip() if folder.is_file() else folder


def _common_folder(work_tree: Path) -> Path | None:
    """The one that all checkouts of a repository share."""
    try:
        folder = _git_folder(work_tree)
        if (folder / "commondir").is_file():
            folder /= _read(folder / "commondir").strip()
        return Path(os.path.realpath(folder)) if (folder / "HEAD").is_file() else None
    except (OSError, ValueError):
        return None


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes())


def checkouts(work_tree: Path) -> list[Path]:
    """The main checkout and its linked worktrees, as the repository itself lists them."""
    common = _common_folder(work_tree)
    if common is None or common.name != ".git":  # A bare repository has no main checkout.
        return []
    linked = []
    for link in sorted(common.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            linked.append(Path(os.path.realpath(link.parent / _read(link).strip())).parent)
    return [common.parent, *filter(os.path.isdir, linked)]


def in_main_checkout(folder: Path) -> Path | None:
    """None outside a linked worktree. Any download can claim to be one, so the repository must agree."""
    work_tree = work_tree_of(folder)
    known = checkouts(work_tree) if work_tree and (work_tree / ".git").is_file() else []
    return known[0] / folder.relative_to(work_tree) if work_tree and work_tree in known[1:] else None


def in_other_checkouts(folder: Path) -> list[Path]:
    work_tree = work_tree_of(folder)
    known = checkouts(work_tree) if work_tree else []
    if work_tree is None or work_tree not in known:
        return []
    return [other / folder.relative_to(work_tree) for other in known if other != work_tree]


def exclude_file(work_tree: Path | None) -> Path | None:
    common = _common_folder(work_tree) if work_tree else None
    return Path(os.path.realpath(common / "info" / "exclude")) if common else None


def is_tracked(path: Path, *, if_unknown: bool = True) -> bool:
    """When git cannot say, most callers are careful to take it for tracked."""
    listed = _ask_about(path, "--literal-pathspecs", "ls-files")
    return if_unknown and os.path.lexists(path) if listed is None else bool(listed)


def can_hide(path: Path) -> bool:
    """A `!` line in a .gitignore outranks the exclude file."""
    return not is_tracked(path) and not re.search(rb":\d+:!", _ask_about(path, "check-ignore", "-v") or b"")


class Rule(NamedTuple):
    file: str
    line: int


def ignoring_rule(path: Path) -> Rule | None:
    found = re.match(rb'(?s)"?(.*?)"?:(\d+):[^!]', _ask_about(path, "check-ignore", "-v") or b"")
    return Rule(os.fsdecode(found[1]), int(found[2])) if found else None


def is_ignored_by_a_tracked_rule(path: Path) -> bool:
    rule, work_tree = ignoring_rule(path), work_tree_of(path.parent)
    return bool(
        rule and work_tree and Path(rule.file).name == ".gitignore" and is_tracked(work_tree / rule.file)
    )


def is_repository(folder: Path) -> bool:
    return exclude_file(work_tree_of(folder)) is not None


def commits_changing(path: Path, heads: Sequence[str], most: int) -> list[str]:
    words = ["--literal-pathspecs", "rev-list", "--ignore-missing", "--full-history", f"--max-count={most}"]
    return (_ask_about(path, *words, *heads) or b"").decode().split()


def merge_base(path: Path, one: str, other: str) -> str:
    """Where there is none, a name that no commit has."""
    return (_ask(work_tree_of(path.parent), ["merge-base", one, other]) or b"").decode().strip() or "0" * 40


def contents(path: Path, revisions: Sequence[str]) -> list[bytes | None]:
    """The file in each of these commits, or stages of the index. None where it is not there."""
    work_tree = work_tree_of(path.parent)
    name = path.relative_to(work_tree).as_posix() if work_tree else ""
    asked = os.fsencode("".join(f"{revision}:{name}\n" for revision in revisions))
    answer = BytesIO(_ask(work_tree, ["cat-file", "--batch"], asked) or b"")
    found: list[bytes | None] = []
    for _ in revisions:
        header = re.fullmatch(rb"\w+ (\w+) (\d+)\n", answer.readline())
        content = answer.read(int(header[2]) + 1)[:-1] if header else None
        found.append(content if header and header[1] == b"blob" else None)
    return found


def _ask_about(path: Path, *command: str) -> bytes | None:
    work_tree = work_tree_of(path.parent)
    return _ask(work_tree, [*command, "--", str(path.relative_to(work_tree or path.parent))])


def _ask(work_tree: Path | None, command: list[str], stdin: bytes = b"") -> bytes | None:
    """Empty outside a repository, and None when git cannot say."""
    if work_tree is None or exclude_file(work_tree) is None:
        return b""
    from mcpctl.system.processes import Start, run  # Tab completion loads this module, and starts nothing.

    if (git := find_program("git")) is None:
        return None
    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1"}  # A partial clone would fetch what it lacks.
    answer = run(Start([git, "-c", "core.fsmonitor=false", *command], offline, work_tree), stdin=stdin)
    return answer.stdout if answer.code in (0, 1) else None
