"""The patterns of the `allow` and `deny` settings."""

import re
from functools import cache

from mcpctl.config.subjects import PORTS, Subject, image, package, program_path
from mcpctl.formats.text import has_shape

FORMS = (
    "npm:NAME, pypi:NAME, oci:IMAGE, command:PATH or an http or https address, "
    "without a version, a tag, arguments or a query"
)
_HOST = r"\*|(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]"
_URL = re.compile(rf"(?i)(https?)://({_HOST})(?::(\d+|\*))?(/[^?#\s]*)?")
_NAMES = {"npm": r"(?:@[\w.*-]+/)?[\w.*-]+", "pypi": r"[\w.*-]+"}


@cache
def parsed(text: str) -> Subject | None:
    """A subject with stars in it. None for a text that is no pattern."""
    if url := _URL.fullmatch(text):
        scheme, host, port, path = url.groups()
        path = "/*" if path in (None, "/") else path.rstrip("/")
        return Subject(
            "https" if scheme.lower() == "https" else "http",
            path,
            host.lower(),
            port or PORTS[scheme.lower()],
        )
    kind, _, rest = text.partition(":")
    if kind in _NAMES and re.fullmatch(_NAMES[kind], rest):
        return package("npm" if kind == "npm" else "pypi", rest)
    if kind == "command" and rest and not re.search(r"^[^/\\]*\s|\s-|\$\{", rest):
        return Subject("command", "./" * rest.startswith("./") * ("/" not in rest[2:]) + program_path(rest))
    if text == "oci:*":
        return Subject("oci", "*", "*", "*")
    found = image(rest) if kind == "oci" and re.fullmatch(r"(?:[\w.*-]+(?::\d+)?/)?[\w./*-]+", rest) else None
    return found if found and found.kind == "oci" and re.fullmatch(_HOST, found.host) else None


def allows(pattern: Subject, subject: Subject) -> bool:
    return (
        pattern.kind == subject.kind
        and pattern.port in ("*", subject.port)
        and _has_its_name(pattern, subject)
    )


def denies(pattern: Subject, subject: Subject) -> bool:
    """It holds for both schemes, for every port unless it names one, and for a program in any folder."""
    is_alike = pattern.kind == subject.kind or {pattern.kind, subject.kind} == PORTS.keys()
    if pattern.kind == "command" and "/" not in pattern.name:
        subject = subject._replace(name=subject.name.rpartition("/")[2])
    is_any_port = pattern.port in ("*", "", PORTS.get(pattern.kind))
    return is_alike and (is_any_port or pattern.port == subject.port) and _has_its_name(pattern, subject)


def _has_its_name(pattern: Subject, subject: Subject) -> bool:
    """A star in a host stands for whole labels, and elsewhere for any text."""
    is_below = pattern.host.startswith("*") and subject.host.endswith(pattern.host[1:])
    names = [subject.name, f"{subject.name}/"] if subject.kind in PORTS else [subject.name]
    return (is_below or pattern.host == subject.host) and any(has_shape(name, pattern.name) for name in names)
