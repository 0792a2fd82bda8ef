"""What a server entry and the `[mcpctl]` table may hold.

Each key is declared here alone. The JSON Schema, the docs and what a sync does with it follow from its field.
"""

import re
from collections.abc import Hashable
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from mcpctl.config.client_ids import ClientChoice, ClientId
from mcpctl.config.keys import Key, Role

NEW_NAME = re.compile(r"[A-Za-z0-9_-]+")
SANDBOX, SANDBOXED = "sandbox", "sandboxed"  # The key, and the `type` that is written beside it.

Transport = Literal["stdio", "http", "sse"]
ApprovalMode = Literal["auto", "prompt", "writes", "approve"]
GatewayMode = Literal["search", "merged"]
Seconds = Annotated[float, Field(gt=0, le=10**7, allow_inf_nan=False)]


# A Codex config is a valid user file, so its other keys are no typos. They have no effect here.
IGNORED_KEYS = frozenset(
    {
        "auth",
        "environment_id",
        "name",
        "omit_tools_from",
        "startup_readiness",
        "tool_input_schema_max_bytes",
        "output_token_limit",
        "authorization_server_issuer",
        "token_endpoint_auth_method",
    }
)


def _field(description: str, default: Any = None) -> Any:
    if default in ([], {}):
        # pydantic reads a factory's signature, which for `list` itself takes several milliseconds.
        return Field(default_factory=lambda: type(default)(), description=description)
    return Field(default=default, description=description)


def _key(role: Role, description: str, default: Any = None, **facts: Any) -> Any:
    field = _field(description, default)
    field.metadata.append(Key(role, **facts))
    return field


_stdio = partial(_key, Role.CONNECTION, only_for="stdio")
_remote = partial(_key, Role.CONNECTION, only_for="remote")
_tool_rule = partial(_key, Role.TOOL_RULE)
_hint = partial(_key, Role.HINT)
_own = partial(_key, Role.OWN)


def asks_approval(mode: object) -> bool:
    return mode in ("prompt", "writes")


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="allow", defer_build=True)


class OAuth(_Table):
    client_id: str | None = _field("A pre-registered client id, or the https URL of a client's metadata.")
    client_secret: str | None = _field("That client's secret. Use a reference.")
    callback_port: Annotated[int, Field(ge=1, le=65535)] | None = _field("A fixed port for the redirect.")
    callback_url: str | None = _field("The whole redirect URL, as it was registered.")
    authorization_params: dict[str, str] = _field(
        "More parameters for the provider's login page. An empty one is left out.", {}
    )
    assume_pkce: bool = _field("Log in although the provider's metadata lists no PKCE method.", False)
    allow_other_issuer: bool = _field("Log in although the provider's metadata names another issuer.", False)


class ToolSettings(_Table):
    approval_mode: ApprovalMode | None = _field("Overrides `default_tools_approval_mode` for this tool.")


def _checked_host(text: str) -> str:
    from mcpctl.config.hosts import FORMS, parse_host

    if parse_host(text) is None:
        raise PydanticCustomError("host", f"must be {FORMS}")
    return text


Hosts = list[Annotated[str, AfterValidator(_checked_host)]]


class Sandbox(_Table):
    model_config = ConfigDict(extra="forbid")  # A mistyped or later key may be one that restricts.

    allow_read: list[str] = _field("Files and folders that it may read.", [])
    allow_write: list[str] = _field("Those that it may also change. A missing one is made as a folder.", [])
    deny_read: list[str] = _field("Those inside a grant that it may neither read nor change.", [])
    deny_write: list[str] = _field("Those inside a grant that it may not change.", [])
    allowed_domains: Hosts = _field("The hosts that it may reach. `*` is the whole network.", [])
    denied_domains: Hosts = _field("Hosts that it may not reach. Wins over `allowed_domains`.", [])
    install_domains: Hosts = _field("Hosts that npx or uvx may reach to install it, beside the index.", [])


def _unless_off(value: object) -> object:
    if not isinstance(value, bool | dict):
        raise PydanticCustomError("sandbox", "must be true, false or a table")
    return {True: {}, False: None}[value] if isinstance(value, bool) else value


class Server(_Table):
    """An MCP server. With neither `command` nor `url` it is a patch on the entry in a lower scope."""

    type: Transport | None = _key(
        Role.CONNECTION,
        "The transport. Only `sse` needs it, and a sandbox has `sandboxed` here.",
        alias="transport",
    )
    command: str | None = _stdio("The program to start. No shell is involved.", is_address=True, expands=True)
    args: list[str] = _stdio("Its arguments.", [], expands=True)
    env: dict[str, str] = _stdio("Variables to set for it.", {}, expands=True)
    env_vars: list[str] = _stdio(
        "Names of variables to pass on to it, where they are set.", [], holds_names=True
    )
    inherit_env: bool = _stdio("Pass on all of your variables, except those that load code.", False)
    cwd: str | None = _stdio("The folder to start it in.", expands=True)
    env_file: str | None = _key(
        Role.CONNECTION, "A dotenv file, whose variables it gets and its references can use.", expands=True
    )
    sandbox: Annotated[Sandbox | None, BeforeValidator(_unless_off)] = _key(
        Role.SANDBOX,
        "Confines it to these files and hosts. `true` grants none.",
        expands=True,
        holds_names=True,
        empty_counts=True,
    )
    url: str | None = _remote("The address of a remote server.", is_address=True, expands=True)
    http_headers: dict[str, str] = _remote("Headers to send.", {}, alias="headers", expands=True)
    env_http_headers: dict[str, str] = _remote(
        "Header name to variable name. Left out while unset.", {}, holds_names=True
    )
    bearer_token_env_var: str | None = _remote("The variable that holds a bearer token.")
    http_headers_helper: str | None = _remote("A shell command that prints headers as a JSON object.")
    http_headers_helper_env_vars: list[str] = _remote(
        "Names of variables that this command needs.", [], holds_names=True
    )
    scopes: list[str] = _remote("OAuth scopes to ask for at login.", [])
    oauth_resource: str | None = _remote("The resource to ask a token for, where that is not the `url`.")
    oauth: OAuth | None = _remote("OAuth client settings.", expands=True)
    enabled: bool = _key(Role.SWITCH, "Whether the server is used.", True, on_launcher=True)
    required: bool = _hint(
        "`serve` and Codex do not start without it, and `check --required` looks at it.",
        False,
        on_launcher=True,
    )
    startup_timeout_sec: Seconds | None = _hint(
        "Time to connect. Else `MCP_TIMEOUT` (ms), else 10 s, 120 s for a package, or no limit under `run`.",
        alias="startup_timeout_ms",
        on_launcher=True,
    )
    tool_timeout_sec: Seconds | None = _hint(
        "Time for one tool call. No limit when absent.", alias="request_timeout_ms", on_launcher=True
    )
    enabled_tools: list[str] | None = _tool_rule(
        "The only tools to offer.", alias="allow_tools", holds_names=True, empty_counts=True
    )
    disabled_tools: list[str] = _tool_rule(
        "Tools to withhold. Wins over `enabled_tools`.", [], alias="deny_tools", holds_names=True
    )
    default_tools_approval_mode: ApprovalMode | None = _tool_rule(
        "`prompt` asks before each call, `writes` before a tool that is not marked read-only.",
        has_effect=asks_approval,
    )
    tools: dict[str, ToolSettings] = _tool_rule(
        "Settings for single tools, by name.",
        {},
        has_effect=lambda tools: any(asks_approval(tool.get("approval_mode")) for tool in tools.values()),
    )
    supports_parallel_tool_calls: bool | None = _tool_rule(
        "`false` lets one call run at a time.", has_effect=lambda supports: not supports
    )
    description: str | None = _hint("A note for people.", on_launcher=True)
    tool_name_prefix: str | None = _hint("`serve` names its tools `PREFIX_TOOL` instead of `SERVER__TOOL`.")
    clients: list[ClientChoice] | None = _own(
        "Sync to these clients alone. `!ID` means all but that one.", empty_counts=True
    )
    profiles: list[str] = _own("It is active only while one of these is.", [], holds_names=True)
    launcher: bool | None = _own(
        "`true` gives every client `mcpctl run NAME`, which relays and logs. `false` asks for its own form."
    )
    lazy: bool | None = _own(
        "Whether it starts only when a request needs it. Else the `lazy` setting decides."
    )
    idle_timeout_sec: Seconds | None = _own("It is stopped after so long without a call. Never when absent.")
    always_listed_tools: list[str] = _own(
        "Tools that `serve --search` lists beside its own three.", [], holds_names=True
    )
    lock_version: bool = _own("Whether `lock` pins its package.", True)
    lock_tools: bool = _own("Whether `lock` starts it and records its tools.", True)

    @property
    def transport(self) -> Transport:
        return self.type or ("http" if self.command is None else "stdio")

    @property
    def named_variables(self) -> set[str]:
        """Those that it asks for by name, and not by a reference."""
        return {*self.env_vars, *self.env_http_headers.values(), self.bearer_token_env_var or ""} - {""}

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.enabled_tools is None or tool in self.enabled_tools)

    def approval_mode(self, tool: str) -> ApprovalMode | None:
        own = self.tools[tool].approval_mode if tool in self.tools else None
        return own or self.default_tools_approval_mode

    @property
    def has_tool_rules(self) -> bool:
        rules = self.model_dump(include=set(keys_where(role=Role.TOOL_RULE)), exclude_defaults=True)
        return any(KEYS[name].has_effect(value) for name, value in rules.items())


KEYS = {
    name: next(fact for fact in field.metadata if isinstance(fact, Key))
    for name, field in Server.model_fields.items()
}
ALIASES = {key.alias: name for name, key in KEYS.items() if key.alias}


@cache
def keys_where(*, with_aliases: bool = False, **facts: Hashable) -> tuple[str, ...]:
    """The server's keys of which all `facts` are true, in the model's order."""
    names = [name for name, key in KEYS.items() if facts.items() <= vars(key).items()]
    return (*names, *(alias for alias, name in ALIASES.items() if with_aliases and name in names))


def _checked_pattern(text: str) -> str:
    from mcpctl.config.patterns import FORMS, parsed

    if parsed(text) is None:
        raise PydanticCustomError("pattern", f"must be {FORMS}")
    return text


Pattern = Annotated[str, AfterValidator(_checked_pattern)]
_PROJECTS_TOO = object()  # Marks a setting that is not for the user file alone.


class Settings(_Table):
    """The `[mcpctl]` table. A project's files can have only some of these."""

    clients: Annotated[list[ClientId] | None, _PROJECTS_TOO] = _field(
        "The clients to sync to. When absent, those that are found."
    )
    auto_sync: bool = _field("Whether an edit updates the clients that you have synced.", True)
    client_paths: dict[ClientId, str] = _field("Another path for a client's user file.", {})
    credentials_store: Literal["auto", "keyring", "file"] = _field(
        "What protects tokens and secrets.", "auto"
    )
    secrets: dict[str, Annotated[list[str], Field(min_length=1)]] = _field(
        "For each secret's name, the command that prints it.", {}
    )
    secret_timeout_sec: Seconds = _field(
        "Time for a secret's command, a header command, or an env file that is a pipe.", 30
    )
    disabled_tools: Annotated[list[str], _PROJECTS_TOO] = _field(
        "Patterns over served tool names, such as `*__delete_*`.", []
    )
    allow: Annotated[list[Pattern] | None, _PROJECTS_TOO] = _field(
        "Patterns of the only packages, addresses and programs that a server may be."
    )
    deny: Annotated[list[Pattern], _PROJECTS_TOO] = _field("Patterns of those that none may be.", [])
    require_sandbox: Annotated[bool, _PROJECTS_TOO] = _field(
        "Whether a server with a command is forbidden unless it has a sandbox.", False
    )
    registry: str | dict[str, Any] | None = _field(
        "The base URL of the MCP registry to use. Or a table with the keys of a remote server."
    )
    requires: Annotated[str | None, _PROJECTS_TOO] = _field(
        "The versions of mcpctl that may read this file, such as `>=0.3`."
    )
    lazy: bool | None = _field("Whether servers start only when a request needs them, unless an entry says.")
    gateway: dict[ClientId, GatewayMode] = _field(
        "The clients that get one entry for all servers: `search` or `merged`.", {}
    )
    audit_log: bool = _field("Whether tool calls are logged.", True)


RULES = ("allow", "deny", "require_sandbox")
PROJECT_SETTINGS = {name for name, field in Settings.model_fields.items() if _PROJECTS_TOO in field.metadata}
