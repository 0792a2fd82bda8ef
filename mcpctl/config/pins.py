"""A pin, and how each runner's command line spells it."""

import re
from typing import NamedTuple

from mcpctl.config.runners import NPX, PIPX, UVX, Package, is_version
from mcpctl.formats.values import Table

# With the index down, npx then starts from its cache at once, and not after a minute of retries.
# --prefer-offline would not do: it keeps to a cached list of versions, in which a newer pin is missing.
_WITHOUT_RETRIES = "--fetch-retries=0"


class Pin(NamedTuple):
    version: str  # For an image, its digest.
    cutoff: str | None = None  # No dependency is newer than this time.

    def __str__(self) -> str:
        return self.version + (f", dependencies up to {self.cutoff}" if self.cutoff else "")

    def fits(self, package: Package) -> bool:
        """The name always comes from the declaration, so this is all that a lock could get wrong."""
        declared = package.exact_version
        is_allowed = declared is None or _release(declared) == _release(self.version)
        return is_allowed and is_version(package.runner.ecosystem, self.version)


def _release(version: str) -> list[str]:
    """The same for each of Python's spellings, such as 1.0 and 1.0.0."""
    plain = re.sub(r"(?:\.0+)+(?![\d.])", "", version.partition("+")[0])
    return [part.lstrip("0") for part in re.findall(r"\d+|(?<![a-z])[a-z]", plain.lower())]


def pinned(config: Table, package: Package, pin: Pin) -> Table:
    line, runner, args = package.line, package.runner, list(config["args"])
    cutoff = pin.cutoff if package.takes_a_cutoff else None
    spec, added = _spec(package, pin.version, cutoff), [f"{runner.cutoff}={cutoff}"] if cutoff else []
    if runner is PIPX and package.at == line.first_word:
        args[package.at], added = package.name, [f"--spec={spec}"]
    else:
        args[package.at] = package.lead + spec
    if runner is NPX and not line.given("--fetch-retries"):
        added.append(_WITHOUT_RETRIES)
    args[line.start : line.start] = added
    return config | {"args": args}


def _spec(package: Package, version: str, cutoff: str | None) -> str:
    if package.runner.ecosystem == "oci":
        return f"{package.name}:{package.wanted or 'latest'}@{version}"
    if package.runner.ecosystem == "npm":
        # npx keeps one installation for each spec, whatever its cutoff was. npm ignores what follows a +.
        return f"{package.name}@{version}" + (f"+{re.sub('[-:]', '', cutoff)}" if cutoff else "")
    is_program = package.runner is UVX and package.at == package.line.first_word
    return f"{package.name}{package.extras}{'@' if is_program else '=='}{version}"
