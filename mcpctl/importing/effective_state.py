"""Brings along what a client has beside a server's entry: its limits, and a project's partial entries."""

from mcpctl.clients.limits import Limit
from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import check_config, is_patch
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Remark
from mcpctl.formats.values import Table, overlay
from mcpctl.importing.finder import Finder
from mcpctl.importing.finds import Find
from mcpctl.importing.versions import Version
from mcpctl.problem import Problem
from mcpctl.state.sources import Declared
from mcpctl.state.state import State

_CARRIED = "the client's own settings limit {}, and that now holds in every client."
_NAMED = "the client's own settings have a rule for {} that is not carried over, and holds only there."
_RENAMED = "{} is disabled, since its client's own settings limit it only under its former name."
_KEPT = "{} is for its own client alone, whose settings limit it in a way that no entry can. For all clients:"


class EffectiveState:
    def __init__(self, state: State, finder: Finder, versions: list[Version]) -> None:
        self._state, self._finder = state, finder
        self._versions = {(each.scope, each.name): each for each in versions}

    def versions(self) -> list[Version]:
        """The versions, and the patches that they need."""
        for find in self._finder.partial_finds:
            self._patch(find)
        limits = [
            (each, find, limit)
            for each in self._versions.values()
            for find in each.finds
            for limit in find.limits
        ]
        # A patch's list replaces the entry's, so the entry must be complete first.
        for version, find, limit in sorted(limits, key=lambda each: not _fits_entry(each[0], each[2])):
            self._limit(version, find, limit)
        return list(self._versions.values())

    def _patch(self, find: Find) -> None:
        patch = self._version_at(find.origin.scope, find.name)
        if is_patch(patch.below):
            problem = Problem(
                "invalid", "it has no command or url, and is no patch of a lower scope's server"
            )
        elif problems := check_config(overlay(patch.config, find.config))[1]:
            problem = Problem("invalid", problems[0])
        else:
            patch.change(find.config, is_trusted=find.origin.is_trusted)
            patch.finds.append(find)
            self._versions[patch.scope, patch.name] = patch
            return
        file = self._state.paths.file(patch.scope)
        self._finder.report.changes.append(Change(find.their_name, patch.scope, file, "skipped", problem))

    def _limit(self, version: Version, find: Find, limit: Limit) -> None:
        fits_entry = _fits_entry(version, limit)
        target = version if fits_entry else self._version_at(Scope.local, version.name)
        keys, sentence = _narrowed(target.config, limit), _CARRIED
        denies_all = limit.allowed == ()
        # Its client goes on as before, and no other gets it. A patch cannot take it out of user files.
        can_be_kept = version.clients and not version.declared and (fits_entry or version.scope.in_project)
        if version.former_name and (limit.is_beyond_us or denies_all) and not version.declared:
            keys, sentence = {"enabled": False}, _RENAMED
        elif can_be_kept and (limit.is_beyond_us or (denies_all and fits_entry)):
            keys, sentence = {"clients": version.clients}, _KEPT
        elif denies_all and not find.was_synced:
            keys = {"enabled": False}
        elif limit.is_beyond_us or not keys:
            sentence = _NAMED
        before = target.raw
        target.change(keys)
        if is_changed := target.raw != before:
            self._versions[target.scope, target.name] = target
        if is_changed or (sentence == _NAMED and not find.was_synced):
            command = ("set", "--unset=clients") if sentence == _KEPT else ()
            self._finder.report.remarks.append(Remark(sentence, version.name, limit.label, command))

    def _version_at(self, scope: Scope, name: str) -> Version:
        """The one of this import, or else what is declared there, which may be nothing yet."""
        place, below = Declared(self._state.source(scope), name), Table()
        for lower in [each for each in Scope if each.rank < scope.rank]:
            version, raw = self._versions.get((lower, name)), self._state.source(lower).servers.get(name)
            layer = main_spelling(version.raw if version else raw if isinstance(raw, dict) else {})
            below = overlay(below, layer) if is_patch(layer) else layer
        raw = place.raw if isinstance(place.raw, dict) else {}
        version = self._versions.get((scope, name)) or Version(name, scope, raw, declared=place)
        version.below = below if is_patch(version.raw) else {}
        return version


def _fits_entry(version: Version, limit: Limit) -> bool:
    """One person's limit stays out of the team's file, and one project's out of the user's."""
    return version.scope in (limit.scope, Scope.local)


def _narrowed(config: Table, limit: Limit) -> Table:
    keys = {}
    if limit.denied:
        keys["disabled_tools"] = list(dict.fromkeys([*config.get("disabled_tools", []), *limit.denied]))
    if limit.allowed:
        keys["enabled_tools"] = [
            each for each in config.get("enabled_tools", limit.allowed) if each in limit.allowed
        ]
    return keys
