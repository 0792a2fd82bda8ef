"""The names that the config files declare, for completion, which has no time to load the model."""

from contextlib import suppress

from mcpctl.config.paths import SERVERS, Paths
from mcpctl.errors import McpctlError
from mcpctl.formats import documents
from mcpctl.formats.toml import TOML
from mcpctl.formats.values import table_at


def server_names(paths: Paths, only_scope: str | None) -> list[str]:
    names: set[str] = set()
    for scope, file in paths.config_files:
        if only_scope in (None, scope):
            with suppress(McpctlError):
                names.update(table_at(documents.load(file, TOML).data, (SERVERS,)))
    return sorted(names)
