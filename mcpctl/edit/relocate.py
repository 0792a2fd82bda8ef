"""The work of `rename` and `move`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from pathlib import Path

from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry, is_patch
from mcpctl.config.model import NEW_NAME
from mcpctl.config.sandbox import counts_from_the_project, marked, patched
from mcpctl.config.scopes import Scope
from mcpctl.edit.amend import Amendment, amend
from mcpctl.edit.changes import Change, Edit, Report, never_written
from mcpctl.edit.lock_records import carry_own_tools
from mcpctl.edit.snippet import text_with_comments
from mcpctl.errors import BadUsage, Invalid, McpctlError
from mcpctl.formats.values import MISSING, same
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.problem import Code, Problem
from mcpctl.secrets.vault import Vault
from mcpctl.shell import mcpctl
from mcpctl.state.credentials import login_key, url_of
from mcpctl.state.renames import note_rename
from mcpctl.state.sources import Declared
from mcpctl.state.state import State
from mcpctl.store.history import History


def rename(edit: Edit, old: str, new: str, scope: Scope | None) -> Report:
    state = edit.state
    state.require_readable()
    if not NEW_NAME.fullmatch(new):
        raise BadUsage("a new name may have only letters, digits, - and _")
    taken = state.find(new)
    if taken and (old == new or _was_renamed(state, old, taken)):
        return Report([Change(new, taken.base.scope, taken.base.path, "unchanged")])
    entry, places = _with_its_patches(state, old, scope)
    if taken:
        hint = f"Choose another name, or remove that one: {mcpctl('remove', new, all=True)}"
        hint = "Choose another name." if taken.base.is_provided else hint
        return _refused(new, taken.scope, taken.path, "collision", "already exists", hint)

    elsewhere = list(patches_in_other_projects(state, entry))
    amendments = []
    for place in places + [each for each in elsewhere if not each.source.scope.is_shared]:
        if new in place.source.servers:
            return _refused(new, place.source.scope, place.source.path, "collision", "already exists", None)
        amendments += [Amendment(Declared(place.source, new), place.raw, place), Amendment(place, MISSING)]
    report = _told_as("renamed", f"was {old}", amend(edit, amendments))
    report.warnings += _left_behind([each for each in elsewhere if each.source.scope.is_shared])
    carry_own_tools(edit, places[0], new)
    report.warnings += _lifted_patterns(state, entry, new)
    _leave_a_trail(edit, entry, amendments[0].place)
    return edit.all_or_nothing(report)


def move(edit: Edit, name: str, to: Scope, scope: Scope | None) -> Report:
    """Patches up to the new scope become part of the entry, since nothing would be left below them."""
    state = edit.state
    state.require_readable()
    entry, (base, *patches) = _with_its_patches(state, name, scope)
    target = Declared(state.source(to), name)
    if base.source.scope is to:
        return Report([Change(name, to, base.source.path, "unchanged")])
    parts = [base, *(patch for patch in patches if patch.source.scope.rank <= to.rank)]
    value = reduce(patched, (main_spelling(part.raw) for part in parts)) if parts[1:] else base.raw
    value = marked(value) if isinstance(value, dict) else value
    is_trusted = all(map(state.is_trusted, parts))

    is_free = target.raw is MISSING or target in parts or same(target.raw, value)
    if not (is_free or edit.claim.force):
        hint = "Rename one of the two, or replace that one with --force."
        return _refused(name, to, target.source.path, "collision", "already exists", hint)
    if not (to.in_project or is_trusted):
        detail = "is not trusted, and in the user scope it would start unreviewed"
        hint = f"Review it with: {mcpctl('trust', name)}"
        return _refused(name, base.source.scope, base.source.path, "untrusted", detail, hint)

    arrival = Amendment(target, value, base, text_with_comments(parts, value), may_be_trusted=is_trusted)
    departures = [Amendment(part, MISSING) for part in parts if part != target]
    carry_own_tools(edit, base, None)
    report = _told_as("moved", f"from {base.source.scope}", amend(edit, [arrival, *departures]))
    report.warnings += _left_behind(list(patches_in_other_projects(state, entry)))
    report.warnings += [] if to.in_project else _spread_grants(state.entry_if(target, value))
    report.warnings += [
        f"{name}: here the {source.scope} scope's entry is used instead"
        for source in state.sources()
        if source.scope.rank > to.rank
        and source != base.source
        and not is_patch(source.servers.get(name, {}))
    ]
    _leave_a_trail(edit, entry, target)
    return edit.all_or_nothing(report)


def _with_its_patches(state: State, name: str, scope: Scope | None) -> tuple[Entry, list[Declared]]:
    """Lowest first. A full entry in a higher scope is another server, and so are the patches above that."""
    entry = state.entry(name, scope)
    if entry.base.is_provided:
        raise never_written(entry.base.path, name)
    base = state.declared(name, entry.base)
    if not isinstance(base.raw, dict):
        raise Invalid(f"{base.source.path}: '{name}' must be a table")
    sources = state.sources()
    above = [
        Declared(each, name) for each in sources[sources.index(base.source) + 1 :] if name in each.servers
    ]
    return entry, [base, *takewhile(lambda each: is_patch(each.raw), above)]


def _was_renamed(state: State, old: str, entry: Entry) -> bool:
    return not state.scopes_with(old) and old in state.renames.other_names(entry.base.path, entry.name)


def _told_as(verb: str, detail: str, report: Report) -> Report:
    if report.refusals:
        return report
    changes = [
        replace(each, verb="" if each.action == "removed" else verb, note=detail) for each in report.changes
    ]
    return replace(report, changes=changes)


def _refused(name: str, scope: Scope, path: Path, code: Code, detail: str, hint: str | None) -> Report:
    return Report([Change(name, scope, path, "refused", Problem(code, detail, hint))])


def patches_in_other_projects(state: State, entry: Entry) -> Iterator[Declared]:
    """Those on a user's server, in each project that mcpctl has trusted or written to."""
    if entry.base.scope.in_project:
        return
    paths = state.paths
    roots = set(state.trust.projects())
    with suppress(McpctlError):
        roots.update(
            Path(file.root)
            for each in History(paths.state_folder)
            for file in each.command.files
            if file.root
        )
    for root in sorted(roots - {paths.root, paths.main_root}):
        other = state.at(root)
        for place in (Declared(other.source(scope), entry.name) for scope in (Scope.project, Scope.local)):
            if is_patch(place.raw):
                yield place
            elif place.raw is not MISSING:
                break


def _left_behind(patches: list[Declared]) -> Iterator[str]:
    if files := ", ".join(str(patch.source.path) for patch in patches):
        yield f"another project's patch of '{patches[0].name}' now has no server: {files}"


def _spread_grants(moved: Entry) -> list[str]:
    sandbox = moved.server and moved.server.sandbox
    granted = [*sandbox.allow_read, *sandbox.allow_write] if sandbox else []
    paths = ", ".join(filter(counts_from_the_project, granted))
    return [f"{moved.name}: its sandbox now grants {paths} in each project."] if paths else []


def _lifted_patterns(state: State, entry: Entry, new: str) -> Iterator[str]:
    for pattern in state.settings.disabled_tools if entry.server else []:
        assert entry.server
        before, after = (ToolRules(name, entry.server, [pattern]) for name in (entry.name, new))
        if before.may_match_patterns and not after.may_match_patterns:
            yield f"'{pattern}' in [mcpctl] disabled_tools needs the new name to withhold its tools."


def _leave_a_trail(edit: Edit, entry: Entry, new: Declared) -> None:
    """For the clients, and for `logout`, which must find a login by its name when the entry is gone."""
    state = edit.state
    edit.update(note_rename(state.paths, (entry.base.path, entry.name), (new.source.path, new.name)))
    if (url := url_of(state.values, entry.config)) and state.login_of(entry.config):
        place = str(state.paths.root) if new.source.scope.in_project else ""
        edit.update(Vault(state).name_login(login_key(url), place, new.name))
