"""Asks npm, pnpm, bun or yarn about a package."""

import json
import os
import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from mcpctl.config.pins import Pin
from mcpctl.errors import Failed
from mcpctl.packages.index import Index, empty_project, pin_of, requirements, stamp


def by_plan(index: Index, present: Pin | None) -> Pin:
    """Only an installation's plan honours all of npm's settings, and it shows the dependencies too."""
    package, npm, now = index.package, index.tool("npm"), datetime.now(UTC)
    settings = Path(index.ask(npm, "prefix").strip(), ".npmrc")
    named = package._replace(companions=[each for each in package.companions if each.name])

    def plan(*options: str) -> dict[str, str]:
        with empty_project("package.json") as folder:
            with suppress(FileNotFoundError):
                shutil.copyfile(settings, folder / ".npmrc")
            flags = ["--package-lock", "--package-lock-only", "--lockfile-version=3", "--ignore-scripts"]
            flags += ["--no-audit", "--no-fund", "--save", *index.options, *options]
            index.ask(npm, "install", *flags, "--", *requirements(named), folder=folder)
            packages = json.loads((folder / "package-lock.json").read_bytes())["packages"]
        return {path: each.get("version") for path, each in packages.items() if path}

    newest = plan("--prefer-online")
    pin = pin_of(package, lambda spec: newest[f"node_modules/{spec.name}"].partition("+")[0])
    # Where an index has no dates, npm ignores a cutoff without a word.
    if f'"{pin.version}"' not in _npm_view(index, pin.version, "time") or not package.takes_a_cutoff:
        return pin
    if present and present.version == pin.version and present.cutoff:
        with suppress(Failed):  # A release that it held may have been withdrawn.
            if plan(f"--before={present.cutoff}", "--prefer-offline") == newest:
                return present
    return pin._replace(cutoff=stamp(_npms_own_cutoff(index, npm, now)))


def _npm_view(index: Index, version: str, field: str) -> str:
    with empty_project() as empty:  # A cache would hide that the index is down.
        flags = ["--json", f"--cache={empty}", *index.options]
        return index.ask(index.tool("npm"), "view", *flags, f"{index.package.name}@{version}", field)


def _npms_own_cutoff(index: Index, npm: str, now: datetime) -> datetime:
    """A user who keeps away from young releases must not get them by way of the pin's cutoff."""
    settings = json.loads(index.ask(npm, "config", "list", "--json", *index.options))
    if before := settings.get("before"):
        return min(now, datetime.fromisoformat(before).astimezone(UTC))
    return now - timedelta(days=float(settings.get("min-release-age") or 0))


def _npm_field(index: Index, spec: str, field: str) -> Any:
    return json.loads(_npm_view(index, spec.rpartition("@")[2], field) or "null")


def _pnpm_field(index: Index, spec: str, field: str) -> Any:
    found = json.loads(index.ask(index.tool("pnpm"), "view", *index.options, "--json", spec, field) or "null")
    return max(found, key=_rank) if isinstance(found, list) else found


def _rank(version: str) -> tuple[list[int], bool, list[int]]:
    release, _, early = version.partition("-")
    return list(map(int, release.split("."))), not early, list(map(int, re.findall(r"\d+", early)))


def _bun_field(index: Index, spec: str, field: str) -> Any:
    return index.ask(index.tool("bun"), "info", *index.options, spec, field).strip()


def _yarn_field(index: Index, spec: str, field: str) -> Any:
    """It answers only inside a project, though `dlx` needs none."""
    has_project = any(os.path.exists(each / "yarn.lock") for each in [index.folder, *index.folder.parents])
    with empty_project("package.json", "yarn.lock") as empty:
        place = [] if has_project else ["--cwd", str(empty)]
        said = index.ask(index.runner, *place, "npm", "info", spec, "--json", f"--fields={field}")
    return json.loads(said.splitlines()[-1]).get(field)


_FIELDS = {"npm": _npm_field, "pnpm": _pnpm_field, "bun": _bun_field, "yarn": _yarn_field}


def by_field(index: Index, present: Pin | None) -> Pin:
    ask = partial(_FIELDS[index.package.runner.tool], index)
    return pin_of(index.package, lambda spec: ask(f"{spec.name}@{spec.wanted or 'latest'}", "version"))


def released_at(index: Index, version: str) -> datetime:
    return datetime.fromisoformat(json.loads(_npm_view(index, version, "time"))[version])


def is_deprecated(index: Index, version: str) -> bool:
    return bool(_FIELDS[index.package.runner.tool](index, f"{index.package.name}@{version}", "deprecated"))


def is_projects_own(index: Index) -> bool:
    """npx and bunx start a program that the project has installed, whose version package.json decides."""
    package, folders = index.package, [index.folder, *index.folder.parents]
    looks_there = package.runner.tool in ("npm", "bun") and not package.line.given("--ignore-existing")
    if not looks_there or package.spec.wanted:
        return False
    places = (package.name, f".bin/{package.name}")
    return any(os.path.exists(each / "node_modules" / place) for each in folders for place in places)
