"""The proxy that a person's variables name for a host."""

import os
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]


class Proxy(NamedTuple):
    url: str
    variable: str

    def __str__(self) -> str:
        """Without its password."""
        scheme, _, rest = self.url.partition("://")
        return f"the proxy {scheme}://{rest.rpartition('@')[2].rstrip('/')} of {self.variable}"


def proxy_for(scheme: str, host: str, port: int | None, env: Mapping[str, str] | None = None) -> Proxy | None:
    """`env` has an entry's own variables, which win."""
    own = {name[:-6].lower(): value for name, value in (env or {}).items() if name.lower().endswith("_proxy")}
    settings = getproxies() | own
    key = next((key for key in (scheme, "all") if settings.get(key)), None)
    if key is None or _is_exempt(host, port or (443 if scheme == "https" else 80), settings.get("no", "")):
        return None
    address, variable = settings[key], f"{key}_proxy"
    kind, _, rest = address.rpartition("://")
    kind = {"": "http", "socks": "socks5"}.get(kind.lower(), kind)  # GNOME writes socks://.
    return Proxy(f"{kind}://{rest}", variable if os.environ.get(variable) else variable.upper())


def _is_exempt(host: str, port: int, no_proxy: str) -> bool:
    patterns = [word.rpartition("://")[2] for word in no_proxy.replace(",", " ").split()]
    for pattern in patterns:
        with suppress(ValueError):
            if ip_address(host) in ip_network(pattern.strip("[]"), strict=False):
                return True
    names = ",".join(pattern.removeprefix("*") for pattern in patterns)
    return "*" in patterns or bool(proxy_bypass_environment(f"{host}:{port}", {"no": names}))
