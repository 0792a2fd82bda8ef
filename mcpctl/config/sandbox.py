"""What an entry's `sandbox` says, and how it is written."""

import re
from collections.abc import Iterator

from mcpctl.config.model import SANDBOX, SANDBOXED, Server
from mcpctl.config.runners import CONTAINER_RUNNERS, program_name
from mcpctl.formats.values import Table, overlay, without

PATH_KEYS = ("allow_read", "allow_write", "deny_read", "deny_write")
GRANTS = ("allow_read", "allow_write", "allowed_domains", "install_domains")
DENIALS = ("deny_read", "deny_write", "denied_domains")


def sandbox_of(config: Table) -> Table | None:
    """For an entry in its main spelling. None if it is not confined."""
    return found if isinstance(found := config.get(SANDBOX), dict) else None


def counts_from_the_project(path: str) -> bool:
    """For a path as it is written."""
    return "{workspaceFolder}" in path or not path.startswith(("/", "~", "$"))


def unmarked(raw: Table) -> Table:
    """The same, said by the key alone."""
    return without(raw, "type") | {SANDBOX: raw.get(SANDBOX, True)} if raw.get("type") == SANDBOXED else raw


def marked(raw: Table) -> Table:
    """As mcpctl writes it. Releases up to 0.2.0 would pass over the key, and refuse a type that is new."""
    plain = unmarked(raw)
    if plain.get(SANDBOX, False) is False:
        return plain
    return raw | {"type": SANDBOXED, SANDBOX: plain[SANDBOX] or True}


def patched(config: Table, patch: Table) -> Table:
    """A patch replaces each list but for the denials, or it would cancel those that come below it later."""
    merged, below = overlay(config, patch), sandbox_of(config) or {}
    if not (own := sandbox_of(merged)):
        return merged
    both = [key for key in DENIALS if isinstance(below.get(key), list) and isinstance(own[key], list)]
    added = {key: below[key] + [each for each in own[key] if each not in below[key]] for key in both}
    return merged | {SANDBOX: own | added}


def widens(before: Table | None, after: Table | None) -> bool:
    """Whether the second may let a server do what the first does not. Both are valid."""
    if before is None or after is None:
        return before is not None
    gains = any(not {*after.get(key, ())} <= {*before.get(key, ())} for key in GRANTS)
    return gains or any(not {*before.get(key, ())} <= {*after.get(key, ())} for key in DENIALS)


def sandbox_problems(server: Server) -> Iterator[str]:
    if server.sandbox is None:
        return
    if server.command is None:
        yield "a sandbox needs a command, since a remote server does not run here"
    elif program_name(server.command) in CONTAINER_RUNNERS:
        yield f"{program_name(server.command)} cannot work in a sandbox, and confines its containers itself"
    for key in PATH_KEYS:
        for path in getattr(server.sandbox, key):
            if not path.strip() or "*" in path:
                yield f"sandbox.{key} takes the paths of files and folders, and no pattern"
            elif re.search(r"\$[A-Za-z_]", path):  # As plain text, a denial would close nothing.
                yield f"sandbox.{key} takes a variable as ${{NAME}}, in braces"
            elif "{secret:" in path or "<secret:" in path:
                yield f"sandbox.{key} cannot hold a secret"
