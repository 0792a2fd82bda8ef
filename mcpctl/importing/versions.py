"""Sorts what an import has found into entries: one for each server, and an answer where a name has two."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal, NamedTuple

from mcpctl.config.aliases import main_spelling
from mcpctl.config.client_ids import CLIENT_IDS, choosing, excluding
from mcpctl.config.compare import behaviour, changes_behaviour, with_variables_by_name
from mcpctl.config.entries import check_config, is_patch
from mcpctl.config.keys import Role
from mcpctl.config.model import KEYS, SANDBOX
from mcpctl.config.references import escape, map_texts
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.formats.values import MISSING, Table, overlay, same, without
from mcpctl.importing.finder import Finder
from mcpctl.importing.finds import Find
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.vault import Vault
from mcpctl.state.sources import Declared
from mcpctl.state.state import State

# `replace` writes theirs as `add` would, under the rules of ownership. Nobody is offered it.
Answer = Literal["keep", "take", "both", "skip", "replace"]

_VARIABLES_AND_HEADERS = ("env", "env_vars", "env_file", "http_headers", "http_headers_helper")
_SECOND_NAME = re.compile(rf"(.+)-(?:{'|'.join(CLIENT_IDS)}|\d+)")


@dataclass
class Version:
    """One server under one name, and the places that have it."""

    name: str
    scope: Scope
    raw: Table  # What our file is to hold.
    finds: list[Find] = field(default_factory=list)
    declared: Declared | None = None  # Our entry, if it is that which gets changed.
    below: Table = field(default_factory=dict)  # What it inherits, if that is a patch.
    is_trusted: bool = True  # Nothing in it comes from a repository.
    outvoted: list[Find] = field(default_factory=list)  # Other servers, which the next sync replaces with it.
    former_name: str | None = None  # In its clients, if it got a second one.

    @property
    def config(self) -> Table:
        return overlay(self.below, main_spelling(self.raw))

    @property
    def is_changed(self) -> bool:
        return not self.declared or (bool(self.raw) and not same(self.declared.raw, self.raw))

    @property
    def is_valid(self) -> bool:
        return check_config(self.config)[0] is not None

    @property
    def clients(self) -> list[str]:
        return _clients_of(self.finds)

    def change(self, keys: Table, *, is_trusted: bool = True) -> None:
        if not same(overlay(self.config, keys), self.config):
            self.raw, self.is_trusted = overlay(self.raw, keys), self.is_trusted and is_trusted


class Conflict(NamedTuple):
    mine: Version
    theirs: Version


class Sorter:
    def __init__(self, state: State, finder: Finder, decide: Callable[[Conflict], Answer | None]) -> None:
        self._state, self._finder, self._decide = state, finder, decide
        self._vault = Vault(state)
        self._names = {*state.names(), *(find.name for find in finder.finds)}
        self._seconds: dict[tuple[Scope, str], list[str]] = defaultdict(list)  # From an earlier `both`.
        for scope in Scope:
            for match in filter(None, map(_SECOND_NAME.fullmatch, state.source(scope).servers)):
                self._seconds[scope, match[1]].append(match[0])
        self.left_alone: list[tuple[Conflict, Answer | None]] = []

    def versions(self) -> Iterator[Version]:
        by_name: dict[tuple[Scope, str], list[Find]] = defaultdict(list)
        for find in self._finder.finds:
            by_name[find.origin.scope, find.name].append(find)
        for (scope, name), finds in by_name.items():
            yield from self._of_one_name(scope, name, finds)

    def _of_one_name(self, scope: Scope, name: str, finds: list[Find]) -> list[Version]:
        declared = self._declared(scope, name, even_below=any(find.added is not None for find in finds))
        seconds = [
            each
            for other in self._seconds[scope, name]
            if declared and (each := self._declared(scope, other))
        ]
        for second in seconds:
            second.former_name = name
        versions = [declared] if declared else []
        for find in finds:
            if declared and find.added is not None and self._takes_additions(declared, find):
                continue
            if version := next((each for each in versions + seconds if self._fits(each, find)), None):
                _merge(version, find)
            else:
                versions.append(Version(name, scope, find.config, [find], is_trusted=find.origin.is_trusted))

        mine, apart = versions[0], [each for each in seconds if each.finds]
        for theirs in versions[1:]:
            conflict = Conflict(mine, theirs)
            answer = self._decide(conflict)
            if answer in (None, "skip"):
                self.left_alone.append((conflict, answer))
                if not declared:
                    return []
            elif answer == "keep":
                mine.outvoted += theirs.finds
            elif answer == "both":
                theirs.name, theirs.former_name = self._second_name(theirs), name
                apart.append(theirs)
            else:
                mine = _taken(mine, theirs) if answer == "take" else theirs
        self._share_out_clients(mine, apart)
        return [mine, *apart]

    def _declared(self, scope: Scope, name: str, *, even_below: bool = False) -> Version | None:
        """With `even_below`, a lower scope's entry counts too, and would get a patch."""
        entry = self._state.find(name, scope)
        if entry is None or not (even_below or (entry.scope is scope and entry.server)):
            return None
        place = Declared(self._state.source(scope), name)
        if entry.scope is scope:  # In a worktree, that may be the main checkout's file.
            place = self._state.place_to_change(name, entry.layers[-1])
        raw = place.raw if isinstance(place.raw, dict) else {}
        below = self._state.entry_if(place, {}).config if is_patch(raw) else {}
        return Version(name, scope, raw, declared=place, below=below)

    def _second_name(self, version: Version) -> str:
        names = (f"{version.name}-{suffix}" for suffix in chain(version.clients, count(2)))
        self._names.add(name := next(each for each in names if each not in self._names))
        return name

    def _takes_additions(self, version: Version, find: Find) -> bool:
        """Variables, headers and hints join the entry. A switch or a tool rule would change every client."""
        added = find.added or {}
        is_plain = all(key in _VARIABLES_AND_HEADERS or KEYS[key].role is Role.HINT for key in added)
        if fits := is_plain and same(overlay(added, version.config), overlay(version.config, added)):
            version.change(added, is_trusted=find.origin.is_trusted)
            version.finds.append(find)
        return fits

    def _fits(self, version: Version, find: Find) -> bool:
        """A client that passes on all variables need not name those that another does."""
        if not version.is_valid:
            return False
        config = self._with_stored_secrets(version.config) if literal_secrets(find.config) else version.config
        ours, theirs = behaviour(config), behaviour(find.config)
        passed, passes = (set(each.pop("env_vars", [])) for each in (ours, theirs))
        may_pass_more = not version.declared and all(map(_inherits_all, version.finds))
        return (
            same(ours, theirs)
            and (passed <= passes or _inherits_all(find))
            and (passes <= passed or may_pass_more)
        )

    def _with_stored_secrets(self, config: Table) -> Table:
        """To be compared, and never written or shown."""

        def value_of(reference: re.Match[str]) -> str:
            with suppress(McpctlError):
                return escape(self._vault.secret(reference[1]))
            return reference[0]

        return dict(map_texts(config, lambda text: re.sub(r"\$\{secret:([^}]+)\}", value_of, text.value)))

    def _share_out_clients(self, mine: Version, apart: list[Version]) -> None:
        """Each client keeps the server that it has, also one that could not be read."""
        for version in [mine, *apart]:
            having = _clients_of([find for find in version.finds if find.added != {}])
            listed = [] if apart and not version.declared else version.config.get("clients")
            if listed is not None and having:
                if chosen := choosing(having, listed):
                    version.change({"clients": chosen})
                else:
                    version.raw = without(version.raw, "clients")
        others = {client for version in apart for client in version.clients}
        others |= set() if mine.declared else self._finder.unread[mine.scope, mine.name]
        if others:
            listed = choosing(_clients_of(mine.outvoted), mine.config.get("clients"))
            mine.change({"clients": excluding(sorted(others), listed)})


def _clients_of(finds: list[Find]) -> list[str]:
    return list(dict.fromkeys(find.origin.client.id for find in finds if find.origin.client))


def _inherits_all(find: Find) -> bool:
    return find.origin.client is not None and find.origin.client.inherits == "all"


def _merge(version: Version, find: Find) -> None:
    """Hints come together. Of two timeouts the longer one suits both."""
    ours, theirs = (behaviour(each).get("env_vars", []) for each in (version.config, find.config))
    if ours != theirs and not version.declared:
        version.raw = with_variables_by_name(version.raw) | {"env_vars": sorted({*ours, *theirs})}
    hints = {}
    for key, value in find.config.items():
        present = version.config.get(key, MISSING)
        is_longer = key.endswith("_timeout_sec") and present is not MISSING and value > present
        is_pasted = version.declared and find.origin.client is None
        if not changes_behaviour(key, value) and (present is MISSING or is_longer or is_pasted):
            hints[key] = value
    version.change(hints, is_trusted=find.origin.is_trusted)
    version.is_trusted &= bool(version.declared) or find.origin.is_trusted
    version.finds.append(find)


def _taken(mine: Version, theirs: Version) -> Version:
    """What does not say how the server behaves stays: hints, profiles and clients. So does a sandbox."""
    stays = {
        key: value
        for key, value in main_spelling(mine.raw).items()
        if key not in KEYS
        or KEYS[key].role in (Role.HINT, Role.OWN)
        or (key == SANDBOX and "command" in theirs.raw)
    }
    theirs.raw, theirs.declared = theirs.raw | stays | theirs.raw, mine.declared
    is_provided = bool(mine.below) and not mine.scope.in_project
    patch = {key: value for key, value in theirs.raw.items() if not same(value, mine.below.get(key, MISSING))}
    # A full entry of the user's would outlast the provided server's retirement.
    if is_provided and is_patch(patch) and same(behaviour(overlay(mine.below, patch)), behaviour(theirs.raw)):
        theirs.raw, theirs.below = patch, mine.below
    theirs.outvoted = mine.finds + mine.outvoted
    return theirs
