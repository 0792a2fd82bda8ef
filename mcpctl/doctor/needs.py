"""What the servers need of this machine: trust, programs, variables, secrets and logins."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl import shell
from mcpctl.config.entries import Entry
from mcpctl.config.references import BadReference, Values, expanded
from mcpctl.config.runners import COMES_WITH
from mcpctl.config.scopes import Scope
from mcpctl.doctor.finding import Finding
from mcpctl.errors import McpctlError
from mcpctl.formats.values import Table
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.pitfalls import holds_a_command_line, placeholders
from mcpctl.secrets.sources import Secrets
from mcpctl.secrets.vault import Vault
from mcpctl.sync.on_windows import has_risky_arguments
from mcpctl.sync.sync import Sync
from mcpctl.system import batch
from mcpctl.system.programs import interpreter_of, which, which_from
from mcpctl.system.variables import value_of

Need = tuple[str, str]  # What is missing, and its fix.


def unmet(sync: Sync, entries: list[Entry]) -> list[Finding]:
    needs, findings = _Needs(sync), []
    for entry in entries:
        try:
            findings += [Finding("error", entry.name, None, *need) for need in needs.of(entry)]
            findings += [*needs.login(entry), *_for_a_team_on_windows(entry)]
        except McpctlError as error:  # The trust or the credentials cannot be read.
            fix = shell.editing(getattr(error, "file", sync.state.paths.state_folder))
            findings.append(Finding("error", None, None, error.with_hint(), fix))
    return findings


class _Needs:
    def __init__(self, sync: Sync) -> None:
        self._state, self._trust = sync.state, sync.entries.trust
        self._vault = Vault(sync.state)
        self._secrets = Secrets(sync.state, self._vault)
        self._env_files = EnvFiles(sync.state)
        self._launched = {change.name for change in sync.report.changes if change.launcher}

    def of(self, entry: Entry) -> Iterator[Need]:
        if refusal := self._trust.refusal(entry):
            yield refusal.message, f"mcpctl trust {shell.quote(entry.name)}"
        elif self._env_files.awaits_trust(entry):
            yield "its env_file is in a project that is not trusted yet", "mcpctl trust"
        yield from self._secrets_of(entry)
        values = self._env_files.readable_values(entry)
        if values and entry.transport == "stdio":
            with suppress(BadReference):  # `validate` names the variable.
                yield from self._program_of(entry, values)
        elif values and (name := entry.config.get("bearer_token_env_var")) and not values.variables.get(name):
            yield f"bearer_token_env_var needs the variable {name}, which is not set", shell.setting(name)

    def _secrets_of(self, entry: Entry) -> Iterator[Need]:
        for name in entry.inputs.secrets:
            command = self._secrets.commands.get(name)
            if name not in self._state.secret_sources:
                yield f"the secret '{name}' is not set", f"mcpctl secret set {name}"
            elif command and not _is_found_from_home(command[0]):
                message = f"the secret '{name}' comes from {command[0]}. Install that, or store the secret"
                yield message, shell.in_turn(f"mcpctl secret remove {name}", f"mcpctl secret set {name}")

    def _program_of(self, entry: Entry, values: Values) -> Iterator[Need]:
        written: Table = {key: entry.config[key] for key in ("command", "cwd") if key in entry.config}
        if placeholders(written) or holds_a_command_line(written["command"]) or "${secret:" in str(written):
            return
        own_path = value_of(entry.config.get("env", {}), "PATH")
        env = {} if own_path is None else {"PATH": own_path}
        config = expanded(written | {"env": env}, values)
        folder = self._state.folder_for(entry, "cwd") / os.path.expanduser(config.get("cwd", ""))
        if not folder.is_dir():
            shown = str(folder) if written["cwd"] == config["cwd"] else written["cwd"]
            yield f"its cwd is not a folder: {shown}", shell.making_a_folder(shown)
            return
        command = os.path.expanduser(config["command"])
        path = config["env"].get("PATH", values.variables.get("PATH"))
        if not (program := which_from(folder, command, path)):
            file = folder / command
            if os.path.dirname(command) and os.path.isfile(file) and sys.platform != "win32":
                yield f"{written['command']} is not executable", f"chmod +x {shell.quote(file)}"
            else:
                message = f"{written['command']} is not found. {_install(written['command'])}"
                yield message, _locating(entry, command)
        elif (interpreter := interpreter_of(program)) and not which(interpreter, path):
            message = f"{written['command']} needs {interpreter}, which is not found. {_install(interpreter)}"
            yield message, shell.adding_to_path("FOLDER")
        else:
            try:
                batch.start_of(program, entry.config.get("args", []), {})
            except batch.Unpassable as refusal:
                yield refusal.with_hint().removesuffix("."), f"mcpctl edit {shell.quote(entry.name)}"

    def login(self, entry: Entry) -> Iterator[Finding]:
        """Without asking the server, only the entry or an earlier login shows that it wants one."""
        state = self._state.login_of(entry.config)
        wants_one = "url" in entry.config and any(
            entry.config.get(key) for key in ("oauth", "scopes", "oauth_resource")
        )
        fix = f"mcpctl login {shell.quote(entry.name)}"
        if state == "expired":
            yield Finding("error", entry.name, None, "its login has expired", fix)
        elif state is None and wants_one and entry.name in self._launched:
            yield Finding("error", entry.name, None, "it needs a login", fix)
        elif state is None and wants_one:
            yield Finding("warning", entry.name, None, "it needs a login, here or in each client", fix)


def _for_a_team_on_windows(entry: Entry) -> list[Finding]:
    """The team's client files are the same on all systems, so a sync from Windows cannot guard them."""
    is_as_declared = entry.scope is Scope.project and not entry.config.get("launcher")
    if sys.platform == "win32" and is_as_declared and has_risky_arguments(entry.config):
        message = "in a client, cmd.exe may interpret part of its arguments. The launcher prevents that"
        fix = f"mcpctl set {shell.quote(entry.name)} launcher=true --scope project"
        return [Finding("warning", entry.name, None, message, shell.in_turn(fix, "mcpctl sync"))]
    return []


def _install(program: str) -> str:
    return f"Install {COMES_WITH.get(program, 'it')}, or say where it is"


def _locating(entry: Entry, command: str) -> str:
    """A path of this machine does not belong in the team's file, and a patch cannot change the command."""
    name, scope = shell.quote(entry.name), entry.base.scope
    if scope is not Scope.project:
        return f"mcpctl set {name} command=FULL_PATH" + " --scope local" * (scope is Scope.local)
    return (
        f"mcpctl edit {name} --scope project" if os.path.dirname(command) else shell.adding_to_path("FOLDER")
    )


def _is_found_from_home(program: str) -> bool:
    """A secret's command runs in the home folder."""
    return bool(which_from(Path.home(), program))
