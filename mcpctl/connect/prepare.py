"""From a declared server to the exact process or request: trust, references, environment and timeouts."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from mcpctl.config.entries import Entry
from mcpctl.config.model import Server
from mcpctl.config.paths import Scope
from mcpctl.config.references import Values, expanded, reference_problems
from mcpctl.config.workspace import Workspace
from mcpctl.connect.environment import environment_of
from mcpctl.errors import Failed, Invalid, NotFound
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.values import digest
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.policy.trust import Trust
from mcpctl.secrets.detect import secret_values
from mcpctl.secrets.mask import Redactor, shown
from mcpctl.secrets.store import Vault, login_key

DEFAULT_STARTUP_SECONDS = 10.0
CHAIN_VARIABLE = "MCPCTL_CHAIN"

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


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

    @property
    def has_own_credentials(self) -> bool:
        return "authorization" in self.headers or "@" in urlsplit(self.server.url or "").netloc

    def program(self) -> str:
        """The command's file, found with the child's own PATH and folder."""
        command = os.path.expanduser(self.server.command or "")
        if self.cwd and not self.cwd.is_dir():
            raise Failed(f"its cwd is no folder: {self.redactor.text(str(self.cwd))}")
        if os.path.dirname(command):
            command = os.path.join(self.cwd or os.getcwd(), command)
        found = shutil.which(command, path=self.env.get("PATH", os.defpath))
        if found:
            return os.path.abspath(found)
        if os.path.dirname(command) and os.path.exists(command):
            raise Failed(f"command is not executable: {self.label}", "Check its mode (chmod +x).")
        hint = "Put its arguments into args." if " " in command else "Install it, or give its full path."
        raise Failed(f"command not found: {self.label}", hint)


class Preparer:
    def __init__(
        self,
        workspace: Workspace,
        warn: Callable[[str], None],
        up_to: Scope = Scope.local,
        *,
        show_secrets: bool = False,
    ) -> None:
        self.workspace, self.show_secrets, self._up_to = workspace, show_secrets, up_to
        self.vault = Vault(workspace, warn)
        self.trust = Trust(workspace.paths)
        self._chosen_startup = _chosen_startup_seconds(warn)

    def rules(self, entry: Entry) -> ToolRules:
        patterns = self.workspace.settings_up_to(self._up_to).disabled_tools
        return ToolRules(entry.name, entry.server or Server(), patterns)

    def prepare(self, entry: Entry, *, patient: bool = False) -> Prepared:
        """The gate before anything is started or contacted. `patient` sets no timeout by default."""
        if defects := entry.defects:
            raise Invalid(f"invalid entry in {entry.path}: {'; '.join(defects)}")
        if refusal := self.trust.refusal(entry):
            raise refusal
        if unset := reference_problems(entry.config, self.workspace.values):
            raise Failed("; ".join(unset))
        values = replace(self.workspace.values, secret=self._secret)
        server = Server.model_validate(expanded(entry.config, values))
        key = "command" if server.transport == "stdio" else "url"
        prepared = Prepared(
            entry.name,
            server,
            shown({key: entry.config[key]}, self.workspace.values, show_secrets=self.show_secrets)[key],
            login_key(expanded({key: entry.config[key]}, self.workspace.values)[key]),
            server.startup_timeout_sec
            or self._chosen_startup
            or (None if patient else DEFAULT_STARTUP_SECONDS),
            Redactor(secret_values(entry.config, values), active=not self.show_secrets),
        )
        if server.transport == "stdio":
            env = environment_of(server, prepared.redactor) | {CHAIN_VARIABLE: " ".join(refuse_a_loop(entry))}
            return replace(prepared, cwd=self._cwd(entry, server), env=env)
        _check_url(prepared)
        return replace(prepared, headers=_headers(prepared, values))

    def _secret(self, name: str) -> str:
        try:
            return self.vault.secret(name)
        except NotFound as error:
            raise Failed(error.message, error.hint) from None

    def _cwd(self, entry: Entry, server: Server) -> Path:
        paths = self.workspace.paths
        deciding = next((layer for layer in reversed(entry.layers) if "cwd" in layer.raw), entry.base)
        start = paths.start if deciding.scope is Scope.user else paths.root
        return start / os.path.expanduser(server.cwd or "")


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
        raise Invalid(f"url is no http or https address: {prepared.label}")


def _headers(prepared: Prepared, values: Values) -> dict[str, str]:
    server = prepared.server
    from_variables = {
        h: v for h, name in server.env_http_headers.items() if (v := values.variables.get(name))
    }
    if name := server.bearer_token_env_var:
        if not (token := values.variables.get(name)):
            raise Failed(f"bearer_token_env_var needs the variable {name}, which is not set")
        from_variables["Authorization"] = f"Bearer {token}"
        prepared.redactor.learn([token])
    prepared.redactor.learn(value for header, value in from_variables.items() if is_secret_name(header))
    headers = {}
    for header, value in [*server.http_headers.items(), *from_variables.items()]:
        if not _HEADER_NAME.fullmatch(header) or not (value.isascii() and value.strip().isprintable()):
            raise Invalid(f"the header '{header}' has a character that HTTP does not allow")
        headers[header.lower()] = value.strip()
    return headers
