"""What keeps a client from starting a server whose entry is in its file."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mcpctl import shell
from mcpctl.clients import convert, doubts
from mcpctl.clients.adapter import Client
from mcpctl.clients.settings import Settings, SettingsFile, Switch
from mcpctl.clients.translation import is_relative
from mcpctl.config.entries import Entry
from mcpctl.config.references import references_of, texts_of
from mcpctl.config.scopes import Scope
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import MISSING, Table, lookup
from mcpctl.plan import on_windows
from mcpctl.plan.borrowed import blocked, borrowed_location, with_launcher
from mcpctl.plan.candidates import Candidate, is_in_user_files
from mcpctl.plan.client_policy import ban_on, lost_allowance
from mcpctl.plan.forms import Form, Placement
from mcpctl.plan.placement import RESERVED
from mcpctl.plan.planned import Operation, PlannedLocation, SyncPlan
from mcpctl.problem import Problem, advice, broken, warning
from mcpctl.secrets.detect import literal_secrets
from mcpctl.shell import SYNC, Fix, mcpctl

# How clients say in an entry that it is off.
_OFF = {"disabled": True, "enabled": False}


class Obstacles:
    """Of one client, as its files will be after the sync."""

    def __init__(self, facts: Facts, plan: SyncPlan, client: Client) -> None:
        self._facts, self._plan, self._client, self._root = facts, plan, client, facts.state.paths.root
        self._own = [each for each in plan.planned if each.location.client is client]
        lent = borrowed_location(facts, client)
        self._read = [*self._own, *filter(None, [plan.at(lent) if lent else None])]
        self._rejections = {each.location.target.path: client.rejects(_file_of(each)) for each in self._read}
        self.settings, user = Settings(facts.state.disk, self._root), facts.user_file(client)
        files = {each.location.target.path: _file_of(each) for each in self._own}
        users = files.pop(user) if user in files else self.settings.load(user, client.syntax)
        self.settings.files = [users, *files.values()]
        self.policy = list(client.policy(self.settings))

    def of(self, operation: Operation) -> Iterator[Problem]:
        """Of its blocks, only the first. The rest concerns only a user who has this client."""
        place, placement, key = self._plan.place_of(operation), operation.placement, operation.key
        if not (place and placement and isinstance(place.after.get(key), dict)):
            return
        yield from () if operation.is_off else islice(self._blocks(place, placement, key), 1)
        is_own, scope = self._client in self._plan.own_clients, place.location.scope
        # Until the client reads the project's switch, it starts the user's entry.
        matters = not operation.is_off or is_in_user_files(self._facts.state, operation.name)
        if is_own and scope.in_project and matters:
            yield from filter(None, [self._client.awaits(self.settings, self._root, key, scope)])
        if operation.is_off:
            return
        if is_own and operation.launcher and not operation.is_write:
            yield from self._of_launcher(placement)
        elif is_own and not operation.launcher and self._client.environment == "terminal":
            yield from self._of_variables(placement, place.after[key])
            if placement.ours.audience == "shared" and "launcher" not in placement.ours.entry.config:
                yield from self._of_the_folder(placement.ours)

    def switches(self, place: PlannedLocation, placement: Placement, key: str) -> Iterator[Switch]:
        # One that is off in this project is on the client's list because mcpctl put it there.
        if not any(placement.ours.entry.name in each.desired.switched_off for each in self._own):
            yield from self._client.switches(self.settings, key, place.location.scope)
        entry, wanted = place.after[key], placement.theirs.table
        if entry != wanted and convert.config_or_nothing(self._client, entry).get("enabled") is False:
            for word in [word for word, off in _OFF.items() if entry.get(word) is off]:
                path = (*place.location.table_in(place.plan.after.data), key, word)
                yield Switch("it is switched off in {}", _file_of(place), path, wanted.get(word, MISSING))

    def _blocks(self, place: PlannedLocation, placement: Placement, key: str) -> Iterator[Problem]:
        client, file, ours = self._client, place.location.target.path, placement.ours
        name = ours.entry.name
        if rejection := self._rejections.get(file):
            yield blocked(f"{file} {rejection}, so none of its servers is read", shell.editing(file))
        if key in client.reserved_names:
            yield blocked(RESERVED, mcpctl("rename", name, "NAME"))
        for switch in self.switches(place, placement, key):
            fix, trust = mcpctl("enable", name, client=client.id), self._facts.state.trust
            if trust.pending(self._facts.state.find(name) or ours.entry):  # A switch goes by the name alone.
                fix = mcpctl("trust", name) + fix
            reason = switch.reason.format(switch.file.path)
            yield blocked(reason, shell.editing(switch.file.path) if switch.needs_a_person else fix)
        if ban := ban_on(self.policy, placement, key, place.after[key]):
            lost = lost_allowance(self.policy, placement, key, place.after[key])
            yield blocked(lost or ban.reason, shell.editing(ban.file))._replace(file=lost and ban.file)
        for winner in self._winners(place, key):
            yield blocked(f"{winner} has an entry of that name too, which wins", shell.editing(winner))
        if ours.audience == "user" and client.user_servers_start_at_home:
            yield from self._for_lack_of_a_folder(ours.config, name)
        is_as_declared = ours.audience == "shared" and placement.form is Form.NATIVE
        if is_as_declared and on_windows.is_unstartable(self._facts, client, ours.config):
            reason = (
                "it cannot start this batch file as it is, and the team's file must suit other systems too"
            )
            yield blocked(reason, with_launcher(name) + SYNC)

    def _winners(self, place: PlannedLocation, key: str) -> Iterator[Path]:
        """Files that the client prefers, with an entry that is none of ours. A merged one is a clash."""
        file = place.location.target.path
        for other in () if self._client.merging else self._read:
            if other.location.scope.rank > place.location.scope.rank and key in other.undeclared:
                yield other.location.target.path
        if self._client.merging and (twin := file.with_suffix(".jsonc")) != file:
            entry = lookup(self.settings.load(twin).data, (*self._client.table, key))
            yield from [twin] * (isinstance(entry, dict) and not entry.keys().isdisjoint(("command", "url")))

    def _for_lack_of_a_folder(self, config: Table, name: str) -> Iterator[Problem]:
        needs = ["${workspaceFolder}" for each in references_of(config) if each.kind == "workspace"]
        for key in ("cwd", "env_file"):
            path = self._facts.with_home(config.get(key, "/"))
            if is_relative(path) and not self._facts.exists(Path.home() / path):
                needs.append(f"a relative {key}")
        if needs:
            fix = mcpctl("set", name, f"clients-={self._client.id}")
            if self._client.project_files and not self._facts.state.paths.root_is_home:
                fix = mcpctl("move", name, "local")
            reason = f"it has {needs[0]}, and the client starts user-scope servers outside the project"
            yield blocked(reason, fix + SYNC)

    def _of_the_folder(self, ours: Candidate) -> Iterator[Problem]:
        """Only what git tracks may shape the team's files, so a path that it does not gets no launcher."""
        if doubts.about_the_folder(
            self._client, ours.config, lambda word: self._facts.exists(self._root / word)
        ):
            message = (
                "an argument names something in the project, which the client may look for in a subfolder"
            )
            fix = mcpctl("edit", ours.entry.name, scope=Scope.project)
            yield warning("missing-folder", f"{message}. Begin it with ./", fix)

    def _of_variables(self, placement: Placement, theirs: Table) -> Iterator[Problem]:
        """What the client would make of this machine's values, where it fills references in by itself."""
        client, entry, variables = self._client, placement.ours.entry, self._facts.state.values.variables
        config = convert.config_or_nothing(client, theirs) if entry.inputs.variables else {}
        # The rules of the config name those that are needed. These are to be left out, and would not be.
        for name in {each.name for each in references_of(config)} & {
            *entry.config.get("env_http_headers", {}).values(),
            *entry.config.get("env_vars", []),
        }:
            if name not in variables:
                message = f"{name} is not set, and the client would not leave it out"
                yield broken("unset-variable", message, shell.command("export", name))
        for name in {each.name for _, each in doubts.corruptible(client, config)}:
            if re.search(client.dialect.corrupts.values, variables.get(name, "")):
                fix = mcpctl("set", entry.name, "launcher=true", scope=entry.scope)
                yield broken("misread", f"the client would alter the value that {name} has here", fix + SYNC)

    def _of_launcher(self, placement: Placement) -> Iterator[Problem]:
        if placement.is_teams_launcher and not self._facts.which("mcpctl"):
            fix = shell.command("add-to-path", Path(self._facts.own_command()[0]).parent)
            yield broken("missing-program", "the team's launcher needs mcpctl on PATH", fix)
        entry = placement.ours.entry
        for name in [each[1:] for each in placement.theirs.lost_variables if each.startswith("$")]:
            needed = [each.name for each in references_of(entry.config) if each.default is None]
            message = f"the client starts without a shell, so it lacks ${name}. Use a stored secret"
            problem = broken if name in needed else advice
            yield problem("unset-variable", message, _storing(entry, name) + SYNC)


def _storing(entry: Entry, variable: str) -> Fix:
    """`set` takes a whole value, which must not show a secret that stands beside the reference."""
    reference, stored = f"${{{variable}}}", f"${{secret:{variable}}}"
    texts = [text for text in texts_of(entry.config) if reference in text.value]
    if not texts or any(text.field == "args" for text in texts) or literal_secrets(entry.config):
        return mcpctl("secret set", variable) + mcpctl("edit", entry.name, scope=entry.scope)
    changes = [f"{text.field}={text.value.replace(reference, stored)}" for text in texts]
    return mcpctl("secret set", variable) + mcpctl("set", entry.name, *changes, scope=entry.scope)


def _file_of(place: PlannedLocation) -> SettingsFile:
    target, after = place.location.target, place.plan.after
    return SettingsFile(target.path, after.data, target.syntax, after.text, after.has_bom)
