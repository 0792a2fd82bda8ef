"""What a runner's own config files mean for a start: the variables that they name, and a release age."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mcpctl.config.command_lines import CommandLine
from mcpctl.config.pins import as_cutoff
from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML

_OF_NPMS_RUNNERS = {"yarn": (".yarnrc.yml",), "bun": (".npmrc", "bunfig.toml", ".bunfig.toml")}
_UNITS = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes", "s": "seconds"}


def named_variables(line: CommandLine, env: Mapping[str, str], project: Path | None) -> set[str]:
    """Such as the token of a private index. The files of a `project` folder count too."""
    if line.runner.ecosystem != "npm":
        return set()
    settings = [each for file in _npm_files(line, env, project) for each in _settings_in(file)]
    reference = r"\$\{?([A-Za-z_]\w*)" if line.runner.tool == "bun" else r"\$\{([A-Za-z_]\w*)"
    return {name for each in settings for name in re.findall(reference, each)}


def own_cutoff(line: CommandLine, env: Mapping[str, str], folder: Path) -> str | None:
    """The time after which the user takes no release. A pin's cutoff on the command line would beat it."""
    is_npm = line.runner.tool == "npm"
    files = settings_files(line, env, folder)
    prefix, keys = ("npm_config_", ["min-release-age", "before"]) if is_npm else ("uv_", ["exclude-newer"])
    variables = {name.lower(): value for name, value in env.items() if name.lower().startswith(prefix)}
    settings = [str(option).lstrip("-") for option in line.options]
    settings += [f"{name[len(prefix) :].replace('_', '-')}={value}" for name, value in variables.items()]
    settings += [each for file in files for each in _settings_in(file)]
    for key, _, value in (each.partition("=") for each in settings):
        if key.strip() in keys:
            return _as_time(value.partition("#")[0].strip().strip("\"'"))
    return None


def settings_files(line: CommandLine, env: Mapping[str, str], folder: Path) -> list[Path]:
    """Those of npm or uv. The one that wins comes first."""
    return _npm_files(line, env, folder) if line.runner.tool == "npm" else _uv_files(line, env)


def _as_time(value: str) -> str | None:
    """A date, a number of days, or a span such as `1 week` or P7D."""
    with suppress(ValueError, OverflowError):
        if re.match(r"\d{4}-", value):
            return as_cutoff(datetime.fromisoformat(value))
        parts = re.findall(r"([\d.]+) *([a-z]?)", value.lower())
        age = sum((timedelta(**{_UNITS.get(unit, "days"): float(n)}) for n, unit in parts), timedelta())
        return as_cutoff(datetime.now(UTC) - age) if age else None
    return None


def _npm_files(line: CommandLine, env: Mapping[str, str], project: Path | None) -> list[Path]:
    """The one that wins comes first."""
    names, folders = _OF_NPMS_RUNNERS.get(line.runner.tool, (".npmrc",)), list[Path]()
    if project:  # A runner takes the nearest folder with a package.json for the project.
        above = (each for each in (project, *project.parents) if os.path.exists(each / "package.json"))
        folders.append(next(above, project))
    moved = [option.value for option in line.given("--userconfig")]
    moved += [value for name, value in env.items() if name.lower() == "npm_config_userconfig"]
    users = [Path(os.path.expanduser(each or "")) for each in moved[-1:]] or [
        Path.home() / name for name in names
    ]
    return [*(folder / name for folder in folders for name in names), *users]


def _uv_files(line: CommandLine, env: Mapping[str, str]) -> list[Path]:
    """uvx reads none of the project's."""
    if chosen := next((option.value for option in line.given("--config-file")), env.get("UV_CONFIG_FILE")):
        return [Path(chosen)]
    if line.given("--no-config") or env.get("UV_NO_CONFIG"):
        return []
    if sys.platform == "win32":
        folders = [env.get("APPDATA"), env.get("PROGRAMDATA")]
    else:
        folders = [env.get("XDG_CONFIG_HOME") or str(Path.home() / ".config"), "/etc"]
    return [Path(folder, "uv", "uv.toml") for folder in folders if folder]


def _settings_in(file: Path) -> Iterator[str]:
    """Its lines but for comments. A file that cannot be read is the runner's own to complain of."""
    with suppress(McpctlError):
        for text in documents.decode(documents.read_bytes(file, TOML) or b"", str(file)).splitlines():
            if not text.lstrip().startswith(("#", ";")):
                yield text
