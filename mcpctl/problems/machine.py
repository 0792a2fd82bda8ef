"""What a server lacks on this machine: trust, a program, a variable, a secret, a login or a lock."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

from mcpctl import shell
from mcpctl.config.entries import Entry
from mcpctl.config.lock import package_to_pin
from mcpctl.config.model import SANDBOX, SANDBOXED, Sandbox
from mcpctl.config.references import BadReference, Values, expanded
from mcpctl.config.runners import COMES_WITH
from mcpctl.config.sandbox import PATH_KEYS
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table
from mcpctl.policy.pitfalls import placeholders
from mcpctl.problem import Problem, advice, broken
from mcpctl.problems.config import about
from mcpctl.shell import Fix, mcpctl
from mcpctl.system import batch
from mcpctl.system.variables import value_of

_EXTEND_PATH = shell.command("add-to-path", "FOLDER")


def of_server(facts: Facts, entry: Entry, *, has_launcher: bool) -> list[Problem]:
    """For a valid entry that is in use."""
    rules = (_trust, _secrets, _start, _sandbox, partial(_login, has_launcher=has_launcher), _lock)
    try:
        return [about(entry, problem) for rule in rules for problem in rule(facts, entry)]
    except McpctlError as error:  # One of mcpctl's own files cannot be read.
        return [error.problem]


def crashing(facts: Facts) -> Iterator[Problem]:
    for entry in filter(facts.state.is_in_use, facts.state.entries()):
        if facts.keeps_crashing(entry.name, entry.scope):
            message = "it keeps crashing" if entry.transport == "stdio" else "it keeps failing to connect"
            yield about(entry, advice("crashing", message, mcpctl("logs", entry.name)))


def _trust(facts: Facts, entry: Entry) -> Iterator[Problem]:
    if refusal := facts.state.trust.refusal(entry):
        yield refusal.problem._replace(hint=None)
    elif facts.env_files.awaits_trust(entry):
        yield broken("untrusted", "its env_file is in a project that is not trusted yet", mcpctl("trust"))


def _secrets(facts: Facts, entry: Entry) -> Iterator[Problem]:
    for name in entry.inputs.secrets:
        command, fix = facts.state.user_settings.secrets.get(name), mcpctl("secret set", name)
        if name not in facts.state.secret_sources:
            yield broken("missing-secret", f"the secret '{name}' is not set", fix)
        elif command and not facts.which_from(Path.home(), command[0]):  # That is where it runs.
            message = f"the secret '{name}' comes from {command[0]}. Install that, or store the secret"
            yield broken("missing-secret", message, mcpctl("secret remove", name) + fix)


def _start(facts: Facts, entry: Entry) -> Iterator[Problem]:
    values = facts.env_files.readable_values(entry)
    if values and entry.transport == "stdio":
        with suppress(BadReference):  # The rules of the config name the variable.
            yield from _program(facts, entry, values)
    elif values and (name := entry.config.get("bearer_token_env_var")) and not values.variables.get(name):
        message = f"bearer_token_env_var needs the variable {name}, which is not set"
        yield broken("unset-variable", message, shell.command("export", name))


def _program(facts: Facts, entry: Entry, values: Values) -> Iterator[Problem]:
    written: Table = {key: entry.config[key] for key in ("command", "cwd") if key in entry.config}
    name = written["command"]
    if placeholders(written) or facts.holds_a_command_line(name) or "${secret:" in str(written):
        return
    own_path = value_of(entry.config.get("env", {}), "PATH")
    config = expanded(written | {"env": {} if own_path is None else {"PATH": own_path}}, values)
    folder = facts.state.folder_for(entry, "cwd") / facts.with_home(config.get("cwd", ""))
    command = facts.with_home(config["command"])
    path = config["env"].get("PATH", values.variables.get("PATH"))
    has_a_folder = PurePath(command).name != command
    missing = partial(broken, "missing-program")
    if not facts.is_folder(folder):
        shown = str(folder) if written.get("cwd") == config.get("cwd") else written["cwd"]
        yield broken("missing-folder", f"its cwd is not a folder: {shown}", shell.command("mkdir", shown))
    elif program := facts.which_from(folder, command, path):
        if (interpreter := facts.interpreter_of(program)) and not facts.which(interpreter, path):
            message = f"{name} needs {interpreter}, which is not found. {_install(interpreter)}"
            yield missing(message, _EXTEND_PATH)
        try:
            facts.check_batch_arguments(program, *entry.config.get("args", []))
        except batch.Unpassable as refusal:
            yield broken("batch-file", refusal.problem.in_full.removesuffix("."), mcpctl("edit", entry.name))
    elif has_a_folder and facts.is_file(folder / command) and sys.platform != "win32":
        yield missing(f"{name} is not executable", shell.command("chmod", "+x", folder / command))
    else:
        yield missing(f"{name} is not found. {_install(name)}", _locating(entry, has_a_folder))


def _install(program: str) -> str:
    return f"Install {COMES_WITH.get(program, 'it')}, or say where it is"


def _locating(entry: Entry, has_a_folder: bool) -> Fix:
    """A path of this machine does not belong in the team's file, and a patch cannot change the command."""
    scope = entry.base.scope
    if not scope.is_shared:
        is_ambiguous = scope.in_project or entry.other_scopes
        return mcpctl("set", entry.name, "command=FULL_PATH", scope=scope if is_ambiguous else None)
    return mcpctl("edit", entry.name, scope=scope) if has_a_folder else _EXTEND_PATH


def _sandbox(facts: Facts, entry: Entry) -> Iterator[Problem]:
    if entry.sandbox is None:
        return
    if failure := facts.sandbox_failure(entry, _sandbox_paths(facts, entry)):
        yield failure.problem
    having = [each for each in entry.layers if SANDBOX in each.raw and not each.is_provided]
    for layer in having:
        if facts.is_a_clients_file(layer.path):
            message = "its file is a client's own, and that client starts it without the sandbox"
            yield broken("not-restricted", message, mcpctl("move", entry.name, "local"))
    if having and not entry.is_marked_as_sandboxed:
        fix = mcpctl("set", entry.name, f"type={SANDBOXED}", scope=having[0].scope)
        yield advice("not-restricted", "mcpctl 0.2.0 would start it without its sandbox", fix)


def _sandbox_paths(facts: Facts, entry: Entry) -> Sandbox | None:
    paths = {key: each for key, each in (entry.sandbox or {}).items() if key in PATH_KEYS}
    with suppress(BadReference):  # The rules of the config name the variable.
        if values := facts.env_files.readable_values(entry):
            return Sandbox(**expanded({SANDBOX: paths}, values)[SANDBOX])
    return None


def _login(facts: Facts, entry: Entry, *, has_launcher: bool) -> Iterator[Problem]:
    """Without asking the server, only the entry or an earlier login shows that it wants one."""
    login = facts.state.login_of(entry.config)
    wants_one = "url" in entry.config and any(map(entry.config.get, ("oauth", "scopes", "oauth_resource")))
    if login == "expired" or (login is None and wants_one and has_launcher):
        message = "its login has expired" if login else "it needs a login"
        yield broken("login-needed", message, mcpctl("login", entry.name))
    elif login is None and wants_one:
        yield advice("login-needed", "it needs a login, here or in each client", mcpctl("login", entry.name))


def _beats_release_age(facts: Facts, entry: Entry) -> bool:
    cutoff = entry.pin and entry.pin.cutoff
    return bool(cutoff and (facts.own_cutoff(entry.name, entry.scope) or cutoff) < cutoff)


def _lock(facts: Facts, entry: Entry) -> Iterator[Problem]:
    if facts.state.has_lost_its_lock(entry):
        yield advice(
            "not-locked",
            "its lock is gone, and holds only here, in clients that have its launcher",
            mcpctl("lock"),
        )
    elif entry.has_outgrown_its_lock:
        yield advice("stale", "it has changed since it was locked", mcpctl("lock"))
    elif package_to_pin(entry.config) and not entry.is_locked:
        if facts.state.source(entry.base.scope).records:  # To do without a lock is no fault.
            yield advice("not-locked", "not locked, unlike the others of its scope", mcpctl("lock"))
    elif entry.no_pin and entry.no_pin.floats:
        message = f"it is not pinned, since {entry.no_pin.reason}. Change its command, or accept that"
        yield advice("not-pinned", message, mcpctl("set", entry.name, "lock_version=false") + mcpctl("lock"))
    elif entry.is_guarded and not entry.is_guarded_in_clients and "launcher" not in entry.config:
        yield advice(
            "not-locked", "an earlier mcpctl locked it, so clients get no guard for its tools", mcpctl("lock")
        )
    has_launcher = entry.is_guarded_in_clients or entry.config.get("launcher")
    if not has_launcher and _beats_release_age(facts, entry):
        message = "its pin is newer than your minimum release age, which only its launcher keeps to"
        yield advice(
            "not-restricted",
            message,
            mcpctl(
                "set", entry.name, "launcher=true", scope=Scope.local if entry.base.scope.is_shared else None
            ),
        )
    if entry.is_guarded and (tools := ", ".join(facts.withheld_tools(entry.name, entry.scope))):
        message = f"tools that differ from the lock are withheld ({tools})"
        yield broken("tools-changed", message, mcpctl("update", entry.name))
