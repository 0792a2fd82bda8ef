"""The questions that planning may ask about files, git and programs."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate

from mcpctl.clients import locations
from mcpctl.config.runners import BATCH_FILES
from mcpctl.config.scopes import Scope
from mcpctl.facts.config_facts import ConfigFacts, P, T, remembered
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import Table
from mcpctl.policy.tool_lock import ToolLock, WithheldToolLog
from mcpctl.state.state import State
from mcpctl.store import access, excludes, git, target
from mcpctl.store.snapshot import Snapshot
from mcpctl.store.target import Target
from mcpctl.system import batch, programs
from mcpctl.system.files import may_exist


def _remembered_of_state(ask: Callable[Concatenate[State, P], T]) -> Callable[Concatenate["Facts", P], T]:
    return lambda facts, /, *given, **named: facts.state.disk.remembered(ask, facts.state, *given, **named)


def _own_command() -> list[str]:
    """Desktop apps have no useful PATH. This is the same however mcpctl was started."""
    folder = os.path.dirname(sys.executable)
    script = programs.find_program("mcpctl", [folder, os.path.join(folder, "Scripts")])
    return [script] if script else [sys.executable, "-P", "-m", "mcpctl"]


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


class Facts(ConfigFacts):
    def exists(self, path: Path) -> bool:
        """A file that is only out of reach exists."""
        return self.state.disk.exists(path)

    def snapshot(self, file: Target) -> Snapshot:
        return self.state.disk.snapshot(file)

    def data_in(self, path: Path, syntax: Syntax) -> Table:
        return self.state.disk.document(path, syntax).data

    is_folder = remembered(os.path.isdir)
    is_file = remembered(os.path.isfile)
    real = remembered(target.real)
    with_home = remembered(os.path.expanduser)
    others_can_read = remembered(access.others_can_read)
    has_ledger = remembered(_has_ledger)
    withheld_tools = _remembered_of_state(_withheld_tools)

    is_installed = _remembered_of_state(locations.is_installed)
    is_across_wsl = _remembered_of_state(locations.is_across_wsl)
    locations_of = _remembered_of_state(locations.locations_of)
    user_file = _remembered_of_state(locations.user_file)

    own_command = remembered(_own_command)
    which = remembered(programs.which)
    which_from = remembered(programs.which_from)
    interpreter_of = remembered(programs.interpreter_of)
    is_batch_file = remembered(_is_batch_file)
    check_batch_arguments = remembered(batch.check_arguments)

    work_tree_of = remembered(git.work_tree_of)
    in_other_checkouts = remembered(git.in_other_checkouts)
    is_repository = remembered(git.is_repository)
    can_hide = remembered(_can_hide)
    hiding_checkouts = remembered(excludes.hiding_checkouts)
    is_hidden_by_us = remembered(excludes.is_hidden_by_us)
    is_ignored_by_the_user = remembered(excludes.is_ignored_by_the_user)
