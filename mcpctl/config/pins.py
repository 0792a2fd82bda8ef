"""A pin, and how each runner's command line spells it."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from mcpctl.config.packages import Package, Spec, package_of
from mcpctl.config.runners import PIPX, UVX, Ecosystem, is_version
from mcpctl.formats.values import Table

# With the index down, npx then starts from its cache at once, and not after a minute of retries.
# --prefer-offline would not do: it keeps to a cached list of versions, in which a newer pin is missing.
_WITHOUT_RETRIES = "--fetch-retries=0"
CUTOFF = r"[0-9]{4}(?:-[0-9]{2}){2}T[0-9]{2}(?::[0-9]{2}){2}Z"


class Pin(NamedTuple):
    version: str  # For an image, its digest.
    cutoff: str | None = None  # No dependency is newer than this time.
    companions: tuple[tuple[str, str], ...] = ()  # The line's other packages, with their versions, sorted.

    def __str__(self) -> str:
        others = "".join(f", with {name} {version}" for name, version in self.companions)
        return self.version + others + (f", dependencies up to {self.cutoff}" if self.cutoff else "")

    def as_table(self) -> Table:
        return self._asdict() | {"companions": dict(self.companions)}

    def versions_for(self, package: Package) -> list[tuple[Spec, str]]:
        others = dict(self.companions)
        held = [(spec, others[spec.name]) for spec in package.companions if spec.name and spec.name in others]
        return [(package.spec, self.version), *held]

    def fits(self, package: Package) -> bool:
        """The names always come from the declaration, so this is all that a lock could get wrong."""
        return all(_allows(package.runner.ecosystem, *each) for each in self.versions_for(package))


def as_cutoff(time: datetime) -> str:
    """A time without a zone counts as UTC, so that it is the same for a whole team."""
    in_utc = time.astimezone(UTC) if time.tzinfo else time
    return f"{in_utc.replace(tzinfo=None).isoformat(timespec='seconds')}Z"


def _allows(ecosystem: Ecosystem, spec: Spec, version: str) -> bool:
    declared = spec.exact_version(ecosystem)
    return is_version(ecosystem, version) and (declared is None or _release(declared) == _release(version))


def _release(version: str) -> list[str]:
    """The same for each of Python's spellings, such as 1.0 and 1.0.0."""
    plain = re.sub(r"(?:\.0+)+(?![\d.])", "", version.partition("+")[0])
    return [part.lstrip("0") for part in re.findall(r"\d+|(?<![a-z])[a-z]", plain.lower())]


def pinned(config: Table, package: Package, pin: Pin) -> Table:
    line, runner, args = package.line, package.runner, list(config["args"])
    cutoff = pin.cutoff if package.takes_a_cutoff else None
    added = [f"{runner.cutoff}={cutoff}"] if cutoff else []
    # From the right, since one argument may list several.
    for spec, version in sorted(pin.versions_for(package), key=lambda each: -each[0].offset):
        text = _spelled(package, spec, version, cutoff)
        if runner is PIPX and spec.at == line.first_word:
            text, added = spec.name, [f"--spec={text}"]
        args[spec.at] = _replaced(args[spec.at], spec, text)
    if runner.tool == "npm" and not line.given("--fetch-retries"):
        added.append(_WITHOUT_RETRIES)
    args[line.start : line.start] = added
    return config | {"args": args}


def _replaced(word: str, spec: Spec, text: str) -> str:
    return word[: spec.offset] + text + word[spec.offset + len(spec.text) :]


def _spelled(package: Package, spec: Spec, version: str, cutoff: str | None) -> str:
    if package.runner.ecosystem == "oci":
        return f"{spec.name}:{spec.wanted or 'latest'}@{version}"
    if package.runner.ecosystem == "npm":
        # npx keeps one installation for each spec, whatever its cutoff was. npm ignores what follows a +.
        mark = f"+{re.sub('[-:]', '', cutoff)}" if cutoff and spec == package.spec else ""
        return f"{spec.name}@{version}{mark}"
    is_program = package.runner is UVX and spec.at == package.line.first_word
    return f"{spec.name}{spec.extras}{'@' if is_program else '=='}{version}"


def unpinned(config: Table) -> tuple[Table, Pin] | None:
    """The declaration and the pin from which `pinned` makes this very entry.

    Only a cutoff tells our pin from a version that a person chose.
    """
    package = package_of(config)
    if not (package and package.runner.cutoff and (version := package.exact_version)):
        return None
    start, args = package.line.start, list(config["args"])
    if not (cutoff := re.fullmatch(f"{package.runner.cutoff}=({CUTOFF})", args[start])):
        return None
    ecosystem = package.runner.ecosystem
    others = {each: exact for each in package.companions if (exact := each.exact_version(ecosystem))}
    for spec in sorted([package.spec, *others], key=lambda each: -each.offset):
        args[spec.at] = _replaced(args[spec.at], spec, spec.name + spec.extras)
    del args[start : start + 1 + (args[start + 1] == _WITHOUT_RETRIES)]
    declared = config | {"args": args}
    pin = Pin(version, cutoff[1], tuple(sorted({each.name: exact for each, exact in others.items()}.items())))
    plain = package_of(declared)
    return (declared, pin) if plain and pinned(declared, plain, pin) == config else None
