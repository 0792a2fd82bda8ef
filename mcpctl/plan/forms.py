"""The forms in which a client can get a server, and the choice between its own form and the launcher."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from mcpctl.clients import doubts
from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import ClientEntry, native
from mcpctl.clients.locations import Location
from mcpctl.clients.variables import Inexpressible
from mcpctl.facts.facts import Facts
from mcpctl.facts.program_paths import NO_PATHS, ProgramPaths
from mcpctl.formats.values import Table
from mcpctl.plan import on_windows
from mcpctl.plan.candidates import Candidate
from mcpctl.plan.launcher import launcher_entry, wsl_launcher_entry
from mcpctl.problem import Problem

_LITERAL = "a literal secret"


class Form(Enum):
    NATIVE = auto()
    LAUNCHER = auto()
    LISTED_OFF = auto()  # Its name is on the client's list of what is off in this project.
    LEFT_OUT = auto()  # It is not written, and an entry that says the same may stay.
    UNTOUCHED = auto()  # It is neither written nor pruned.
    SERVED = auto()  # By one entry that the client's user file has for several servers.
    SUPERSEDED = auto()  # By that entry. Its own says nothing more, and goes.
    ABSENT = auto()


class Placement(NamedTuple):
    """What one client should get of one server, where, and why it gets nothing."""

    ours: Candidate
    client: Client
    form: Form = Form.ABSENT
    location: Location | None = None
    theirs: ClientEntry = ClientEntry({})
    other_forms: Sequence[Table] = ()  # An entry that is already there in one of these forms is left alone.
    keeps_other_forms: bool = True  # Else they are only recognised, and then rewritten.
    problem: Problem | None = None  # Without one, it is absent since it is off or meant for other clients.
    renamed_to: str | None = None
    is_ejected: bool = False  # It would have been a launcher.
    written_out: Sequence[str] = ()  # The secrets that `eject` puts there, by name.

    @property
    def key(self) -> str:
        return self.renamed_to or self.ours.entry.name

    @property
    def is_written(self) -> bool:
        return self.form in (Form.NATIVE, Form.LAUNCHER)

    @property
    def is_teams_launcher(self) -> bool:
        return self.ours.audience == "shared" and self.form is Form.LAUNCHER


def written_form(
    facts: Facts,
    client: Client,
    ours: Candidate,
    location: Location | None = None,
    *,
    copy_secrets: bool = False,
    paths: ProgramPaths = NO_PATHS,
    is_tracked: bool = False,
) -> Placement:
    """Its own form, unless that would mean something else. Raises Inexpressible if no launcher will do."""
    is_across = ours.audience == "user" and facts.is_across_wsl(client)
    is_for_windows = is_across or (sys.platform == "win32" and ours.audience != "shared")
    config, doubt = ours.config, _doubt(facts, client, ours, copy_secrets=copy_secrets)
    other_forms = on_windows.usual_forms(config) if is_for_windows else []
    try:
        if is_for_windows and not ours.forced:
            fit = on_windows.from_wsl if is_across else on_windows.for_windows
            config = fit(facts, client, config, is_tracked=is_tracked)
        if doubt or (config == ours.config and not (paths.folders and client.environment == "desktop")):
            other_forms.append(ours.config)
        if ours.forced or doubt == _LITERAL:
            raise Inexpressible(doubt)
        form, theirs = Form.NATIVE, native(client, config, in_project=ours.audience != "user")
        if doubt:
            raise Inexpressible(doubt)
        if paths.folders and not is_across:
            theirs = _with_paths(client, config, paths)
    except Inexpressible as reason:
        if is_across and on_windows.is_of_windows(ours.config):
            raise on_windows.NeedsBothSides(str(reason)) from None
        launcher = wsl_launcher_entry if is_across else launcher_entry
        form, theirs = Form.LAUNCHER, launcher(facts, client, ours, str(reason), paths.launcher_flags)
    if client.name_key:
        theirs = replace(theirs, table={client.name_key: ours.entry.name, **theirs.table})
    # A client that passes on all variables is now trusted with that, in place of its own references.
    is_safer = "env" in client.dialect.corrupts.fields and any(doubts.corruptible(client, ours.config))
    return Placement(ours, client, form, location, theirs, other_forms, not (doubt or is_safer))


def _doubt(facts: Facts, client: Client, ours: Candidate, *, copy_secrets: bool) -> str | None:
    """Why the client should not have its own form, even if it has one, and even if that is there already."""
    config, root = ours.config, facts.state.paths.root
    if ours.forced or (ours.has_literal_secret and not copy_secrets):
        return ours.forced or _LITERAL
    if ours.entry.config.get("launcher") is False:
        return None

    def is_in_project(word: str) -> bool:
        path, is_teams = root / word, ours.audience == "shared" and facts.is_repository(root)
        return facts.exists(path) and (not is_teams or facts.is_tracked(path))

    return (
        doubts.about_values(client, config)
        or (
            None if ours.entry.user_decides("cwd") else doubts.about_the_folder(client, config, is_in_project)
        )
        or (doubts.about_windows(client, config) if ours.audience == "shared" else None)
    )


def _with_paths(client: Client, config: Table, paths: ProgramPaths) -> ClientEntry:
    try:
        return native(client, paths.put_into(client, config), in_project=False)
    except Inexpressible:
        raise Inexpressible("a program that only your shell's PATH has") from None
