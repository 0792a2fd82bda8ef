"""From a declared server to the exact process or request: trust, references, environment and timeouts."""

import os
import re
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from mcpctl.config.command_lines import command_line_of
from mcpctl.config.entries import Entry
from mcpctl.config.header_command import NAME_VARIABLE, URL_VARIABLE
from mcpctl.config.model import SANDBOX, Server
from mcpctl.config.packages import package_of
from mcpctl.config.pins import pinned
from mcpctl.config.references import Values, expanded, reference_problems
from mcpctl.config.runner_settings import named_variables, own_cutoff
from mcpctl.config.runners import UVX
from mcpctl.config.scopes import Scope
from mcpctl.connect.environment import environment_of, environment_of_installer, variables_for_runner
from mcpctl.connect.headers import HeaderCommand, checked_headers
from mcpctl.connect.offline import with_cache_to_fall_back_on
from mcpctl.connect.prepared import INSTALL_SECONDS, Prepared
from mcpctl.errors import Failed, Invalid, NotFound
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.values import Table, digest
from mcpctl.policy.env_files import EnvFiles
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.secrets.commands import SecretCommand
from mcpctl.secrets.detect import secret_values, secrets_in
from mcpctl.secrets.mask import Redactor, shown
from mcpctl.secrets.sources import Secrets
from mcpctl.secrets.vault import Vault
from mcpctl.state.credentials import login_key
from mcpctl.state.state import State
from mcpctl.system.programs import encodable
from mcpctl.system.variables import merged

DEFAULT_STARTUP_SECONDS = 10.0
CHAIN_VARIABLE = "MCPCTL_CHAIN"


class Preparer:
    def __init__(
        self,
        state: State,
        warn: Callable[[str], None],
        up_to: Scope = Scope.local,
        *,
        show_secrets: bool = False,
        is_in_a_client: bool = False,
    ) -> None:
        self.state, self.show_secrets, self.up_to = state, show_secrets, up_to
        self.vault, self.is_in_a_client = Vault(state, warn), is_in_a_client
        self.secrets = Secrets(state, self.vault)
        self.env_files = EnvFiles(state, opens_pipes=True)
        self._chosen_startup = _chosen_startup_seconds(warn)

    def anew(self) -> "Preparer":
        """One that looks each secret up again."""
        other = copy(self)
        other.secrets = Secrets(self.state, self.vault)
        other.env_files = EnvFiles(self.state, opens_pipes=True)
        return other

    def rules(self, entry: Entry) -> ToolRules:
        patterns = self.state.settings_up_to(self.up_to).disabled_tools
        return ToolRules(entry.name, entry.server or Server(), patterns)

    def is_relayed(self, entry: Entry) -> bool:
        """Whether `run` stays between the client and this server. Else it hands its process over."""
        is_asked_for = entry.config.get("launcher") is True or "idle_timeout_sec" in entry.config
        is_asked_for = (
            is_asked_for or entry.is_lazy(self.state.user_settings.lazy) or entry.sandbox is not None
        )
        return (
            entry.transport != "stdio" or is_asked_for or entry.is_guarded or self.rules(entry).need_a_bridge
        )

    def prepare(
        self, entry: Entry, *, patient: bool = False, config: Table | None = None, is_declared: bool = True
    ) -> Prepared:
        """The gate before anything is started or contacted. `patient` sets no timeout by default.

        `config` is what `lock` starts in the place of the entry's own.
        """
        up_to = self.up_to if is_declared else None
        self.state.require_usable(entry, up_to)
        confining = entry if config is None else self._confining(entry)
        if confining is not entry:
            self.state.require_usable(confining, up_to)
        from_file = self.env_files.variables(entry)
        visible = self.env_files.values_with(from_file)
        is_pinned = config is None and entry.pin is not None
        config = config or entry.pinned_config
        config = config if confining.sandbox is None else config | {SANDBOX: confining.sandbox}
        if unset := reference_problems(config, visible) or _unset_token(entry, visible):
            hint, fix = self.env_files.hint_for_unset(entry)
            raise Failed("; ".join(unset), hint, fix=fix, code="unset-variable")
        values = replace(visible, secret=self._secret)
        server = Server.model_validate(expanded(config, values))
        key = "command" if server.transport == "stdio" else "url"
        usual_seconds = INSTALL_SECONDS if self.waits_for_install(entry) else DEFAULT_STARTUP_SECONDS
        prepared = Prepared(
            entry.name,
            server,
            shown({key: entry.config[key]}, visible, show_secrets=self.show_secrets)[key],
            login_key(expanded({key: entry.config[key]}, visible)[key]),
            server.startup_timeout_sec or self._chosen_startup or (None if patient else usual_seconds),
            Redactor(secret_values(config, values), active=not self.show_secrets),
            own_values=[
                *from_file.values(),
                *(visible.variables.get(name, "") for name in entry.inputs.variables),
            ],
            own_words=self._own_words(server),
        )
        prepared.redactor.learn(each for name, value in from_file.items() for each in secrets_in(value, name))
        if server.transport == "stdio":
            env = environment_of(server, entry.config, from_file, prepared.redactor)
            env[CHAIN_VARIABLE] = " ".join(refuse_a_loop(entry))
            cwd = self.state.folder_for(entry, "cwd") / os.path.expanduser(encodable(server.cwd or ""))
            prepared = self._for_its_runner(
                entry, replace(prepared, cwd=cwd, env=env, is_pinned=is_pinned), values
            )
            if server.sandbox:
                return self._confined(confining, prepared)
            asks_uv = is_pinned and _is_pinned_with_uv(entry)
            return with_cache_to_fall_back_on(prepared) if asks_uv else prepared
        _check_url(prepared)
        helper = self._header_command(entry, prepared, visible)
        return replace(prepared, headers=_headers(prepared, values), header_command=helper)

    def _for_its_runner(self, entry: Entry, prepared: Prepared, values: Values) -> Prepared:
        """It gets the variables that its own config names, and keeps the user's minimum release age."""
        line, folder = command_line_of(entry.config), prepared.cwd or Path.cwd()
        if line is None:
            return prepared
        is_trusted = entry.base.scope.in_project or self.state.trust.covers_project
        env = dict(os.environ) | prepared.env if prepared.server.sandbox else prepared.env
        names = named_variables(line, env, folder if is_trusted else None)
        named = variables_for_runner(names, is_in_a_client=self.is_in_a_client)
        prepared.redactor.learn(each for name, value in named.items() for each in secrets_in(value, name))
        if prepared.server.sandbox:
            prepared = replace(prepared, runners_env=environment_of_installer(prepared.env, named))
        else:
            prepared = replace(prepared, env=merged(named, prepared.env))
        pin = entry.pin
        if not (pin and pin.cutoff and f"{line.runner.cutoff}={pin.cutoff}" in prepared.server.args):
            return prepared
        own = own_cutoff(line, (prepared.runners_env or prepared.env) | line.variables, folder) or pin.cutoff
        if own >= pin.cutoff or (package := package_of(entry.config)) is None:
            return prepared
        args = expanded(pinned(entry.config, package, pin._replace(cutoff=None)), values)["args"]
        return replace(prepared.with_args(args), keeps_release_age=True)

    def _confined(self, entry: Entry, prepared: Prepared) -> Prepared:
        from mcpctl.sandbox.confinement import Confinement

        assert prepared.server.sandbox
        env = prepared.runners_env or environment_of_installer(prepared.env, {})
        prepared.redactor.learn(each for name, value in env.items() for each in secrets_in(value, name))
        return replace(prepared, confinement=Confinement(self.state, entry, prepared.server.sandbox, env))

    def _confining(self, entry: Entry) -> Entry:
        """A lock starts the team's entry without its patches, and one of those may confine it."""
        here = self.state.find(entry.name)
        return here if here and here.sandbox is not None and here.base.path == entry.base.path else entry

    def _own_words(self, server: Server) -> list[str]:
        paths = self.state.paths
        found = [str(paths.root), str(paths.start), os.path.expanduser("~"), server.cwd, server.url]
        found += [word.partition("=")[2] if word.startswith("-") else word for word in server.args]
        return [value for value in [*found, *server.env.values()] if value]

    def waits_for_install(self, entry: Entry) -> bool:
        """A runner may have to fetch it first, and the user has set no time for that."""
        has_time = self._chosen_startup or "startup_timeout_sec" in entry.config
        return not has_time and command_line_of(entry.config) is not None

    def may_take_long(self, entry: Entry) -> bool:
        return self.runs_a_command_for(entry) or "env_file" in entry.config or _is_pinned_with_uv(entry)

    def runs_a_command_for(self, entry: Entry) -> bool:
        return any(name in self.secrets.commands for name in entry.inputs.secrets)

    def _secret(self, name: str) -> str:
        try:
            return self.secrets.value(name)
        except NotFound as error:
            raise Failed(error.message, error.hint, code="missing-secret") from None

    def _header_command(self, entry: Entry, prepared: Prepared, values: Values) -> HeaderCommand | None:
        server = prepared.server
        if server.http_headers_helper is None:
            return None
        env = {**values.variables, NAME_VARIABLE: entry.name, URL_VARIABLE: server.url or ""}
        command = SecretCommand(
            "its header command",
            server.http_headers_helper,
            Path.home() if entry.user_decides("http_headers_helper") else self.state.paths.root,
            env | {CHAIN_VARIABLE: " ".join(refuse_a_loop(entry))},
            self.state.user_settings.secret_timeout_sec,
        )
        return HeaderCommand(command, prepared.redactor)


def _is_pinned_with_uv(entry: Entry) -> bool:
    package = package_of(entry.config) if entry.pin else None
    return package is not None and package.runner is UVX


def refuse_a_loop(entry: Entry) -> list[str]:
    """Returns the entries through which this process was started, with this one added."""
    link = digest([str(entry.base.path), entry.name])[:12]
    chain = os.environ.get(CHAIN_VARIABLE, "").split()
    if link in chain:
        raise Invalid(
            "it leads back to itself through mcpctl run or serve, which would loop",
            "Give the entry the server's own command.",
        )
    return [*chain, link]


def _chosen_startup_seconds(warn: Callable[[str], None]) -> float | None:
    text = os.environ.get("MCP_TIMEOUT", "").strip()
    if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", text) and float(text) > 0:
        return float(text) / 1000
    if text:
        warn("MCP_TIMEOUT must be a number of milliseconds, and is ignored.")
    return None


def _check_url(prepared: Prepared) -> None:
    try:
        parts = urlsplit(prepared.server.url or "")
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise Invalid(f"url is not an http or https address: {prepared.label}")


def _headers(prepared: Prepared, values: Values) -> dict[str, str]:
    server = prepared.server
    from_variables = {
        h: v for h, name in server.env_http_headers.items() if (v := values.variables.get(name))
    }
    if name := server.bearer_token_env_var:
        from_variables["Authorization"] = f"Bearer {values.variables[name]}"
        prepared.redactor.learn([values.variables[name]])
    prepared.redactor.learn(value for header, value in from_variables.items() if is_secret_name(header))
    return checked_headers([*server.http_headers.items(), *from_variables.items()])


def _unset_token(entry: Entry, values: Values) -> list[str]:
    name = entry.config.get("bearer_token_env_var") if entry.transport != "stdio" else None
    is_unset = name and not values.variables.get(name)
    return [f"bearer_token_env_var needs the variable {name}, which is not set"] if is_unset else []
