"""What a server entry and the `[mcpctl]` table may hold. The JSON Schema and the docs come from here."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mcpctl.errors import did_you_mean
from mcpctl.formats.values import Table

SERVERS = "mcp_servers"
SETTINGS = "mcpctl"
URL_START = re.compile(r"(?i)(https?|wss?)://")
NEW_NAME = re.compile(r"[A-Za-z0-9_-]+")

Transport = Literal["stdio", "http", "sse"]
ApprovalMode = Literal["auto", "prompt", "writes", "approve"]
ASKING_MODES = ("prompt", "writes")
ClientId = Literal[
    "codex",
    "claude-code",
    "gemini",
    "opencode",
    "claude-desktop",
    "cursor",
    "vscode",
    "windsurf",
    "zed",
    "cline",
    "copilot",
    "prx",
]
CLIENT_IDS: tuple[str, ...] = get_args(ClientId)
Seconds = Annotated[float, Field(gt=0, le=10**7, allow_inf_nan=False)]

STDIO_KEYS = ("command", "args", "env", "env_vars", "cwd")
REMOTE_KEYS = ("url", "http_headers", "env_http_headers", "bearer_token_env_var", "scopes", "oauth")

# Codex's own keys. They are no typos, and mcpctl gives them no meaning.
CODEX_ONLY_KEYS = frozenset(
    {
        "auth",
        "environment_id",
        "http_headers_helper",
        "http_headers_helper_env_vars",
        "name",
        "oauth_resource",
        "omit_tools_from",
        "startup_readiness",
        "tool_input_schema_max_bytes",
        "output_token_limit",
        "authorization_server_issuer",
        "token_endpoint_auth_method",
    }
)


def _key(description: str, default: Any = None) -> Any:
    if default in ([], {}):
        return Field(default_factory=type(default), description=description)
    return Field(default=default, description=description)


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="allow", defer_build=True)


class OAuth(_Table):
    client_id: str | None = _key("A pre-registered client id, or the https URL of a client's metadata.")
    client_secret: str | None = _key("That client's secret. Use a reference.")
    callback_port: Annotated[int, Field(ge=1, le=65535)] | None = _key("A fixed port for the redirect.")
    callback_url: str | None = _key("The whole redirect URL, as it was registered.")


class ToolSettings(_Table):
    approval_mode: ApprovalMode | None = _key("Overrides `default_tools_approval_mode` for this tool.")


class Server(_Table):
    """An MCP server. With neither `command` nor `url` it is a patch on the entry in a lower scope."""

    type: Transport | None = _key("The transport. Inferred when absent, so only `sse` needs it.")
    command: str | None = _key("The program to start. No shell is involved.")
    args: list[str] = _key("Its arguments.", [])
    env: dict[str, str] = _key("Variables to set for it.", {})
    env_vars: list[str] = _key("Names of variables to pass on to it, where they are set.", [])
    cwd: str | None = _key("The folder to start it in.")
    url: str | None = _key("The address of a remote server.")
    http_headers: dict[str, str] = _key("Headers to send.", {})
    env_http_headers: dict[str, str] = _key("Header name to variable name. Left out while unset.", {})
    bearer_token_env_var: str | None = _key("The variable that holds a bearer token.")
    scopes: list[str] = _key("OAuth scopes to ask for at login.", [])
    oauth: OAuth | None = _key("OAuth client settings.")
    enabled: bool = _key("Whether the server is used.", True)
    required: bool = _key("`serve` fails without it, and `check --required` looks at it.", False)
    startup_timeout_sec: Seconds | None = _key("Time to connect. Else `MCP_TIMEOUT` (ms), else 10 s.")
    tool_timeout_sec: Seconds | None = _key("Time for one tool call. No limit when absent.")
    enabled_tools: list[str] | None = _key("The only tools to offer.")
    disabled_tools: list[str] = _key("Tools to withhold. Wins over `enabled_tools`.", [])
    default_tools_approval_mode: ApprovalMode | None = _key(
        "`prompt` asks before each call, `writes` before a tool that is not marked read-only."
    )
    tools: dict[str, ToolSettings] = _key("Settings for single tools, by name.", {})
    supports_parallel_tool_calls: bool | None = _key("`false` lets one call run at a time.")
    description: str | None = _key("A note for people.")
    tool_name_prefix: str | None = _key("`serve` names its tools `PREFIX_TOOL` instead of `SERVER__TOOL`.")
    clients: list[ClientId] | None = _key("Sync to these clients alone.")
    launcher: bool = _key("Always give clients `mcpctl run NAME` instead of their own form.", False)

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
    def asks_for_approval(self) -> bool:
        modes = {self.default_tools_approval_mode, *(tool.approval_mode for tool in self.tools.values())}
        return not modes.isdisjoint(ASKING_MODES)


class Settings(_Table):
    """The `[mcpctl]` table. A project's files can set `clients`, and add to `disabled_tools`."""

    clients: list[ClientId] | None = _key("The clients to sync to. When absent, those that are found.")
    client_paths: dict[ClientId, str] = _key("Another path for a client's user file.", {})
    credentials_store: Literal["auto", "keyring", "file"] = _key("What protects tokens and secrets.", "auto")
    disabled_tools: list[str] = _key("Patterns over served tool names, such as `*__delete_*`.", [])
    audit_log: bool = _key("Whether tool calls are logged.", True)


PROJECT_SETTINGS = ("clients", "disabled_tools")

Model = TypeVar("Model", bound=BaseModel)

_EXPECTED = {
    "string_type": "must be a string, in quotes",
    "list_type": "must be a list, in brackets",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "bool_type": "must be true or false, without quotes",
    "float_type": "must be a number, without quotes",
    "int_type": "must be a whole number",
}


def validated(model: type[Model], table: Table) -> tuple[Model | None, list[str]]:
    """The problems name keys and never values, which may be secret."""
    try:
        return model.model_validate(table), []
    except ValidationError as error:
        return None, [
            f"{'.'.join(str(part) for part in problem['loc'] if part != '[key]')} "
            + _EXPECTED.get(problem["type"], problem["msg"].replace("Input should", "must"))
            for problem in error.errors(include_url=False)[:10]
        ]


def connection_problems(server: Server) -> Iterator[str]:
    if server.command is not None and server.url is not None:
        yield "has both command and url; keep one"
    elif server.command is not None:
        if not server.command.strip():
            yield "command is empty"
        elif URL_START.match(server.command):
            yield "command is a URL; a remote server takes url"
        if server.transport != "stdio":
            yield f"type {server.type} needs url, not command"
        for name in server.env:
            if not name or "=" in name:
                yield "env has a name that is empty or holds '='"
    elif server.url is not None:
        if not re.match(r"(?i)https?://[^/\s]|\$[{<]", server.url):
            yield "url must start with http:// or https://"
        if server.transport == "stdio":
            yield "type stdio needs command, not url"


def unknown_keys(table: Table, model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for key in table:
        if key not in model.model_fields and key not in CODEX_ONLY_KEYS:
            hint = "Write enabled = false" if key == "disabled" else did_you_mean(key, model.model_fields)
            yield f"unknown key '{prefix}{key}'. {hint or ''}".strip(". ")


def server_warnings(config: Table) -> Iterator[str]:
    yield from unknown_keys(config, Server)
    if isinstance(oauth := config.get("oauth"), dict):
        yield from unknown_keys(oauth, OAuth, "oauth.")
    if isinstance(tools := config.get("tools"), dict):
        for tool, table in tools.items():
            yield from unknown_keys(table if isinstance(table, dict) else {}, ToolSettings, f"tools.{tool}.")
    for has, idle_keys in (("command", REMOTE_KEYS[1:]), ("url", STDIO_KEYS[1:])):
        yield from (
            f"{key} has no effect beside {has}" for key in idle_keys if has in config and key in config
        )
