"""The newest pin that a package's index allows. Each function here waits for a program."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256

from mcpctl.config.pins import Pin
from mcpctl.errors import Failed
from mcpctl.formats.syntax import Malformed
from mcpctl.packages import npm, pypi
from mcpctl.packages.index import Index, stamp

_FOR_ITS_SIBLINGS = timedelta(days=1)  # The packages of one release are uploaded one after another.
# What a tool's unexpected output leads to.
_MISREAD = (ValueError, LookupError, TypeError, AttributeError, OverflowError, Malformed)


def newest_pin(index: Index, present: Pin | None = None) -> Pin:
    """`present` itself, while neither the package nor a dependency that it holds has a newer release."""
    package = index.package
    with suppress(*_MISREAD):
        if (pin := _RESOLVERS[package.runner.tool](index, present)).fits(package):
            return pin
    raise Failed(f"{package.runner.name} did not report an exact version of {package.label}")


def as_released(index: Index, pin: Pin) -> Pin | None:
    """That version with the dependencies of its own day. None where that holds back nothing more."""
    package = index.package
    with suppress(Failed, *_MISREAD):
        ecosystem = npm if package.runner.ecosystem == "npm" else pypi
        cutoff = stamp(ecosystem.released_at(index, pin.version) + _FOR_ITS_SIBLINGS)
        return Pin(pin.version, cutoff) if cutoff < (pin.cutoff or "") else None
    return None


def withdrawal(index: Index, version: str) -> str | None:
    """`deprecated` or `yanked`, if its publisher has marked that release so."""
    package = index.package
    with suppress(Failed, *_MISREAD):
        if package.runner.ecosystem == "npm" and npm.is_deprecated(index, version):
            return "deprecated"
        if package.runner.ecosystem == "pypi" and pypi.is_yanked(index, version):
            return "yanked"
    return None


def _image(index: Index) -> str:
    return f"{index.package.name}:{index.package.spec.wanted or 'latest'}"


def _by_docker(index: Index, present: Pin | None) -> Pin:
    """It needs no engine, and gives the digest that holds for every platform."""
    words = [*index.options, "buildx", "imagetools", "inspect", "--format={{json .Manifest}}", _image(index)]
    return Pin(json.loads(index.ask(index.runner, *words))["digest"])


def _by_skopeo(index: Index, present: Pin | None) -> Pin:
    """It shares podman's settings and logins. podman itself would have to pull the image."""
    manifest = index.ask(
        index.tool("skopeo"), "inspect", "--raw", *index.options, f"docker://{_image(index)}"
    )
    return Pin(f"sha256:{sha256(manifest.encode()).hexdigest()}")


_RESOLVERS: dict[str, Callable[[Index, Pin | None], Pin]] = {
    "npm": npm.by_plan,
    **dict.fromkeys(("bun", "pnpm", "yarn"), npm.by_field),
    **dict.fromkeys(("uv", "pipx"), pypi.by_plan),
    "docker": _by_docker,
    "skopeo": _by_skopeo,
}
