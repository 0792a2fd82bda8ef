"""Lets a pinned uvx server start from uv's cache while its index is down, which uvx does not do unasked."""

from contextlib import suppress
from dataclasses import replace

from mcpctl.config.packages import package_of
from mcpctl.connect.prepared import INSTALL_SECONDS, Prepared
from mcpctl.errors import McpctlError
from mcpctl.system.processes import succeeds

_IMPATIENT = {"UV_HTTP_RETRIES": "0", "UV_HTTP_CONNECT_TIMEOUT": "3", "UV_HTTP_TIMEOUT": "3"}


def with_cache_to_fall_back_on(prepared: Prepared) -> Prepared:
    """The index comes first, since a cache may lack a dependency that a later cutoff has let in."""
    args = prepared.server.args
    package = package_of({"command": prepared.server.command, "args": args})
    if package is None or package.line.given("--offline"):
        return prepared
    start, options = args[: package.line.start], args[package.line.start : package.line.first_word]
    if (spec := package.spec).at == package.line.first_word:
        options.insert(0, f"--from={spec.name}{spec.extras}{spec.wanted}")
    if _installs(prepared, [*start, *options]) or not _installs(prepared, [*start, "--offline", *options]):
        return prepared
    return prepared.with_args([*start, "--offline", *args[len(start) :]])


def _installs(prepared: Prepared, args: list[str]) -> bool:
    """It starts that installation's Python with nothing to do, and not the server."""
    trial = replace(prepared.with_args([*args, "python", "-c", ""]), env=prepared.env | _IMPATIENT)
    with suppress(McpctlError):
        return succeeds(trial.start(), seconds=INSTALL_SECONDS)
    return False
