"""Results, errors and greetings, from the words of one protocol into those of the other."""

from dataclasses import dataclass

from mcpctl.connect.lists import LISTED_BY
from mcpctl.connect.protocol import (
    NEW_VERSION,
    OLD_VERSIONS,
    OWN_INFO,
    SERVER_INFO,
    Introduction,
    needs_input,
    translatable,
    without_meta,
)
from mcpctl.connect.rpc import INTERNAL_ERROR, INVALID_PARAMS, RpcError
from mcpctl.connect.session import Greeted
from mcpctl.formats.values import Table, table_at, without

NO_SUCH_RESOURCE, VISIT_REQUIRED = -32002, -32042  # Errors of the old protocol, which the new forbids.
_CACHED_METHODS = {"server/discover", "resources/read", *LISTED_BY}
_DO_NOT_CACHE = {"ttlMs": 0, "cacheScope": "private"}


def for_new_client(method: str, result: Table) -> Table:
    """With the fields that the new protocol requires."""
    caching = _DO_NOT_CACHE if method in _CACHED_METHODS and not needs_input(result) else {}
    return {"resultType": "complete"} | caching | result


def for_old_client(result: Table) -> Table:
    """A new server's result. In the old protocol, structured output is always an object."""
    result = without_meta(without(result, "resultType", *_DO_NOT_CACHE), SERVER_INFO)
    return (
        result
        if isinstance(result.get("structuredContent", {}), dict)
        else without(result, "structuredContent")
    )


def error_for_new_client(error: RpcError) -> RpcError:
    if error.code not in (NO_SUCH_RESOURCE, VISIT_REQUIRED):
        return error
    return RpcError(
        error.error | {"code": INVALID_PARAMS if error.code == NO_SUCH_RESOURCE else INTERNAL_ERROR}
    )


def error_for_old_client(method: str, error: RpcError) -> RpcError:
    """A new server's."""
    is_absent = method == "resources/read" and error.code == INVALID_PARAMS
    return RpcError(error.error | {"code": NO_SUCH_RESOURCE}) if is_absent else error


def tool_for_old_client(tool: Table) -> Table:
    is_object = table_at(tool, ("outputSchema",)).get("type") == "object"
    return tool if is_object else without(tool, "outputSchema")


def old_version_for(client: Introduction, otherwise: str) -> str:
    wanted = client.initialize["protocolVersion"]
    return str(wanted) if wanted in OLD_VERSIONS else otherwise


@dataclass(frozen=True)
class Greeting:
    """What a server says of itself, in either protocol."""

    capabilities: Table
    info: Table
    instructions: str | None

    @classmethod
    def of(cls, connection: Greeted, client: Introduction) -> "Greeting":
        capabilities = connection.capabilities
        if connection.is_new != client.is_new:
            capabilities = translatable(capabilities)
        return cls(capabilities, connection.server_info, connection.instructions)

    def result_for(self, client: Introduction) -> Table:
        result = {"capabilities": self.capabilities} | (
            {"instructions": self.instructions} if self.instructions else {}
        )
        info = self.info or OWN_INFO
        if client.is_new:
            return result | {"supportedVersions": [NEW_VERSION], "_meta": {SERVER_INFO: info}}
        return result | {"protocolVersion": old_version_for(client, OLD_VERSIONS[-1]), "serverInfo": info}
