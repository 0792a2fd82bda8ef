"""Reads the servers of a TOML snippet for `add-toml`, with their comments."""

from contextlib import suppress
from typing import Any

from mcpctl.config.aliases import as_written
from mcpctl.config.entries import is_patch
from mcpctl.config.mistakes import server_warnings
from mcpctl.config.model import ALIASES
from mcpctl.config.paths import SERVERS
from mcpctl.config.scopes import Scope
from mcpctl.edit.add import NewEntry, add_servers, why_invalid
from mcpctl.edit.changes import Change, Edit, Remark, Report, held_back
from mcpctl.errors import Invalid
from mcpctl.formats import documents
from mcpctl.formats.syntax import Layout
from mcpctl.formats.text import with_newlines
from mcpctl.formats.toml import TOML
from mcpctl.formats.toml.excerpt import excerpts
from mcpctl.formats.toml.scan import comments_in
from mcpctl.formats.values import KeyPath, Table, lookup, same, table_at
from mcpctl.problem import Code, Problem
from mcpctl.state.sources import Declared

_PARENTS: tuple[KeyPath, ...] = ((SERVERS,), ("mcp", "servers"))


def read_snippet(text: str, label: str) -> tuple[list[NewEntry], list[str]]:
    """Also returns the keys that lead to no server. `add_snippet` checks the configs."""
    if text.lstrip().startswith("{"):
        raise Invalid(f"{label} looks like JSON, not TOML", "Read JSON with: mcpctl import FILE")
    data = documents.parse(text, label, TOML)
    if not any(isinstance(lookup(data, parent), dict) for parent in _PARENTS) and data:
        raise Invalid(
            f"{label} declares no servers", f"Write each as [{SERVERS}.NAME] or [mcp.servers.NAME]."
        )
    found: dict[str, NewEntry] = {}
    for parent in _PARENTS:
        servers = table_at(data, parent)
        texts = excerpts(text, parent, (SERVERS,), ALIASES) if servers else {}
        for name, raw in servers.items():
            if name in found:
                raise Invalid(f"{label}: '{name}' is under both [{SERVERS}] and [mcp.servers]", "Keep one.")
            config: Any = as_written(raw) if isinstance(raw, dict) else raw
            found[name] = NewEntry(name, config, _with_comments(name, config, texts.get(name, "")))
    beside_servers = [f"mcp.{key}" for key in table_at(data, ("mcp",)) if key != "servers"]
    return list(found.values()), [key for key in data if key not in (SERVERS, "mcp")] + beside_servers


def text_with_comments(parts: list[Declared], config: Table) -> str | None:
    """The TOML of an entry that is made of a full one and its patches. None if they have no comments."""
    name = parts[0].name
    base, *patches = (
        with_newlines(excerpts(part.source.document.text, (SERVERS,), (SERVERS,), {}).get(name, ""), "\n")
        for part in parts
    )
    of_patches = "".join(f"{comment}\n" for patch in patches for comment in comments_in(patch))
    return _with_comments(name, config, of_patches + base)


def _with_comments(name: str, config: Any, excerpt: str) -> str | None:
    if "#" not in excerpt or not isinstance(config, dict):
        return None
    wanted: Table = {SERVERS: {name: config}}
    with suppress(Invalid):  # Both spellings of one key clash once they are renamed.
        found = documents.parse(excerpt, name, TOML)
        if same(found, wanted):
            return excerpt
        if found:
            return TOML.edit(excerpt, found, wanted, Layout())
    return "".join(f"{comment}\n" for comment in comments_in(excerpt)) + TOML.edit("", {}, wanted, Layout())


def add_snippet(
    edit: Edit, scope: Scope, new_entries: list[NewEntry], ignored: list[str], *, strict: bool
) -> Report:
    path, existing = edit.state.paths.file(scope), set(edit.state.names())
    report = Report(remarks=[Remark("only servers are added, so this ignores {}.", key) for key in ignored])
    valid = []
    for new in new_entries:
        name = new.name
        if problem := why_invalid(name, new.config, is_new=name not in existing):
            code: Code = "incomplete" if is_patch(new.config) else "invalid"
            report.changes.append(Change(name, scope, path, "skipped", Problem(code, problem)))
        else:
            valid.append(new)
            report.remarks += [Remark(f"{{}}: {each}", name) for each in server_warnings(new.config)]
    if strict and (report.changes or report.remarks):
        cause = "invalid" if report.changes else "ignored"
        report.changes += [held_back(Change(each.name, scope, path, "added")) for each in valid]
        report.errors.append(Invalid("nothing was written, because of --strict", code=cause))
    else:
        report.extend(add_servers(edit, scope, valid, replaces=True))
    return report
