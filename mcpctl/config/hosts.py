"""The hosts of a sandbox's lists: `api.example.com`, `*.example.org:443`, `[::1]:8080` or `*`."""

import re
from collections.abc import Iterable
from ipaddress import ip_address
from typing import NamedTuple

ANY = "*"
FORMS = "a host, such as api.example.com, *.example.org:443 or *"
_NAME = r"(?:[a-z0-9_-]+\.)*[a-z_][a-z0-9_-]*"
_HOST_AND_PORT = r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[^:]+?)\.?)(?::(?P<port>[0-9]{1,5}))?"


class Host(NamedTuple):
    name: str  # In lower case. An address has its shortest spelling.
    port: int | None = None

    def covers(self, other: "Host") -> bool:
        is_below = self.name.startswith(ANY) and other.name.endswith(self.name[1:])
        return (is_below or self.name == other.name) and self.port in (None, other.port)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port is None else f"{name}:{self.port}"


def parse_host(text: str) -> Host | None:
    found = re.fullmatch(_HOST_AND_PORT, text.lower()) if len(text) < 300 else None
    if not found or not 0 < int(found["port"] or 1) < 2**16:
        return None
    name, port = found["v6"] or found["name"], int(found["port"]) if found["port"] else None
    try:
        return Host(plain_address(name), port)
    except ValueError:
        return Host(name, port) if re.fullmatch(rf"\*|(?:\*\.)?{_NAME}", name) else None


def plain_address(text: str) -> str:
    """Raises ValueError for a name."""
    address = ip_address(text)
    return str(getattr(address, "ipv4_mapped", None) or address)


def is_listed(host: Host, patterns: Iterable[str]) -> bool:
    return any((pattern := parse_host(each)) and pattern.covers(host) for each in patterns)
