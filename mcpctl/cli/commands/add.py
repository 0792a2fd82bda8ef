import re
from functools import partial
from typing import Literal

from mcpctl.cli import options, output
from mcpctl.cli.options import argument, option
from mcpctl.cli.placeholders import filled_in
from mcpctl.cli.writing import Writer, adds_servers
from mcpctl.config.aliases import as_written, tidy_number
from mcpctl.config.client_ids import unknown_choices
from mcpctl.config.mistakes import URL_START
from mcpctl.config.model import ApprovalMode, keys_where
from mcpctl.config.references import VARIABLE_NAME
from mcpctl.config.scopes import Scope
from mcpctl.edit.add import NewEntry, add_servers, why_invalid
from mcpctl.edit.changes import Edit, Remark, Report
from mcpctl.edit.mending import mended
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.errors import BadUsage
from mcpctl.formats.values import Table
from mcpctl.policy.pitfalls import looks_like_sse
from mcpctl.shell import mcpctl

_FLAGS = {
    "env": "--env",
    "env_vars": "--env-var",
    "inherit_env": "--inherit-env",
    "cwd": "--cwd",
    "http_headers": "--header",
    "env_http_headers": "--env-header",
    "bearer_token_env_var": "--bearer-token-env-var",
    "http_headers_helper": "--header-command",
    "scopes": "--scopes",
    "oauth": "an --oauth flag",
}
_SSE = "mended {}: its url ends in /sse, so it is taken for an SSE server. If not, add --transport http."

Text = str | None
Texts = list[str] | None

_stdio = partial(option, rich_help_panel="For a command")
_remote = partial(option, rich_help_panel="For a URL")
_oauth = partial(option, rich_help_panel="For a login with OAuth")
_tools = partial(option, rich_help_panel="Its tools")
_time = partial(option, rich_help_panel="Its start and its timeouts")
_where = partial(option, rich_help_panel="Where it is used")


@adds_servers
def main(
    writer: Writer,
    name: str = argument("NAME"),
    command: Texts = argument("[URL | -- COMMAND [ARG]...]", None),
    env: Texts = _stdio("--env -e KEY=VALUE", "Set a variable for it."),
    env_var: Texts = _stdio("VAR", "Pass this variable on to it."),
    inherit_env: bool = _stdio("--inherit-env", "Pass all your variables on to it.", False),
    env_file: Text = _stdio("FILE", "Give it the variables of a dotenv file."),
    cwd: Text = _stdio("DIR", "Start it in this folder."),
    sandbox: bool = _stdio("--sandbox", "Confine it: none of your files, and no hosts.", False),
    url: Text = _remote("--url URL", "Connect to this address."),
    transport: Literal["stdio", "http", "sse"] | None = _remote(
        "--transport -t", "Use this one. Only sse must be named.", case_sensitive=False
    ),
    header: Texts = _remote("--header -H 'KEY: VALUE'", "Send this header."),
    env_header: Texts = _remote("KEY=VAR", "Send a variable as a header."),
    header_command: Text = _remote("LINE", "Send the headers that this prints."),
    bearer_token_env_var: Text = _remote("VAR", "Send it as a bearer token."),
    scopes: Texts = _oauth("A,B", "Ask for these OAuth scopes."),
    oauth_client_id: Text = _oauth("ID", "Log in as this registered client."),
    oauth_client_secret: Text = _oauth("REF", "Refer to its secret, as ${VAR}."),
    oauth_callback_port: int | None = _oauth("PORT", "Redirect to this port."),
    oauth_callback_url: Text = _oauth("URL", "Redirect to this address."),
    enabled_tools: Texts = _tools("A,B", "Offer only these tools."),
    disabled_tools: Texts = _tools("A,B", "Withhold these tools."),
    approval_mode: ApprovalMode | None = _tools("", "Choose when to ask before a call."),
    tool_name_prefix: Text = _tools("PREFIX", "Name them PREFIX_TOOL in `serve`."),
    startup_timeout: float | None = _time("SEC", "Wait this long for its start."),
    tool_timeout: float | None = _time("SEC", "Wait this long for a call."),
    lazy: bool = _time("--lazy", "Start it only when a request needs it.", False),
    client: Texts = _where("A,B", "Sync it only to these clients."),
    profile: Texts = _where("A,B", "Make it active only in these profiles."),
    required: bool = _where("--required", "Make `serve` and Codex fail to start without it.", False),
    launcher: bool | None = _where(
        "--launcher/--no-launcher", "Always sync it as `mcpctl run NAME`, or in each client's own form."
    ),
    description: Text = option("TEXT", "Add a note for people."),
    scope: options.WriteScope = Scope.local,
) -> None:
    """Add a server, or change how it is reached.

    If the name exists, its comments stay, and so do the keys that are not about how it is reached. To change
    one key, use `mcpctl set`. Put a reference such as ${VAR} in single quotes, or the shell expands it.

    Examples:
      mcpctl add time -- uvx mcp-server-time
      mcpctl add db -e 'DB_URL=${DB_URL}' --scope project -- npx -y my-db-server
      mcpctl add docs https://example.com/mcp -H 'X-Api-Key: ${DOCS_KEY}'
    """
    # Before the command's name, the flag means the same as after it.
    profile, writer.invocation.profile = [*(writer.invocation.profile or []), *(profile or [])] or None, None
    oauth = {
        "client_id": oauth_client_id,
        "client_secret": oauth_client_secret,
        "callback_port": oauth_callback_port,
        "callback_url": oauth_callback_url,
    }
    given = {
        "type": transport,
        **_connection(name, command or [], url, writer.argv),
        "env": _pairs(
            env, "=", "--env takes KEY=VALUE. To pass on a variable that you have, use --env-var VAR"
        ),
        "env_vars": _variable_names(env_var, "--env-var"),
        "inherit_env": inherit_env or None,
        "env_file": env_file,
        "cwd": cwd,
        "sandbox": sandbox or None,
        "http_headers": _pairs(header, ":", "--header takes 'Name: value'"),
        "env_http_headers": _pairs(env_header, "=", "--env-header takes HEADER=VAR"),
        "bearer_token_env_var": bearer_token_env_var,
        "http_headers_helper": header_command,
        "scopes": options.comma_separated(scopes) or None,
        "oauth": {key: value for key, value in oauth.items() if value is not None} or None,
        "startup_timeout_sec": None if startup_timeout is None else tidy_number(startup_timeout),
        "tool_timeout_sec": None if tool_timeout is None else tidy_number(tool_timeout),
        "enabled_tools": options.comma_separated(enabled_tools),
        "disabled_tools": options.comma_separated(disabled_tools),
        "default_tools_approval_mode": approval_mode,
        "tool_name_prefix": tool_name_prefix,
        "description": description,
        "clients": options.comma_separated(client),
        "profiles": options.comma_separated(profile),
        "required": required or None,
        "launcher": launcher,
        "lazy": lazy or None,
    }
    config = as_written({key: value for key, value in given.items() if value is not None})
    _check_flags(config)
    state = writer.state
    problem = why_invalid(name, config, is_new=not state.scopes_with(name))
    if problem := problem or next(unknown_choices(config.get("clients")), None):
        raise BadUsage(f"cannot add '{name}': {problem}", "See: mcpctl add --help")

    config, remarks = mended(name, config, is_imported=False, is_for_team=scope is Scope.project)
    if transport is None and looks_like_sse(config.get("url")):
        config, remarks = {"type": "sse"} | config, [*remarks, Remark(_SSE, name)]
    mover = SecretMover(state, output.note)
    if writer.may_ask:
        config = filled_in(name, config, mover)

    def work(edit: Edit) -> Report:
        report = add_servers(edit, scope, [NewEntry(name, config)])
        if any(change.is_write for change in report.changes):
            mover.store_with(edit)
            report.remarks += remarks
        return report

    writer.write(work, named=[name])
    entry = writer.state.find(name)
    if entry and not writer.state.is_active(entry) and output.on_terminal():
        wanted = ",".join([*writer.state.profiles.names, entry.config["profiles"][0]])
        output.note(f"It is inactive here until you run: {mcpctl('use', wanted)}")


def _connection(name: str, command: list[str], url: Text, argv: list[str]) -> Table:
    if bool(command) == (url is not None):
        raise BadUsage(
            "give a command or --url, not both" if command else "give a command after --, or a URL",
            f"For example: mcpctl add {name} -- npx -y PACKAGE",
        )
    if not command:
        return {"url": url}
    if URL_START.match(command[0]):
        if command[1:]:
            raise BadUsage("a URL takes no arguments", "Give a header as -H 'Name: value'.")
        return {"url": command[0]}
    if "--" not in argv and argv[-len(command) :] != command:
        raise BadUsage(
            "the flags after the command could be mcpctl's or the server's",
            f"Put mcpctl's flags first, then --, as in: mcpctl add {name} [FLAG]... -- COMMAND [ARG]...",
        )
    return {"command": command[0], "args": command[1:] or None}


def _pairs(texts: Texts, sign: str, usage: str) -> Table | None:
    pairs = {}
    for text in texts or []:
        key, found, value = text.partition(sign)
        if not found or not re.fullmatch(r"[^\s=]+", key.strip()):
            raise BadUsage(usage)  # The text is not repeated, since it may be a secret.
        pairs[key.strip()] = value.strip() if sign == ":" else value
    return pairs or None


def _variable_names(names: Texts, flag: str) -> Texts:
    if not all(map(VARIABLE_NAME.fullmatch, names or [])):
        raise BadUsage(f"{flag} takes the name of a variable, such as MY_TOKEN, and not its value")
    return names or None


def _check_flags(config: Table) -> None:
    is_remote = "url" in config
    for key in keys_where(only_for="stdio" if is_remote else "remote"):
        if key in config:
            raise BadUsage(f"{_FLAGS[key]} is for a server with {'a command' if is_remote else 'a URL'}")
    _variable_names(list(config.get("env_http_headers", {}).values()), "--env-header")
    if "bearer_token_env_var" in config:
        _variable_names([config["bearer_token_env_var"]], "--bearer-token-env-var")
