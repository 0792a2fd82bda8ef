"""What an entry's `http_headers_helper` needs of the environment, as far as the entry shows."""

import re

from mcpctl.formats.values import Table

# Claude Code sets these for the command, and so does mcpctl.
NAME_VARIABLE, URL_VARIABLE = "CLAUDE_CODE_MCP_SERVER_NAME", "CLAUDE_CODE_MCP_SERVER_URL"


def variables_in(command: str) -> set[str]:
    """Those that a shell would expand, and that the command does not set itself."""
    used = set(re.findall(r"\$\{?([A-Z_][A-Z0-9_]*)\b", command))
    return used - set(re.findall(r"\b(\w+)=", command))


def header_variables(config: Table) -> set[str]:
    named = config.get("http_headers_helper_env_vars", [])
    return variables_in(config.get("http_headers_helper", "")).union(named) - {NAME_VARIABLE, URL_VARIABLE}
