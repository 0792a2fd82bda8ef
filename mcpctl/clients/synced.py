"""Relates a client's entry that sync wrote to the one that we declare."""

from mcpctl.clients import convert
from mcpctl.clients.locations import CLASH_SUFFIX, Location, our_name
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.added_variables import PASS_VARIABLE
from mcpctl.config.entries import Entry, check_config
from mcpctl.config.model import keys_where
from mcpctl.config.packages import package_of
from mcpctl.config.pins import Pin, pinned, unpinned
from mcpctl.config.scopes import Scope
from mcpctl.formats.values import MISSING, Table, flattened, overlay, with_value, without
from mcpctl.state.state import State
from mcpctl.store.ledger import Record, fingerprint


def declared_as(state: State, their_name: str, scope: Scope) -> Entry | None:
    """Our entry for one that sync wrote. It may have been renamed or moved since."""
    name = convert.usable_name(their_name)
    later = state.renames.other_names(state.paths.file(scope), name)
    names = [their_name, name, name.removesuffix(CLASH_SUFFIX), our_name(name), *later]
    return next(filter(None, (state.find(each, scope) or state.find(each) for each in names)), None)


def added_since(location: Location, ours: Entry, theirs: Table, record: Record) -> tuple[Table, Table]:
    """In our words, what was added to their entry and ours lacks. Then the record's keys with that."""
    client = location.client
    written: Table = {}
    for path in flattened(record.keys).keys() & (now := flattened(theirs)).keys():
        written = with_value(written, path, now[path])
    is_for_client = ours.server and client.is_meant_by(ours.config)
    if written == theirs or not is_for_client or location.scope_of(record.source) is None:
        return {}, record.keys
    try:
        before, after = convert.read_all(client, written), convert.read_all(client, theirs)
    except Inexpressible:
        return {}, record.keys
    known = flattened(before.config) | flattened(ours.config) | {("env", PASS_VARIABLE): ""}
    idle = keys_where(only_for="remote" if ours.transport == "stdio" else "stdio")
    added: Table = {}
    for path, value in flattened(after.config).items():
        if path not in known and path[0] not in idle:
            added = with_value(added, path, value)
    is_valid = check_config(overlay(ours.config, added))[0]
    return (added, overlay(record.keys, fingerprint(after.carried))) if is_valid else ({}, record.keys)


def without_our_pin(config: Table, ours: Entry | None) -> tuple[Table, Pin | None]:
    """A pin that sync wrote belongs in a lock. It is returned unless the server is declared already."""
    declared, pin = unpinned(config) or (config, None)
    package = package_of(ours.config) if ours else None
    if ours and package and (held := pin or ours.pin):
        written = pinned(ours.config, package, held)["args"]
        end = max(spec.at for spec in (package.spec, *package.companions)) + 1
        written_end = end + len(written) - len(ours.config["args"])
        if config.get("args", [])[:written_end] == written[:written_end]:
            return config | {"args": ours.config["args"][:end] + config["args"][written_end:]}, None
    return declared, pin


def without_our_paths(config: Table, ours: Entry, theirs: Table, record: Record) -> Table:
    """For an edited entry of a desktop app. The paths that sync wrote out are this machine's alone."""
    written, now = flattened(record.keys), flattened(theirs)
    intact = {path[-1]: value for path, value in now.items() if written.get(path) == fingerprint(value)}
    if "command" in ours.config and config.get("command", MISSING) in intact.values():
        config = config | {"command": ours.config["command"]}
    if "PATH" in intact and "PATH" not in ours.config.get("env", {}):
        env = without(config.get("env", {}), "PATH")
        config = config | {"env": env} if env else without(config, "env")
    return config
