"""What describes a client: data, and two pure conversions. Other code knows a client by this alone."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Literal, NamedTuple

from mcpctl.clients.limits import Limit
from mcpctl.clients.policies import Rule
from mcpctl.clients.settings import Settings, SettingsFile, Switch
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import PLAIN_TEXT, Dialect
from mcpctl.config.client_ids import is_chosen
from mcpctl.config.scopes import Scope
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.syntax import Syntax
from mcpctl.formats.values import KeyPath, Table
from mcpctl.problem import Problem
from mcpctl.store.target import ForeignLock

USUAL_TABLE: KeyPath = ("mcpServers",)


class Certainty(IntEnum):
    """That an entry is in a client's own words."""

    NO_SIGN = 0
    POSSIBLE = 1
    LIKELY = 2
    SURE = 3


class Merging(NamedTuple):
    """A client that merges a user's and a project's entry of one name, key by key."""

    harmless_keys: tuple[str, ...]  # A project's entry may inherit these.
    # From its user file, the projects whose files it has been told to load.
    trusted_projects: Callable[[Table], list[str]] = lambda user_data: []


class Borrowing(NamedTuple):
    """A client that reads another's project file too. Of two entries with one name, its own wins."""

    lender: str
    instead: bool = False  # While that file exists, it reads its own no more.


class ToolNames(NamedTuple):
    """What a client calls a tool before its model, and how long that may get."""

    pattern: str
    longest: int = 64


@dataclass(frozen=True, eq=False, repr=False)  # There is one of each, and those methods are slow to make.
class Client:
    id: str  # As its module is named.
    title: str
    user_files: Callable[[], list[Path]]  # The first that exists is used.
    write: Callable[[Outgoing], Table]  # From our entry to its own.
    read: Callable[[Incoming], Table]  # And back.
    rank: int = 100  # Clients are taken in this order. Of two that share a file, the first writes it.
    # Whether the real program is run: by the tests of CI, by those that are too heavy for it, or not at all.
    evidence: Literal["ci", "heavy", "docs"] = "docs"
    programs: tuple[str, ...] = ()  # One of these on PATH shows that it is installed.

    # Its files.
    syntax: Syntax = JSON
    needs_own_user_file: bool = False  # A file with only servers stops it, so mcpctl creates none.
    table: KeyPath = USUAL_TABLE  # The keys that lead to its servers.
    may_omit_table: bool = False  # A file may be a bare map of servers.
    lists_projects_at: KeyPath | None = None  # In its user file, a table by the roots of known projects.
    home_folder: Callable[[], Path] | None = None  # Shows that it is installed. Else the user file's folder.
    guests: tuple[str, ...] = ()  # Other clients' names in that folder, which prove no installation.
    lock: ForeignLock | None = None  # The lock that it takes on its user file.
    project_files: tuple[str, ...] = ()  # From the project's root. The first that exists is used.
    keeps_found_file: bool = False  # A project file that is there is kept up for teammates who have it.
    borrows: Borrowing | None = None
    # Other clients' places that it reads too, and in which nothing of ours can switch a server off for it.
    also_reads: Callable[[Settings], Iterable[tuple[str, Scope]]] = lambda settings: ()
    project_off_list: KeyPath | None = None  # In its project file, the names that it must not start.
    local_file: str | None = None  # A personal file inside the project.
    local_section: Callable[[Path], KeyPath] | None = None  # Or the user file's part for a project's root.
    switched_off_list: str | None = None  # In that section, the names that are off in the project.

    # Its entries. Only those keys are listed that it names differently from us.
    address_keys: tuple[str, ...] = ()  # They say which server is reached.
    connection_keys: tuple[str, ...] = ()  # They belong to that server, and must not follow to another.
    aliases: Mapping[str, str] = field(default_factory=dict)  # Other spellings that it takes for its keys.
    reserved_names: tuple[str, ...] = ()  # Those of its built-in servers. It loads no entry under one.
    name_key: str | None = None  # It repeats the entry's name.
    is_server: Callable[[Table], bool] = lambda entry: True  # Its table may hold other things too.
    # Given an entry and its file: the words mean what is declared, and the client would get them wrong.
    misreads: Callable[[Table, Path], bool] = lambda entry, file: False
    dialect: Dialect = PLAIN_TEXT  # How it refers to variables, and in which keys.
    expands_in_project: bool = True
    may_not_expand: bool = False  # Some builds ignore the dialect, so a reference could hide a variable.
    passes_by_name: bool = False  # It has `env_vars` and the like, instead of references.
    fetches_names_in: str | None = None  # The key for variables that it may take from a store of its own.
    can_disable: bool = False  # Else a disabled server is left out.
    merging: Merging | None = None

    # How it starts a server.
    inherits: Literal["all", "most", "few"] = "most"  # How much of its environment a server gets.
    withholds: tuple[str, ...] = ()  # If it passes most: words in the names of those that it keeps back.
    # Where that comes from. An app that is started from the desktop has no terminal, and editors ask a shell.
    environment: Literal["terminal", "login shell", "desktop"] = "terminal"
    starts_in_root: bool = False  # A project's server does, wherever the client itself was started.
    user_servers_start_at_home: bool = False
    needs_cmd: bool = False  # On Windows it cannot start a batch file, such as npx, by itself.
    tool_names: ToolNames | None = None
    most_tools: int | None = None  # For one that gives them all to its model, and cannot take more.

    # What keeps it from starting one. The scope is that of the place in which the named entry stands.
    switches: Callable[[Settings, str, Scope], Iterable[Switch]] = lambda settings, name, scope: ()
    policy: Callable[[Settings], Iterable[Rule]] = lambda settings: ()  # Its allow and deny lists.
    rejects: Callable[[SettingsFile], str | None] = lambda file: None  # Why it reads no server of that file.
    # For a server of the project with this root: what it waits for the user to agree to.
    awaits: Callable[[Settings, Path, str, Scope], Problem | None] = lambda settings, root, name, scope: None

    # Keys that it honours and sync does not write. Only an import reads them.
    read_more: Callable[[Incoming], Table] = lambda entry: {}
    # What its settings take from the named server, outside the entry. A gateway would get around that.
    limits: Callable[[Settings, str], Iterable[Limit]] = lambda settings, name: ()

    # Telling its snippets from those of other clients.
    other_tables: tuple[KeyPath, ...] = ()  # Where its snippets have servers too.
    # Given a table's path and one entry in it.
    recognises: Callable[[KeyPath, Table], Certainty] = lambda table, entry: Certainty.NO_SIGN

    def is_meant_by(self, config: Table) -> bool:
        """An entry without a `clients` key is for every client."""
        return is_chosen(self.id, config.get("clients"))

    def has_built_in(self, name: str, table: Table) -> bool:
        """Among the servers of its table. It ignores the case of their names."""
        entry = table.get(name, table.get(name.lower()))
        return isinstance(entry, dict) and not self.is_server(entry)

    @property
    def entry_depth(self) -> int:
        return len(self.table) + 1

    @property
    def can_forward_variables(self) -> bool:
        return self.passes_by_name or self.dialect.variable is not None or self.inherits == "all"

    @property
    def launcher_reads_its_environment(self) -> bool:
        """It has the user's variables, and no known way to hand one on."""
        return not self.can_forward_variables and self.environment != "desktop"
