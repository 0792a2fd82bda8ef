"""One entry's sandbox on this machine: its grants as real paths, and the folder that is its own."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from mcpctl.config.entries import Entry
from mcpctl.config.model import SANDBOX, Sandbox
from mcpctl.errors import Failed, Refused
from mcpctl.sandbox.proxy import Hosts
from mcpctl.sandbox.view import Access, View, is_home_or_above, links_on_the_way
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.state import State
from mcpctl.store.state_folder import file_stem, make_passing_folder
from mcpctl.store.target import real
from mcpctl.system.programs import encodable

_FOLDER = "sandboxes"


@dataclass(frozen=True, eq=False, repr=False)
class Confinement:
    state: State
    entry: Entry
    rules: Sandbox  # With its references filled in.
    installer_env: dict[str, str]

    @cached_property
    def folder(self) -> Path:
        """No other server shares it, since a cache holds code."""
        name, all_of_them = self.entry.name, self.state.paths.state_folder / _FOLDER
        if not all_of_them.is_dir():
            make_passing_folder(all_of_them)
        return real(all_of_them) / file_stem(name, [name, str(self.entry.base.path)])

    @cached_property
    def project(self) -> Path | None:
        """A desktop app starts its servers at home or in /, and `.` must not grant all that."""
        root = self.state.paths.root
        return None if is_home_or_above(root) else root

    @property
    def hosts(self) -> Hosts:
        return Hosts(self.rules.allowed_domains, self.rules.denied_domains)

    def paths(self, key: str) -> list[Path]:
        root = self.state.paths.root
        written = (self.entry.sandbox or {}).get(key, [])
        found = []
        for as_written, text in zip(written, getattr(self.rules, key), strict=True):
            path = Path(os.path.expanduser(encodable(text)))
            needs_a_project = not path.is_absolute() or "{workspaceFolder}" in as_written
            if key.startswith("deny") or (text and (self.project or not needs_a_project)):
                found.append(root / path)
        return found

    def grant(self, view: View) -> None:
        """After all else that it sees, since the denials hold for that too."""
        writable = list(self.unless_led_away(self.paths("allow_write")))
        for path in filterfalse(os.path.lexists, writable):
            _make_folder(path)
        self._apply_rules(view)
        if writable:
            from mcpctl.sandbox.protected import protected_paths

            for path in list(protected_paths(self.state, list(map(real, writable)))):
                view.restrict(path, Access.FROZEN)

    def try_rules(self) -> None:
        """Raises what they would stop a start with, and makes no folder."""
        view = View()
        view.rules |= dict.fromkeys(map(real, self.paths("allow_write")), Access.WRITE)
        self._apply_rules(view)

    def _apply_rules(self, view: View) -> None:
        writable = self.paths("allow_write")
        for path in self.unless_led_away([*self.paths("allow_read"), *writable]):
            view.show(path, Access.WRITE if path in writable else Access.READ)
            view.watch(path)
        view.restrict(self.state.paths.state_folder, Access.NONE)
        for path in self.paths("deny_read"):
            view.restrict(path, Access.NONE)
        for path in self.paths("deny_write"):
            if view.is_writable(real(path)) and not os.path.exists(path):
                message = f"sandbox.deny_write has {path}, and only what exists can be kept read-only"
                raise Failed(message, "Create it, or take it off that list.", code="missing-folder")
            view.restrict(path, Access.FROZEN)

    def unless_led_away(self, paths: Iterable[Path]) -> Iterable[Path]:
        """A link that the repository ships, or that the server has made, must not choose what is granted."""
        theirs = [*map(real, self.paths("allow_write")), *filter(None, [self.project])]
        for path in paths:
            for link in links_on_the_way(path):
                around = [each for each in theirs if link.is_relative_to(each)]
                if around and not any(real(path).is_relative_to(each) for each in around):
                    message = f"its sandbox would get {real(path)}, by way of the link {link}"
                    raise Refused(message, "If you want that, name the real path.", code="no-sandbox")
            yield path

    def granting(self, key: str, item: str) -> Fix:
        """It changes the list that counts, and puts nothing of one person's into the team's file."""
        having = [
            each
            for each in self.entry.layers
            if isinstance(own := each.raw.get(SANDBOX), dict) and key in own
        ]
        in_project = (having or [self.entry.base])[-1].scope.in_project
        is_plain = len(self.entry.layers) == 1 and not self.entry.scope.is_shared
        scope = "local" if in_project and not is_plain else None
        return mcpctl("set", self.entry.name, f"{SANDBOX}.{key}+={item}", scope=scope)


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Failed(f"cannot make {path} for its sandbox: {error.strerror}", code="missing-folder") from None
