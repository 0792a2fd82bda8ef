"""A server as the scopes together declare it: a full entry, and the patches above it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mcpctl.config import lock
from mcpctl.config.aliases import main_spelling
from mcpctl.config.header_command import header_variables
from mcpctl.config.keys import Role
from mcpctl.config.mistakes import connection_problems, unknown_keys, validated
from mcpctl.config.model import NEW_NAME, SANDBOXED, Server, keys_where
from mcpctl.config.packages import NoPin
from mcpctl.config.pins import Pin, pinned
from mcpctl.config.references import reference_problems, references_of, texts_of
from mcpctl.config.sandbox import patched, sandbox_of, sandbox_problems
from mcpctl.config.scopes import Scope
from mcpctl.formats.secret_shapes import secret_spans
from mcpctl.formats.values import Table

INCOMPLETE = "has neither command nor url, and no lower scope has an entry for it to patch"


def is_patch(raw: Any) -> bool:
    return isinstance(raw, dict) and "command" not in raw and "url" not in raw


def check_config(config: Table) -> tuple[Server | None, list[str]]:
    server, problems = validated(Server, config)
    if server:
        problems = [*connection_problems(server), *sandbox_problems(server)]
        if not all(map(NEW_NAME.fullmatch, server.profiles)):
            problems.append("profiles may have only letters, digits, - and _ in a name")
        if any(map(secret_spans, server.named_variables)):
            problems.append("has a token where the name of a variable belongs")
        if "\\x00" in repr(config):
            problems += [
                f"{text.field} holds a NUL character" for text in texts_of(config) if "\0" in text.value
            ]
    return None if problems else server, problems


class Inputs(NamedTuple):
    """The names of the variables and the stored secrets that a server would get."""

    variables: list[str]
    secrets: list[str]


@dataclass(frozen=True, slots=True)
class Layer:
    """What one file says of a server."""

    scope: Scope
    path: Path
    raw: Any
    record: Table = field(default_factory=dict)  # From the lock beside that file.
    is_provided: bool = False

    @property
    def content(self) -> Any:
        """What is trusted."""
        return lock.with_pin(self.raw, self.record)


@dataclass(frozen=True)
class Entry:
    name: str
    layers: tuple[Layer, ...]  # Those that count, lowest first.
    other_scopes: tuple[Scope, ...]  # Highest first.
    is_held_off: bool = False  # It counts as disabled, whatever its layers say.
    own_record: Table = field(default_factory=dict)  # The local lock's, for a team's entry without a patch.

    @property
    def scope(self) -> Scope:
        return self.layers[-1].scope

    @property
    def path(self) -> Path:
        return self.layers[-1].path

    @property
    def base(self) -> Layer:
        return self.layers[0]

    def user_decides(self, key: str) -> bool:
        """Whether the layer that sets that key is the user file's. The lowest counts if none does."""
        having = (
            layer for layer in reversed(self.layers) if isinstance(layer.raw, dict) and key in layer.raw
        )
        return not next(having, self.base).scope.in_project

    @cached_property
    def config(self) -> Table:
        config: Table = {}
        for layer in self.layers:
            config = patched(config, main_spelling(layer.raw) if isinstance(layer.raw, dict) else {})
        return config | {"enabled": False} if self.is_held_off else config

    @cached_property
    def _records(self) -> list[Table]:
        """Those made for the server that it declares now. The team's comes before a patch's."""
        return [layer.record for layer in self.layers if lock.is_record_of(layer.record, self.config)]

    @property
    def pin(self) -> Pin | None:
        return next(filter(None, map(lock.pin_in, self._records)), None)

    @cached_property
    def pinned_config(self) -> Table:
        """What is started, and what clients get."""
        package = self.pin and lock.package_to_pin(self.config)
        return pinned(self.config, package, self.pin) if package and self.pin else self.config

    @property
    def connection(self) -> Table:
        """All that decides which tools it has."""
        config = self.pinned_config
        keys = keys_where(role=Role.CONNECTION) + keys_where(role=Role.SANDBOX)
        return {key: config[key] for key in keys if key in config}

    @property
    def sandbox(self) -> Table | None:
        return sandbox_of(self.config)

    @property
    def is_marked_as_sandboxed(self) -> bool:
        return any(isinstance(each.raw, dict) and each.raw.get("type") == SANDBOXED for each in self.layers)

    def is_lazy(self, by_default: bool | None) -> bool:
        return bool(self.config.get("lazy", by_default)) and not self.config.get("required")

    @property
    def no_pin(self) -> NoPin | None:
        """Why it has none, or only for a part, although it is locked."""
        return lock.why_no_pin(self.config, self.pin) if self.is_locked else None

    @property
    def is_guarded(self) -> bool:
        """Whether its tools are held to a lock. That goes on while the lock is out of date."""
        has_tools = any(lock.TOOLS in layer.record for layer in self.layers)
        return has_tools and self.config.get("lock_tools") is not False

    @property
    def is_guarded_in_clients(self) -> bool:
        is_asked_for = self.is_guarded and any(layer.record.get(lock.LAUNCHER) for layer in self.layers)
        return is_asked_for and self.config.get("launcher") is not False

    @property
    def is_locked(self) -> bool:
        """Whether `lock` has nothing to do for it. A patch needs a record only for a package of its own."""
        wants_tools = self.config.get("lock_tools") is not False
        if self.layers[1:]:
            is_covered = bool(self._records) or not lock.package_to_pin(self.config)
            return is_covered and any(layer.record for layer in self.layers)
        return bool(self._records) and (lock.TOOLS in self.base.record) == wants_tools

    @property
    def has_outgrown_its_lock(self) -> bool:
        return any(layer.record for layer in self.layers) and not self.is_locked

    @property
    def enabled(self) -> bool:
        return self.config.get("enabled") is not False

    @property
    def profiles(self) -> list[str]:
        names = self.config.get("profiles")
        return list(map(str, names)) if isinstance(names, list) else []

    @property
    def transport(self) -> str | None:
        if "command" in self.config:
            return "stdio"
        return None if "url" not in self.config else "sse" if self.config.get("type") == "sse" else "http"

    @property
    def is_orphan(self) -> bool:
        """A patch whose server is gone. With an unknown key, it may be a full entry that has a typo."""
        return is_patch(self.base.raw) and not any(unknown_keys(self.config, Server))

    @property
    def is_mere_switch(self) -> bool:
        return is_patch(self.base.raw) and self.config.keys() == {"enabled"}

    @property
    def is_idle_patch(self) -> bool:
        """Its server is not there, which is no fault: a teammate may have it, or others have retired it."""
        return self.is_mere_switch or (self.is_orphan and not self.base.scope.is_shared)

    @cached_property
    def _checked(self) -> tuple[Server | None, list[str]]:
        if not isinstance(self.base.raw, dict):
            return None, ["must be a table"]
        return (None, [INCOMPLETE]) if is_patch(self.base.raw) else check_config(self.config)

    @property
    def server(self) -> Server | None:
        """None when the entry is invalid."""
        return self._checked[0]

    @property
    def problems(self) -> list[str]:
        return self._checked[1]

    @cached_property
    def inputs(self) -> Inputs:
        references = list(references_of(self.config))
        variables = {each.name for each in references if each.kind == "variable"}
        if self.server:
            variables |= self.server.named_variables | header_variables(self.config)
        return Inputs(sorted(variables), sorted({each.name for each in references if each.kind == "secret"}))

    @cached_property
    def defects(self) -> list[str]:
        """What keeps it from working on any machine: its problems, else its malformed references."""
        return self.problems or reference_problems(self.config, None)


def stack(name: str, layers: list[Layer], up_to: Scope) -> Entry | None:
    """The entry as seen from one scope. `layers` is lowest first."""
    visible = [layer for layer in layers if layer.scope.rank <= up_to.rank]
    if not visible:
        return None
    base = max((index for index, layer in enumerate(visible) if not is_patch(layer.raw)), default=0)
    others = tuple({layer.scope: None for layer in reversed(layers) if layer.scope is not visible[-1].scope})
    return Entry(name, tuple(visible[base:]), others)


def for_all_projects(entry: Entry) -> Entry:
    """Without the layers of a project."""
    return Entry(entry.name, tuple(each for each in entry.layers if not each.scope.in_project), ())


def shipped_record(entry: Entry) -> Table:
    """For a provided entry: from the locks beside its files, the highest record that fits it."""
    config = for_all_projects(entry).config
    records = [each.record for each in reversed(entry.layers) if each.is_provided]
    return next((each for each in records if lock.is_record_of(each, config)), {})


def with_one_record(entry: Entry, users: Table) -> Entry:
    """For a provided entry. The user's record counts where no shipped one does, or adds tools to its pin."""
    shipped, stale = shipped_record(entry), entry.base.record
    adds_tools = lock.TOOLS not in shipped and users and lock.pin_in(users) == lock.pin_in(shipped)
    record = users if shipped and adds_tools else shipped or users or stale
    patches = [each if each.scope.in_project else replace(each, record={}) for each in entry.layers[1:]]
    return replace(entry, layers=(replace(entry.base, record=record), *patches))
