"""Asks uv or pip about a package."""

import json
import re
import shlex
from datetime import UTC, datetime, timedelta
from typing import Any

from mcpctl.config.pins import Pin
from mcpctl.config.runners import PIPX, UV_RUN, UVX
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table
from mcpctl.packages.index import Index, empty_project, pin_of, requirements, stamp

_FOR_OTHER_SYSTEMS = timedelta(hours=1)  # A release's wheels are uploaded one after another.


def _plan(index: Index, specs: list[str], *options: str) -> tuple[list[Table], str]:
    """What would be installed, and the tool's warnings."""
    if index.is_confined and index.package.runner is not UVX:  # A build would run outside its sandbox.
        options = (*options, "--only-binary=:all:")
    return (_pip_plan if _is_for_pip(index) else _uv_plan)(index, specs, *options)


def _uv_plan(index: Index, specs: list[str], *options: str) -> tuple[list[Table], str]:
    """A tool takes nothing from the project that it is started in, not even its Python."""
    with empty_project() as empty:
        apart = [] if index.package.runner is UV_RUN else [f"--project={empty}", "--system"]
        flags = ["--format=pylock.toml", "--refresh", *apart, *_for_python(index, is_for_pip=False), *options]
        text, said = index.ask_for_both(
            index.tool("uv"), "pip", "compile", "-", *flags, stdin="\n".join(specs)
        )
    return list(TOML.parse(text)["packages"]), said


def _pip_plan(index: Index, specs: list[str], *options: str) -> tuple[list[Table], str]:
    with empty_project() as target:  # A system's pip refuses all else.
        flags = ["--dry-run", "--ignore-installed", "--quiet", "--report=-", f"--target={target}", *options]
        text, said = index.ask_for_both(
            index.tool("pip3", "pip"), "install", *flags, *_for_python(index, is_for_pip=True), *specs
        )
    return [each["metadata"] for each in json.loads(text)["install"]], said


def _for_python(index: Index, *, is_for_pip: bool) -> list[str]:
    """pipx has a Python of its own, and hands some options on."""
    line = index.package.line
    if line.runner is not PIPX:
        return index.options
    handed_on = [word for option in line.given("--pip-args") for word in shlex.split(option.value or "")]
    python = _of_pipx(index, "--python", "PIPX_DEFAULT_PYTHON")
    if is_for_pip:
        python = python if re.fullmatch(r"[\d.]+", python) else index.ask(index.tool(python), "-V").split()[1]
        return [*index.options, *handed_on, f"--python-version={python}", "--no-deps"]
    return [*index.options, *handed_on, f"--python={python}"]


def _of_pipx(index: Index, option: str, variable: str) -> str:
    given = [each.value or "" for each in index.package.line.given(option)]
    return "".join(
        (given or re.findall(f"(?m)^{variable}=(.+)", index.ask(index.runner, "environment")))[-1:]
    ).strip()


def _is_for_pip(index: Index) -> bool:
    return index.package.runner is PIPX and _of_pipx(index, "--backend", "PIPX_RESOLVED_BACKEND") != "uv"


def _upload_times(planned: list[Table]) -> list[Any]:
    files = [file for each in planned for file in [*each.get("wheels", []), each.get("sdist")] if file]
    return [file.get("upload-time") for file in files]


def by_plan(index: Index, present: Pin | None) -> Pin:
    package = index.package
    planned, _ = _plan(index, requirements(package))
    versions = {_canonical(each["name"]): each["version"] for each in planned if "version" in each}
    pin, times = pin_of(package, lambda spec: versions[_canonical(spec.name)]), _upload_times(planned)
    if not (package.takes_a_cutoff and all(times)):  # With a cutoff, uv refuses a file that has no date.
        return pin
    if present and present.version == pin.version and (present.cutoff or "") >= stamp(max(times)):
        return present
    return pin._replace(cutoff=stamp(min(datetime.now(UTC), max(times) + _FOR_OTHER_SYSTEMS)))


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def released_at(index: Index, version: str) -> datetime:
    first: datetime = min(_upload_times(_plan(index, [f"{index.package.name}=={version}"], "--no-deps")[0]))
    return first


def is_yanked(index: Index, version: str) -> bool:
    return "yanked" in _plan(index, [f"{index.package.name}=={version}"], "--no-deps")[1]
