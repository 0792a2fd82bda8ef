"""The newest pin that a package's index allows. Each function here waits for a program."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from mcpctl.config.pins import Pin
from mcpctl.config.runners import BUNX, DOCKER, NPX, PIPX, PNPM, UVX, Runner, is_version
from mcpctl.errors import Failed
from mcpctl.formats.syntax import Malformed
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table
from mcpctl.packages.index import Index

_FOR_OTHER_SYSTEMS = timedelta(hours=1)  # A release's wheels are uploaded one after another.
_FOR_ITS_SIBLINGS = timedelta(days=1)  # The packages of one release, too.
# What a tool's unexpected output leads to.
_MISREAD = (ValueError, LookupError, TypeError, AttributeError, OverflowError, Malformed)


def newest_pin(index: Index, wanted: str, present: Pin | None = None) -> Pin:
    """`present` itself, while neither the package nor a dependency that it holds has a newer release."""
    runner = index.package.runner
    try:
        pin = _RESOLVERS[runner](index, wanted, present)
        if is_version(runner.ecosystem, pin.version):
            return pin
    except _MISREAD:
        pass
    raise Failed(f"{runner.name} did not report an exact version of {index.package.label}")


def as_released(index: Index, pin: Pin) -> Pin | None:
    """That version with the dependencies of its own day. None where that holds back nothing more."""
    package = index.package
    with suppress(Failed, *_MISREAD):
        if package.runner is NPX:
            times = [datetime.fromisoformat(json.loads(_npm_dates(index, pin.version))[pin.version])]
        else:
            times = _upload_times(_uv_plan(index, [f"{package.name}=={pin.version}"], "--no-deps"))
        cutoff = _stamp(min(times) + _FOR_ITS_SIBLINGS)
        return Pin(pin.version, cutoff) if cutoff < (pin.cutoff or "") else None
    return None


def is_projects_own(index: Index) -> bool:
    """npx and bunx start a program that the project has installed, whose version package.json decides."""
    package, folders = index.package, [index.folder, *index.folder.parents]
    if package.runner not in (NPX, BUNX) or package.wanted or package.line.given("--ignore-existing"):
        return False
    places = (package.name, f".bin/{package.name}")
    return any(os.path.exists(each / "node_modules" / place) for each in folders for place in places)


def _stamp(time: datetime) -> str:
    """Rounded up, so that what was released at that time stays in."""
    return f"{time.astimezone(UTC) + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"


def _by_npm(index: Index, wanted: str, present: Pin | None) -> Pin:
    """Only an installation's plan honours all of npm's settings, and it shows the dependencies too."""
    name, npm, now = index.package.name, index.tool("npm"), datetime.now(UTC)
    settings = Path(index.ask(npm, "prefix").strip(), ".npmrc")

    def plan(version: str, *options: str) -> dict[str, str]:
        with tempfile.TemporaryDirectory(prefix="mcpctl-") as scratch:
            folder = Path(scratch)
            (folder / "package.json").write_text("{}")
            with suppress(FileNotFoundError):
                shutil.copyfile(settings, folder / ".npmrc")
            flags = ["--package-lock", "--package-lock-only", "--lockfile-version=3", "--ignore-scripts"]
            flags += ["--no-audit", "--no-fund", "--save", *index.options, *options]
            specs = [f"{name}@{version}" if version else name, *index.package.companions]
            index.ask(npm, "install", *flags, "--", *specs, folder=folder)
            packages = json.loads((folder / "package-lock.json").read_bytes())["packages"]
        return {path: each.get("version") for path, each in packages.items() if path}

    newest = plan(wanted, "--prefer-online")
    version = newest[f"node_modules/{name}"].partition("+")[0]
    dates = _npm_dates(index, version)
    # Where an index has no dates, npm ignores a cutoff without a word.
    if not (index.package.takes_a_cutoff and f'"{version}"' in dates):
        return Pin(version)
    if present and present.version == version and present.cutoff:
        with suppress(Failed):  # A release that it held may have been withdrawn.
            if plan(version, f"--before={present.cutoff}", "--prefer-offline") == newest:
                return present
    return Pin(version, _stamp(_npms_own_cutoff(index, npm, now)))


def _npm_dates(index: Index, version: str) -> str:
    with tempfile.TemporaryDirectory(prefix="mcpctl-") as empty:  # A cache would hide that the index is down.
        flags = ["--json", f"--cache={empty}", *index.options]
        return index.ask(index.tool("npm"), "view", *flags, f"{index.package.name}@{version}", "time")


def _npms_own_cutoff(index: Index, npm: str, now: datetime) -> datetime:
    """A user who keeps away from young releases must not get them by way of the pin's cutoff."""
    settings = json.loads(index.ask(npm, "config", "list", "--json", *index.options))
    if before := settings.get("before"):
        return min(now, datetime.fromisoformat(before).astimezone(UTC))
    return now - timedelta(days=float(settings.get("min-release-age") or 0))


def _uv_plan(index: Index, specs: list[str], *options: str) -> list[Table]:
    # A tool takes nothing from the project that it is started in.
    with tempfile.TemporaryDirectory(prefix="mcpctl-") as no_project:
        flags = ["--quiet", "--format=pylock.toml", "--refresh", f"--project={no_project}", *index.options]
        text = index.ask(index.tool("uv"), "pip", "compile", "-", *flags, *options, stdin="\n".join(specs))
    return list(TOML.parse(text)["packages"])


def _upload_times(planned: list[Table]) -> list[Any]:
    files = [file for each in planned for file in [*each.get("wheels", []), each.get("sdist")] if file]
    return [file.get("upload-time") for file in files]


def _by_uv(index: Index, wanted: str, present: Pin | None) -> Pin:
    package = index.package
    planned = _uv_plan(index, [f"{package.name}{package.extras}{wanted}", *package.companions])
    name = re.sub(r"[-_.]+", "-", package.name).lower()
    version = {each["name"]: each["version"] for each in planned if "version" in each}[name]
    times = _upload_times(planned)
    if not (package.takes_a_cutoff and all(times)):  # With a cutoff, uv refuses a file that has no date.
        return Pin(version)
    if present and present.version == version and (present.cutoff or "") >= _stamp(max(times)):
        return present
    return Pin(version, _stamp(min(datetime.now(UTC), max(times) + _FOR_OTHER_SYSTEMS)))


def _by_pipx(index: Index, wanted: str, present: Pin | None) -> Pin:
    package = index.package
    backends = [option.value for option in package.line.given("--backend")]
    backends += re.findall(r"(?m)^PIPX_RESOLVED_BACKEND=(\w+)", index.ask(index.runner, "environment"))
    if backends[:1] == ["uv"]:
        return _by_uv(index, wanted, present)
    flags = ["--dry-run", "--no-deps", "--ignore-installed", "--quiet", "--report=-", *index.options]
    with tempfile.TemporaryDirectory(prefix="mcpctl-") as target:  # A system's pip refuses all else.
        report = index.ask(
            index.tool("pip3", "pip"), "install", *flags, "--target", target, package.name + wanted
        )
    return Pin(json.loads(report)["install"][0]["metadata"]["version"])


def _by_bun(index: Index, wanted: str, present: Pin | None) -> Pin:
    spec = f"{index.package.name}@{wanted or 'latest'}"
    return Pin(index.ask(index.tool("bun"), "info", spec, "version").strip())


def _by_pnpm(index: Index, wanted: str, present: Pin | None) -> Pin:
    spec = f"{index.package.name}@{wanted or 'latest'}"
    found = json.loads(index.ask(index.tool("pnpm"), "view", *index.options, "--json", spec, "version"))
    return Pin(max(found, key=_rank) if isinstance(found, list) else found)


def _rank(version: str) -> tuple[list[int], bool, list[int]]:
    release, _, early = version.partition("-")
    return list(map(int, release.split("."))), not early, list(map(int, re.findall(r"\d+", early)))


def _by_docker(index: Index, wanted: str, present: Pin | None) -> Pin:
    """It needs no engine, and gives the digest that holds for every platform."""
    image = f"{index.package.name}:{wanted or 'latest'}"
    manifest = index.ask(
        index.runner, "buildx", "imagetools", "inspect", "--format={{json .Manifest}}", image
    )
    return Pin(json.loads(manifest)["digest"])


_RESOLVERS: dict[Runner, Callable[[Index, str, Pin | None], Pin]] = {
    NPX: _by_npm,
    BUNX: _by_bun,
    PNPM: _by_pnpm,
    UVX: _by_uv,
    PIPX: _by_pipx,
    DOCKER: _by_docker,
}
