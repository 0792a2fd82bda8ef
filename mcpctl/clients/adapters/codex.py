"""Codex. It expands nothing, but passes variables on by name."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl.clients.adapter import Client, Merging
from mcpctl.clients.folders import folder_in, home
from mcpctl.clients.policies import Ban, Rule, with_values, words_of
from mcpctl.clients.settings import Settings, untrusted_folder
from mcpctl.clients.translation import Incoming, Outgoing
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.aliases import main_spelling
from mcpctl.config.header_command import variables_in
from mcpctl.config.references import EXPANDING_KEYS
from mcpctl.config.scopes import Scope
from mcpctl.config.session_variables import ALWAYS_PASSED
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import Table, lookup, table_at
from mcpctl.problem import Problem
from mcpctl.store import git
from mcpctl.system.files import machine_folder

# Those of our keys that it has too, under the same names.
_SHARED_KEYS = (
    "command", "args", "env", "env_vars", "cwd",
    "url", "http_headers", "env_http_headers", "bearer_token_env_var", "scopes", "oauth", "oauth_resource",
    "http_headers_helper", "http_headers_helper_env_vars",
    "enabled", "required", "startup_timeout_sec", "tool_timeout_sec",
    "enabled_tools", "disabled_tools", "default_tools_approval_mode", "tools", "supports_parallel_tool_calls",
)  # fmt: skip
_NOT_ITS_OAUTH = ("authorization_params", "assume_pkce", "allow_other_issuer")


def _only_variable(text: str, prefix: str = "") -> str | None:
    match = re.fullmatch(prefix + r"\$(?:\{(\w+)\}|<(\w+)>)", text)
    name = match and (match[1] or match[2])
    return None if name == "workspaceFolder" else name


def write(server: Outgoing) -> Table:
    server.refuse_sse()
    left = server.left
    if lacking := [key for key in _NOT_ITS_OAUTH if key in left.get("oauth", {})]:
        raise Inexpressible(f"oauth.{lacking[0]}")
    env, headers = dict(left.get("env", {})), dict(left.get("http_headers", {}))
    for name, text in list(env.items()):
        if _only_variable(text) == name:
            left["env_vars"] = [*left.get("env_vars", []), name]
            del env[name]
    for header, text in list(headers.items()):
        if header.lower() == "authorization" and (token := _only_variable(text, "Bearer ")):
            left["bearer_token_env_var"] = token
            del headers[header]
        elif variable := _only_variable(text):
            left["env_http_headers"] = left.get("env_http_headers", {}) | {header: variable}
            del headers[header]
    left |= {"env": env, "http_headers": headers}
    if "http_headers_helper" in left:
        _check_header_command(server)
    else:
        server.take("http_headers_helper_env_vars")
    return {key: server.take(key) for key in _SHARED_KEYS}


def _check_header_command(server: Outgoing) -> None:
    command = server.left["http_headers_helper"]
    if variables_in(command).difference(ALWAYS_PASSED):
        raise Inexpressible("a variable that it would keep from the header command")
    if "bearer_token_env_var" in server.left:
        raise Inexpressible("a bearer token that would win over the header command")
    # With these it uses no shell. In a project's file, or for more than a path, it refuses its config.
    is_bare_path = re.fullmatch(r"(?:/|[A-Za-z]:[/\\])[\w./\\-]+", command)
    if "http_headers_helper_env_vars" in server.left and (server.in_project or not is_bare_path):
        raise Inexpressible("http_headers_helper_env_vars")


def read(entry: Incoming) -> Table:
    if "startup_timeout_ms" in entry.left and "startup_timeout_sec" not in entry.left:
        entry.left["startup_timeout_sec"] = entry.seconds("startup_timeout_ms")
    return main_spelling(
        {key: entry.text(key) if key in EXPANDING_KEYS else entry.take(key) for key in _SHARED_KEYS}
    )


def trusted_projects(user_data: Table) -> list[str]:
    projects = table_at(user_data, ("projects",))
    return [root for root in projects if lookup(projects, (root, "trust_level")) == "trusted"]


def _known_as(root: Path) -> set[str]:
    top = git.work_tree_of(root) or root
    return {str(each) for each in (root, top, git.in_main_checkout(top)) if each}


def awaits(settings: Settings, root: Path, name: str, scope: Scope) -> Problem | None:
    known_as, trusted = settings.disk.remembered(_known_as, root), trusted_projects(settings.files[0].data)
    return untrusted_folder("codex") if known_as.isdisjoint(trusted) else None


def policy(settings: Settings) -> Iterator[Rule]:
    file = machine_folder("codex", "/etc/codex", "%ProgramData%/OpenAI/Codex") / "requirements.toml"
    required = settings.load(file, TOML).data.get("mcp_servers")

    def rule(name: str, config: Table) -> Ban | None:
        if _has_identity(table_at(required, (name, "identity")), config):
            return None
        wish = None
        if "command" in config:
            program, *args = map(json.dumps, words_of(config))
            matchers = ", ".join(f'{{ match = "exact", value = {each} }}' for each in args)
            identity = f"{{ executable = {program}, args = [{matchers}] }}"
            wish = f"mcp_servers.{json.dumps(name)}.identity.command = {identity}"
        return Ban(f"mcp_servers in {file} lacks it", file, is_firm=False, wish=wish)

    if isinstance(required, dict):
        yield rule


def _has_identity(identity: Table, config: Table) -> bool:
    if "command" not in config:
        return _meets(identity.get("url"), with_values(config.get("url")))
    wanted, (program, *args) = identity.get("command"), words_of(config)
    if not isinstance(wanted, dict):
        return wanted == program
    matchers = wanted.get("args", [])
    has_as_many = isinstance(matchers, list) and len(matchers) == len(args)
    return wanted.get("executable") == program and has_as_many and all(map(_meets, matchers, args))


def _meets(matcher: object, text: str) -> bool:
    match matcher:
        case {"match": "prefix", "value": str(value)}:
            return text.startswith(value)
        case {"match": "regex", "expression": str(expression)}:
            with suppress(re.error):
                return bool(re.fullmatch(expression, text))
    return matcher in (text, {"match": "exact", "value": text})


CLIENT = Client(
    "codex",
    "Codex",
    lambda: [(folder_in("CODEX_HOME") or home() / ".codex") / "config.toml"],
    write,
    read,
    rank=1,
    table=("mcp_servers",),
    syntax=TOML,
    project_files=(".codex/config.toml",),
    keeps_found_file=True,
    lists_projects_at=("projects",),
    inherits="few",
    passes_by_name=True,
    can_disable=True,
    merging=Merging(("startup_timeout_sec", "tool_timeout_sec", "timeout", "required"), trusted_projects),
    evidence="ci",
    programs=("codex",),
    awaits=awaits,
    policy=policy,
)
