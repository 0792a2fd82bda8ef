"""The questions that planning may ask about files, git and programs."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Concatenate

from mcpctl.clients import locations
from mcpctl.clients.adapter import Client
from mcpctl.clients.consent import served_projects
from mcpctl.clients.policies import Rule
from mcpctl.clients.settings import Settings
from mcpctl.config.command_lines import command_line_of
from mcpctl.config.entries import Entry
from mcpctl.config.lock import TOOLS
from mcpctl.config.model import Sandbox, Server
from mcpctl.config.runner_settings import own_cutoff
from mcpctl.config.runners import BATCH_FILES
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.config_facts import ConfigFacts, P, T, remembered
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import Table, table_at
from mcpctl.policy.restrictions import has_a_say_here
from mcpctl.policy.tool_lock import ToolLock, WithheldToolLog
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.state.catalogs import CatalogFile
from mcpctl.state.logs import keeps_crashing
from mcpctl.state.state import State
from mcpctl.state.trust import trust_digest, versions_in
from mcpctl.store import access, excludes, git, target, versions
from mcpctl.store.conflicts import Conflict
from mcpctl.store.snapshot import Snapshot
from mcpctl.store.target import Target
from mcpctl.system import batch, programs
from mcpctl.system.files import is_behind_a_dead_link, may_exist
from mcpctl.system.own_command import own_command


def _remembered_of_state(ask: Callable[Concatenate[State, P], T]) -> Callable[Concatenate["Facts", P], T]:
    return lambda facts, /, *given, **named: facts.state.disk.remembered(ask, facts.state, *given, **named)


def _is_batch_file(command: str) -> bool:
    """One that is not installed yet is known by its name."""
    file = (programs.find_program(command) if sys.platform == "win32" and command else None) or command
    return file.lower().endswith(batch.ENDINGS) or file in BATCH_FILES


def _can_hide(file: Target) -> bool:
    return all(map(git.can_hide, {file.path, file.real_path}))


def _has_ledger(file: Target) -> bool:
    return may_exist(file.ledger.path)


def _withheld_tools(state: State, name: str, scope: Scope) -> list[str]:
    entry = state.entry(name, scope)
    seen = WithheldToolLog(state.paths.state_folder).of(entry)
    return [each.tool for each in ToolLock(entry).still_unaccepted(seen)]


def _keeps_crashing(state: State, name: str, scope: Scope) -> bool:
    return keeps_crashing(state, state.entry(name, scope))


def _own_cutoff(state: State, name: str, scope: Scope) -> str | None:
    line = command_line_of(state.entry(name, scope).config)
    return own_cutoff(line, state.values.variables, state.paths.root) if line else None


def _known_tool_count(state: State, name: str, scope: Scope) -> int:
    """From its catalog, or else its lock."""
    entry = state.entry(name, scope)
    catalog = CatalogFile.of(state, entry).read()
    names = [each["name"] for each in catalog.lists["tools"]] if catalog else entry.base.record.get(TOOLS, {})
    rules = ToolRules(name, entry.server or Server(), state.settings.disabled_tools)
    return sum(not rules.refusal(each) for each in names)


def _policy_of(state: State, client: Client, *, in_project: bool) -> list[Rule]:
    return list(client.policy(Settings(state.disk, state.paths.root if in_project else None)))


class Facts(ConfigFacts):
    def exists(self, path: Path) -> bool:
        """A file that is only out of reach exists."""
        return self.state.disk.exists(path)

    def snapshot(self, file: Target) -> Snapshot:
        """That of a team's file in conflict has the data of our side."""
        disk, conflict = self.state.disk, self.conflict_in(file)
        return disk.snapshot_of(file, conflict.document) if conflict else disk.snapshot(file)

    def conflict_in(self, file: Target) -> Conflict | None:
        is_a_teams = file.root and not file.personal and file.path != self.state.paths.file(Scope.project)
        return self.state.disk.conflict(file.path, file.syntax) if is_a_teams else None

    def data_in(self, path: Path, syntax: Syntax) -> Table:
        return self.state.disk.document(path, syntax).data

    def servers_at(self, location: locations.Location) -> Table:
        """As its file has them now. One that cannot be read has none, and planning it reports that."""
        with suppress(McpctlError):
            data = self.data_in(location.target.path, location.target.syntax)
            return table_at(data, location.table_in(data))
        return {}

    def committed(self, file: Target) -> list[Table]:
        """With the sides of a conflict, since git names no commit for those of a squash or a stash."""
        found = self.state.disk.remembered(versions.committed, file.real_path, file.syntax)
        conflict = self.conflict_in(file)
        return [*found, conflict.ours.data, conflict.theirs.data] if conflict else found

    @cached_property
    def known_projects(self) -> list["Facts"]:
        """This one first, then each other that is still there and in which something is trusted or served."""
        state = self.state
        trusted = list(filter(self.is_folder, {*state.trust.projects(), *served_projects(state)}))
        roots = {*trusted, *(other for root in trusted for other in self.in_other_checkouts(root))}
        return [self, *(Facts(state.at(root)) for root in sorted(roots - {state.paths.root}))]

    @cached_property
    def shaping_projects(self) -> dict[str, list["Facts"]]:
        """For each of the user's servers, those that patch or replace it."""
        found, users = defaultdict(list), set(self.state.names(Scope.user))
        for project in self.known_projects if users else ():
            names = {
                name for each in project.state.sources() if each.scope.in_project for name in each.servers
            }
            for name in [name for name in names & users if has_a_say_here(project.state, name)]:
                found[name].append(project)
        return found

    @cached_property
    def former_roots(self) -> list[Path]:
        """Folders that are gone, in which the same entries were trusted as this project has now."""
        state = self.state
        gone = [root for root in state.trust.projects() if not self.exists(root)]
        layers = [(each.name, layer) for each in (state.entries() if gone else ()) for layer in each.layers]
        return [
            root
            for root in gone
            if any(
                trust_digest(layer.content) in versions_in(state.trust.stored, str(root), layer.scope, name)
                for name, layer in layers
            )
        ]

    is_folder = remembered(os.path.isdir)
    is_behind_a_dead_link = remembered(is_behind_a_dead_link)
    is_file = remembered(os.path.isfile)
    real = remembered(target.real)
    with_home = remembered(os.path.expanduser)
    others_can_read = remembered(access.others_can_read)
    has_ledger = remembered(_has_ledger)
    own_cutoff = _remembered_of_state(_own_cutoff)
    known_tool_count = _remembered_of_state(_known_tool_count)
    keeps_crashing = _remembered_of_state(_keeps_crashing)
    withheld_tools = _remembered_of_state(_withheld_tools)

    is_installed = _remembered_of_state(locations.is_installed)
    is_across_wsl = _remembered_of_state(locations.is_across_wsl)
    locations_of = _remembered_of_state(locations.locations_of)
    settings_of = _remembered_of_state(locations.settings_of)
    policy_of = _remembered_of_state(_policy_of)
    user_file = _remembered_of_state(locations.user_file)

    is_a_clients_file = _remembered_of_state(locations.is_a_clients_file)

    def sandbox_failure(self, entry: Entry, rules: Sandbox | None) -> McpctlError | None:
        """`rules` have their references filled in, if those are known."""
        from mcpctl.sandbox.confinement import Confinement
        from mcpctl.sandbox.engines import find_engine, try_engine

        try:
            if rules:
                Confinement(self.state, entry, rules, {}).try_rules()
            return self.state.disk.remembered(try_engine, find_engine(entry.name))
        except McpctlError as error:
            return error

    own_command = remembered(own_command)
    which = remembered(programs.which)
    which_from = remembered(programs.which_from)
    interpreter_of = remembered(programs.interpreter_of)
    is_batch_file = remembered(_is_batch_file)
    check_batch_arguments = remembered(batch.check_arguments)

    work_tree_of = remembered(git.work_tree_of)
    in_other_checkouts = remembered(git.in_other_checkouts)
    is_repository = remembered(git.is_repository)
    earlier_versions = remembered(versions.earlier)
    can_hide = remembered(_can_hide)
    hiding_checkouts = remembered(excludes.hiding_checkouts)
    is_hidden_by_us = remembered(excludes.is_hidden_by_us)
    is_ignored_by_the_team = remembered(git.is_ignored_by_a_tracked_rule)
    is_ignored_by_the_user = remembered(excludes.is_ignored_by_the_user)
