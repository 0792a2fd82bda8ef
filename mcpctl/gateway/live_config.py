"""Which servers the gateway has, as the config says now."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from mcpctl.config.entries import Entry
from mcpctl.config.paths import find_state_folder
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import Failed, McpctlError, NotFound
from mcpctl.formats.values import digest
from mcpctl.state.credentials import credentials_file
from mcpctl.state.logs import Subject
from mcpctl.state.state import State


class SwitchedOff(Failed):
    """The user wants it gone, so a client gets no tools and no notice."""


class Setup(NamedTuple):
    """A server that may start."""

    entry: Entry
    preparer: Preparer
    key: str  # It changes when a running server is no longer the declared one.

    @classmethod
    def of(cls, entry: Entry, preparer: Preparer) -> "Setup":
        """Raises why it may not."""
        state = preparer.state
        state.require_usable(entry, preparer.up_to)
        commands = state.user_settings.secrets
        secrets = [
            commands.get(name) or state.credentials.secret_ids.get(name) for name in entry.inputs.secrets
        ]
        return cls(entry, preparer, digest([entry.connection, secrets, str(state.folder_for(entry, "cwd"))]))

    @property
    def has_secrets_to_look_up(self) -> bool:
        return bool(self.entry.inputs.secrets) or "env_file" in self.entry.config


class Wanted(NamedTuple):
    subject: Subject
    setup: Setup | McpctlError  # Or why it must not run.
    entry: Entry | None = None


Chosen = tuple[Entry, Preparer] | McpctlError
Choose = Callable[[State], Mapping[str, Chosen]]


class Reading(NamedTuple):
    state: State | None
    servers: dict[str, Wanted]
    error: McpctlError | None = None  # The config is broken, and says nothing.

    @property
    def is_current(self) -> bool:
        return self.state is not None and self.state.disk.is_current()


def _unless_revoked(state: State, wanted: Wanted) -> Wanted:
    """Trust is in no config file, so it can be taken back while those are broken."""
    with suppress(McpctlError):
        if isinstance(wanted.setup, Setup):
            trust = state.at(wanted.setup.preparer.state.paths.root).trust
            return wanted._replace(setup=trust.refusal(wanted.setup.entry) or wanted.setup)
    return wanted


class LiveConfig:
    def __init__(self, name: str, read: Callable[[], State], choose: Choose) -> None:
        """`name` stands for the servers while the config has never been readable."""
        self.state_folder = find_state_folder()
        self.servers: dict[str, Wanted] = {}
        self._last_whole: dict[str, Wanted] = {}
        self.keeps_audit_log = True
        self._read, self._choose = read, choose
        self.reading = self.read()
        self.accept(self.reading)
        self.folder = self.reading.state.paths.start if self.reading.state else None
        if error := self.reading.error:
            self.servers = {name: Wanted(Subject(name), error)}

    def read(self) -> Reading:
        state = None
        try:
            state = self._read()
            chosen = self._choose(state)
            state.remember_locks()
            names = sorted({*self.servers, *chosen})
            servers = {name: self._wanted(name, chosen.get(name)) for name in names}
            if any(each.entry and each.entry.transport != "stdio" for each in servers.values()):
                state.disk.watch(credentials_file(state.paths).path)  # For a login.
            return Reading(state, servers)
        except McpctlError as error:
            return Reading(state, {}, error)

    def accept(self, reading: Reading) -> None:
        self.reading = reading
        state, servers, error = reading
        if state and not error:
            self.servers = self._last_whole = servers
            self.keeps_audit_log = state.user_settings.audit_log
        elif state and self._last_whole:
            self.servers = {name: _unless_revoked(state, each) for name, each in self._last_whole.items()}

    def _wanted(self, name: str, chosen: Chosen | None) -> Wanted:
        earlier = self.servers.get(name) or Wanted(Subject(name), SwitchedOff(""))
        is_gone = isinstance(chosen, NotFound) or (isinstance(chosen, tuple) and chosen[0].is_orphan)
        if chosen is None or (is_gone and earlier.entry):
            return earlier._replace(setup=SwitchedOff("it has been removed or switched off"))
        if isinstance(chosen, McpctlError):
            return earlier._replace(setup=chosen)
        entry, preparer = chosen
        entry = earlier.entry if entry.defects and earlier.entry else entry  # It is being edited.
        subject = Subject.of(preparer.state, entry)
        try:
            return Wanted(subject, Setup.of(entry, preparer), entry)
        except McpctlError as refusal:
            return Wanted(subject, refusal, entry)
