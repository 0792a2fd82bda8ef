"""Whether two entries are the same: in their words, in what a client is told, or in what they start."""

from mcpctl.config.aliases import _EMPTY_COUNTS, shortest
from mcpctl.config.keys import Role
from mcpctl.config.model import IGNORED_KEYS, KEYS, SANDBOX, OAuth, Server, ToolSettings, keys_where
from mcpctl.formats.values import Table, compact, same, without

_DEFAULTS = {name: key.default for name, key in Server.model_fields.items() if key.default is not None}
_UNORDERED = ("env_vars", "scopes", "enabled_tools", "disabled_tools")


def meaning(raw: Table) -> Table:
    """Equal for two entries that say the same in other words."""
    return {
        key: value
        for key, value in shortest(raw).items()
        if (value not in ([], {}) or key in _EMPTY_COUNTS) and (key, value) != ("enabled", True)
    }


def effective(config: Table) -> Table:
    """A valid entry without the keys that have no effect on any client."""
    idle = keys_where(role=Role.OWN) + keys_where(only_for="remote" if "command" in config else "stdio")
    config = {
        key: value
        for key, value in meaning(config).items()
        if key not in idle and not (key in _DEFAULTS and same(value, _DEFAULTS[key]))
    }
    if config.get(SANDBOX) is False:
        del config[SANDBOX]
    if "oauth" in config:
        known = _known(config["oauth"], OAuth.model_fields)
        config["oauth"] = {key: value for key, value in known.items() if value is not False and value != {}}
    if "tools" in config:
        config["tools"] = {
            name: _known(tool, ToolSettings.model_fields) for name, tool in config["tools"].items()
        }
    return config


def _known(table: Table, keys: Table) -> Table:
    return {key: value for key, value in table.items() if key in keys or key in IGNORED_KEYS}


def with_references(config: Table) -> Table:
    """The keys that pass a variable by name, as references, which is what most clients have."""
    config = dict(config)
    env = {name: f"${{{name}}}" for name in config.pop("env_vars", [])} | config.pop("env", {})
    from_variables = {header: f"${{{name}}}" for header, name in config.pop("env_http_headers", {}).items()}
    if name := config.pop("bearer_token_env_var", None):
        from_variables["Authorization"] = f"Bearer ${{{name}}}"
    replaced = {header.lower() for header in from_variables}
    headers = {
        key: value for key, value in config.pop("http_headers", {}).items() if key.lower() not in replaced
    }
    return config | compact({"env": env, "http_headers": headers | from_variables})


def with_variables_by_name(config: Table) -> Table:
    """`env_vars` in place of each `env` value that only passes on its own variable."""
    env = config.get("env", {})
    names = [name for name, text in env.items() if text == f"${{{name}}}"]
    rest = without(config, "env", "env_vars")
    return rest | compact(
        {
            "env": without(env, *names),
            "env_vars": list(dict.fromkeys(config.get("env_vars", []) + names)) or None,
        }
    )


def changes_behaviour(name: str, value: object) -> bool:
    return name in KEYS and KEYS[name].role is not Role.HINT and KEYS[name].has_effect(value)


def behaviour(config: Table) -> Table:
    """Equal for two valid entries that start the same server and offer the same tools."""
    return {
        key: sorted(value) if key in _UNORDERED else value
        for key, value in with_variables_by_name(_comparable(config)).items()
        if changes_behaviour(key, value)
    }


def _comparable(config: Table) -> Table:
    config = with_references(effective(config))
    if "env_file" in config:
        config["env_file"] = config["env_file"].removeprefix("${workspaceFolder}/")
    return config


def say_the_same(one: Table, other: Table) -> bool:
    return same(meaning(one), meaning(other))


def give_a_client_the_same(one: Table, other: Table) -> bool:
    """Whichever of the ways to pass a variable on each of them uses."""
    return same(_comparable(one), _comparable(other))
