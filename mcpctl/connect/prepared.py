"""A server with its references filled in, ready to be started or contacted."""

import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from mcpctl.config.model import Server, keys_where
from mcpctl.connect.headers import HeaderCommand
from mcpctl.errors import Failed
from mcpctl.policy.definitions import Normaliser
from mcpctl.secrets.mask import Redactor
from mcpctl.system import batch
from mcpctl.system.processes import Start
from mcpctl.system.programs import SYSTEM_PATH, which_from

if TYPE_CHECKING:
    from mcpctl.sandbox.confinement import Confinement

INSTALL_SECONDS = 120.0  # An npx that is stopped halfway leaves an installation that never starts again.
_TO_MAKE_IT_START = (
    "Make its interpreter the command." if sys.platform == "win32" else "Check its mode (chmod +x)."
)


@dataclass(frozen=True)
class Prepared:
    """A server that is ready to be reached. Only its `label` and what passed `redactor` may be shown."""

    name: str
    server: Server = field(repr=False)
    label: str  # The command or the URL, masked.
    login_key: str
    startup_seconds: float | None
    redactor: Redactor
    cwd: Path | None = None
    env: dict[str, str] = field(default_factory=dict, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    header_command: HeaderCommand | None = None  # It runs for each connection.
    # For a confined server, whose runner gets other variables than it does.
    runners_env: dict[str, str] = field(default_factory=dict, repr=False)
    confinement: "Confinement | None" = None
    is_pinned: bool = False
    keeps_release_age: bool = False  # The user's own cutoff counts, since it is earlier than the pin's.
    # A teammate's server gets others: the values of its variables, and the words that may be paths.
    own_values: list[str] = field(default_factory=list, repr=False)
    own_words: list[str] = field(default_factory=list, repr=False)

    def normaliser(self) -> Normaliser:
        return Normaliser(self.redactor.forms, self.own_values, self.own_words)

    def with_args(self, args: list[str]) -> "Prepared":
        return replace(self, server=self.server.model_copy(update={"args": args}))

    def is_like(self, other: "Prepared") -> bool:
        """Whether the server gets the same from both, secrets and all."""
        mine, theirs = (
            (each.env, each.headers, each.server.model_dump(include=set(keys_where(expands=True))))
            for each in (self, other)
        )
        return mine == theirs

    @property
    def has_own_credentials(self) -> bool:
        names = [*self.headers, *(self.header_command.headers if self.header_command else ())]
        return "authorization" in names or "@" in urlsplit(self.server.url or "").netloc

    def start(self) -> Start:
        """With a `confinement`, this is what goes inside the sandbox."""
        return batch.start_of(self.program(), self.server.args, self.env, self.cwd)

    def cannot_start(self, error: OSError) -> Failed:
        return Failed(f"cannot start {self.label}: {error.strerror}")

    def program(self) -> str:
        """The command's file, found with the child's own PATH and folder."""
        command, folder = os.path.expanduser(self.server.command or ""), self.cwd or Path.cwd()
        if not folder.is_dir():
            raise Failed(f"its cwd is not a folder: {self.redactor.text(str(folder))}", code="missing-folder")
        if found := which_from(folder, command, self.env.get("PATH", SYSTEM_PATH)):
            return found
        if os.path.dirname(command) and os.path.exists(folder / command):
            raise Failed(
                f"command is not executable: {self.label}", _TO_MAKE_IT_START, code="missing-program"
            )
        hint = "Put its arguments into args." if " " in command else "Install it, or give its full path."
        if which_from(folder, os.path.join(os.curdir, command)):
            hint = f"A name is looked for on PATH alone. For the file in its folder, put .{os.sep} before it."
        raise Failed(f"command not found: {self.label}", hint, code="missing-program")
