"""Asks a runner's own tool about a package, in the folder and the environment that the server would get."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from mcpctl.config.entries import Entry
from mcpctl.config.model import Server
from mcpctl.config.references import reference_problems, references_of
from mcpctl.config.runners import Package
from mcpctl.config.session_variables import belongs_to_session
from mcpctl.connect.prepare import Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.system.processes import run
from mcpctl.system.programs import SYSTEM_PATH, which

_SECONDS = 180
_QUOTED_LINES, _LONGEST_LINE = 6, 300
_QUICK_AND_PLAIN = {"NO_COLOR": "1", "npm_config_fetch_retries": "0", "pnpm_config_fetch_retries": "0"}
_FOR_AN_INDEX = re.compile("(?i)NPM|NODE_AUTH|INDEX|REGISTRY")  # A .npmrc may name any variable.


@dataclass(frozen=True)
class Index:
    package: Package
    _prepared: Prepared

    @classmethod
    def of(cls, preparer: Preparer, entry: Entry, package: Package) -> "Index":
        """The server's own token is not needed for this, so a lack of it stops nothing."""
        values = preparer.env_files.readable_values(entry)

        def is_wanted(name: str, variable: Table) -> bool:
            has_secret = any(each.kind == "secret" for each in references_of(variable))
            is_at_hand = not (has_secret or reference_problems(variable, values))
            return is_at_hand or belongs_to_session(name) or bool(_FOR_AN_INDEX.search(name))

        env = {k: v for k, v in entry.config.get("env", {}).items() if is_wanted(k, {"env": {k: v}})}
        config = entry.config | {"args": package.index_options, "env": env}
        return cls(package, preparer.prepare(entry, config=config))

    @property
    def options(self) -> list[str]:
        """Those of the runner's that say which index to ask."""
        return self._prepared.server.args

    @property
    def folder(self) -> Path:
        return self._prepared.cwd or Path.cwd()

    @property
    def runner(self) -> str:
        return self._prepared.program()

    def tool(self, *names: str) -> str:
        """The one that came with the runner, else the first on its PATH."""
        path = os.pathsep.join([os.path.dirname(self.runner), self._prepared.env.get("PATH", SYSTEM_PATH)])
        if found := next(filter(None, (which(name, path) for name in names)), None):
            return found
        raise Failed(f"{names[0]} is needed to look up versions, and is not found", "Install it.")

    def ask(self, program: str, *args: str, stdin: str = "", folder: Path | None = None) -> str:
        """Returns its output."""
        server, name = Server(command=program, args=list(args)), Path(program).stem
        asking = replace(self._prepared, server=server, env=_QUICK_AND_PLAIN | self._prepared.env)
        try:
            done = run(
                asking.start()._replace(cwd=folder or self.folder), stdin=stdin.encode(), seconds=_SECONDS
            )
        except OSError as error:
            raise Failed(f"cannot start {name}: {error.strerror}") from None
        if done.code is None:
            raise Failed(f"{name} gave no answer about {self.package.label} within {_SECONDS} s")
        if done.code:
            said = self._prepared.redactor.text((done.stderr or done.stdout).decode(errors="replace"))
            quoted = [line[:_LONGEST_LINE] for line in said.splitlines() if line.strip()][:_QUOTED_LINES]
            hint = "If the index can be reached and lacks it, set lock_version = false in its entry."
            raise Failed(f"{name} could not look up {self.package.label}", hint, quoted)
        return done.stdout.decode(errors="replace")
