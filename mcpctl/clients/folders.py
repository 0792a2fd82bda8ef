"""The folders in which clients keep their files, on each platform."""

import os
import sys
from pathlib import Path


def home() -> Path:
    return Path.home()


def folder_in(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(os.path.abspath(value)) if value else None


def moved_or_at_home(variable: str, usual: str) -> Path:
    return folder_in(variable) or home() / usual


def xdg_config() -> Path:
    return moved_or_at_home("XDG_CONFIG_HOME", ".config")


def platform() -> str:
    return sys.platform


def app_config() -> Path:
    if platform() == "win32":
        return folder_in("APPDATA") or home() / "AppData" / "Roaming"
    return home() / "Library" / "Application Support" if platform() == "darwin" else xdg_config()
