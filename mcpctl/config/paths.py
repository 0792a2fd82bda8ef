"""Where the config files and mcpctl's state are."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from mcpctl.config.scopes import OVERLAY_NAMES, Scope
from mcpctl.errors import NotFound
from mcpctl.formats.toml import TOML
from mcpctl.formats.toml.generated import GeneratedToml
from mcpctl.store import excludes, git
from mcpctl.store.target import BACKUP, Target, everywhere_patterns, real
from mcpctl.system.files import is_behind_a_dead_link, machine_folder, may_exist, may_write_in

SERVERS, SETTINGS = "mcp_servers", "mcpctl"  # The two tables of a config file.
_USER_FILE = "config.toml"
DROP_INS, SYSTEM = "conf.d", "system"
_SYSTEM_VARIABLE = "MCPCTL_SYSTEM_CONFIG"
LOCK = GeneratedToml("lock", 1, "Written by `mcpctl lock` and `mcpctl update`.")

# What decides the paths below, and whether the keyring can be reached.
LOCATION_VARIABLES = ("MCPCTL_HOME", "MCPCTL_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")


@dataclass(frozen=True)
class Paths:
    user_file: Path
    usual_user_file: Path
    system_file: Path
    state_folder: Path
    root: Path
    start: Path
    former_user_file: Path | None = None  # On macOS, where 0.1.0 had it.
    part: Literal["all", "shared", "system"] = "all"  # Which of the config files are read.

    @cached_property
    def root_is_home(self) -> bool:
        return self.root == real(Path.home())

    @cached_property
    def main_root(self) -> Path | None:
        """In a linked worktree, the same folder of the main checkout."""
        return git.in_main_checkout(self.root)

    def at(self, root: Path) -> "Paths":
        return replace(self, root=root)

    def projects_above(self) -> Iterator["Paths"]:
        """Nearest first, up to the top of the repository."""
        root, top = self.root, git.work_tree_of(self.root)
        while top and root != top:
            root = _find_root(root.parent)
            yield self.at(root)

    @property
    def moved_by(self) -> dict[str, Path]:
        """The variables that another mcpctl process needs to find the same folders."""
        names = ["MCPCTL_HOME"] if os.environ.get("MCPCTL_HOME") else ["XDG_CONFIG_HOME", "XDG_STATE_HOME"]
        return {
            name: absolute(os.environ[name]) for name in (*names, _SYSTEM_VARIABLE) if os.environ.get(name)
        }

    def file(self, scope: Scope) -> Path:
        """The one that commands write for this scope."""
        return self.root / OVERLAY_NAMES[scope] if scope.in_project else self.user_file

    @cached_property
    def main_local_file(self) -> Path | None:
        """A new worktree has no local file, since git does not carry it. The main checkout's counts there."""
        root = self.main_root if self.part == "all" else None
        return self.at(root).file(Scope.local) if root else None

    @cached_property
    def provided_files(self) -> dict[Path, str]:
        """Those below the user file, which mcpctl never writes. Each has the name of its scope.

        For all but that name, the system's files count as the user's.
        """
        if self.part == "shared":
            return {}
        system = [*_drop_ins(self.system_file), *[self.system_file] * _is_meant_to_exist(self.system_file)]
        users = _drop_ins(self.user_file) if self.part == "all" else []
        found = dict.fromkeys(system, SYSTEM) | dict.fromkeys(users, Scope.user)
        return {file: scope for file, scope in found.items() if file != self.user_file}

    @property
    def places_of_provided_files(self) -> list[Path]:
        """One of them changes when such a file comes or goes."""
        return [self.system_file, *(each.with_name(DROP_INS) for each in (self.system_file, self.user_file))]

    def scope_name(self, scope: Scope, file: Path) -> str:
        return self.provided_files.get(file, scope)

    @cached_property
    def config_files(self) -> list[tuple[Scope, Path]]:
        """The layers: all files that are read, lowest first. A new one is added here alone."""
        scopes = [each for each in Scope if self.part == "all" or (self.part == "shared" and each.is_shared)]
        files = [(Scope.user, each) for each in self.provided_files] + [
            (each, self.file(each)) for each in scopes
        ]
        if self.main_local_file:
            files.insert(-1, (Scope.local, self.main_local_file))
        return files

    @cached_property
    def real_files(self) -> set[Path]:
        return {real(file) for _, file in self.config_files}

    def hide_local_file(self) -> None:
        """It may have been written by hand, or before `git init`."""
        file = self.file(Scope.local)
        for name in [each.name for each in (file, lock_file(Scope.local, file)) if os.path.lexists(each)]:
            with suppress(OSError):
                excludes.hide_in_project(self.root, self.root, dict.fromkeys(everywhere_patterns(name), True))

    def target_of(self, file: Path) -> Target:
        """For any config file, also another project's."""
        for scope, name in OVERLAY_NAMES.items():
            if file.name == name and file != self.user_file:
                return self.target(scope, file)
        return self.target(Scope.user, file)

    def target(self, scope: Scope, file: Path) -> Target:
        return Target(
            file,
            TOML,
            self.state_folder,
            file.parent if scope.in_project else None,
            personal=not scope.is_shared,
            always_hidden=scope.in_project and not scope.is_shared,
            former_path=self.former_user_file if file == self.user_file else None,
        )

    def lock_target(self, scope: Scope, file: Path) -> Target:
        return replace(self.target(scope, file), path=lock_file(scope, file), syntax=LOCK, former_path=None)


def lock_file(scope: Scope, config_file: Path) -> Path:
    """A user file may be a link into the dotfiles, and its lock belongs there too."""
    beside = config_file.with_name(config_file.name.removesuffix(".toml") + ".lock")
    if scope.in_project or not os.path.islink(config_file):
        return beside
    beside_real = real(config_file).with_name(beside.name)
    is_sealed = not may_write_in(beside_real.parent)  # As the store of Nix is.
    if os.path.exists(beside_real):
        return beside if is_sealed and os.path.exists(beside) else beside_real
    # The user file may have been moved there and linked back, without its lock.
    return beside if is_sealed or os.path.exists(beside) else beside_real


def _drop_ins(beside: Path) -> list[Path]:
    """A folder that cannot be listed stands for its files, so that reading it fails."""
    folder = beside.with_name(DROP_INS)
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return [folder] if folder.is_symlink() else []
    except OSError:
        return [folder]
    return [folder / name for name in names if name.endswith(".toml") and not name.startswith(".")]


def _is_meant_to_exist(file: Path) -> bool:
    return os.path.lexists(file) or may_exist(file) or is_behind_a_dead_link(file)


def _system_file() -> Path:
    if chosen := os.environ.get(_SYSTEM_VARIABLE):
        return absolute(chosen)
    return machine_folder("mcpctl", "mcpctl", "%ProgramData%/mcpctl") / _USER_FILE


def absolute(path: str | Path, start: Path | None = None) -> Path:
    return Path(os.path.abspath((start or Path()) / os.path.expanduser(path)))


def find_state_folder() -> Path:
    if home := os.environ.get("MCPCTL_HOME"):
        return absolute(home)
    import platformdirs

    return platformdirs.user_state_path("mcpctl", appauthor=False)


def find_paths(directory: str | None = None, config: str | None = None) -> Paths:
    try:
        start = real(absolute(directory or "."))
    except FileNotFoundError:
        raise NotFound("the current folder no longer exists", "Change to another, or pass -C DIR.") from None
    if not os.path.isdir(start):
        raise NotFound(f"no such folder: {directory}")
    state, former = find_state_folder(), None
    if os.environ.get("MCPCTL_HOME"):
        usual = state / _USER_FILE
    else:
        import platformdirs

        usual = platformdirs.user_config_path("mcpctl", appauthor=False) / _USER_FILE
        if sys.platform == "darwin" and not os.environ.get("XDG_CONFIG_HOME"):
            usual, former = _on_macos(usual)
    if chosen := config or os.environ.get("MCPCTL_CONFIG"):
        return Paths(absolute(chosen), usual, _system_file(), state, _find_root(start), start)
    return Paths(usual, usual, _system_file(), state, _find_root(start), start, former)


def _on_macos(in_library: Path) -> tuple[Path, Path | None]:
    """The user file, and its former place. Dotfiles are in ~/.config, and the state stays apart from them."""
    among_dotfiles = Path.home() / ".config" / "mcpctl" / _USER_FILE

    def signs_of_use(file: Path) -> tuple[bool, bool]:
        """A file goes with its last server, and leaves its backup."""
        return os.path.exists(file), not os.path.exists(file) and os.path.exists(f"{file}{BACKUP}")

    # Clients' ledgers know a linked file by the path that it was synced from.
    if signs_of_use(in_library) > signs_of_use(among_dotfiles) or real(among_dotfiles) == real(in_library):
        return in_library, None
    return among_dotfiles, in_library


def _find_root(start: Path) -> Path:
    marks = (*OVERLAY_NAMES.values(), ".git")
    folders = (start, *start.parents)
    return next((folder for folder in folders if any(os.path.lexists(folder / m) for m in marks)), start)
