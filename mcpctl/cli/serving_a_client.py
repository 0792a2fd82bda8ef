"""`serve` as the one entry of a client's user file, which runs in whatever project the client is in."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from mcpctl.cli import output
from mcpctl.cli.connecting import preparer_in_a_client, run_async, serve_on_stdio
from mcpctl.cli.invocation import Invocation
from mcpctl.clients.adapter import Client
from mcpctl.clients.locations import GATEWAY_ENTRY, LOCAL_ENTRY
from mcpctl.clients.registry import client_named
from mcpctl.config.scopes import Scope
from mcpctl.errors import NotFound
from mcpctl.facts.facts import Facts
from mcpctl.gateway.live_config import Choose, Chosen, LiveConfig
from mcpctl.gateway.role import Role
from mcpctl.plan.gateway_servers import GatewayServers
from mcpctl.plan.user_file import lacking_local_servers
from mcpctl.state.state import State
from mcpctl.store.disk import Disk


def serve_client(invocation: Invocation, client_id: str, role: Role, *, only_local: bool) -> None:
    client, name = client_named(client_id), LOCAL_ENTRY if only_local else GATEWAY_ENTRY
    home = str(Path.home())

    def config_in(folder: str | None) -> LiveConfig:
        choose = partial(_local_servers, client) if only_local else _all_servers(client)
        config = LiveConfig(name, replace(invocation, directory=folder).reader(), choose)
        state, _, error = config.reading
        if isinstance(error, NotFound) and folder != home:  # An editor without a folder names none.
            return config_in(home)
        if only_local and state and not state.errors(Scope.user):  # The project may be a stranger's.
            config.servers.pop(name, None)
        return config

    def config_among(roots: list[Path]) -> LiveConfig:
        configs = list(map(config_in, list(map(str, roots)) or [home]))
        return max(configs, key=lambda each: len(each.servers))

    if client.user_servers_start_at_home and client.project_files:
        from mcpctl.gateway.log import Voice
        from mcpctl.gateway.relay import serve_by_roots

        run_async(lambda: serve_by_roots(config_among, role, Voice(output.failure, output.warning)))
    else:
        serve_on_stdio(config_in(invocation.directory), role)


def _local_servers(client: Client, state: State) -> dict[str, Chosen]:
    preparer = preparer_in_a_client(state, None)
    return {entry.name: (entry, preparer) for entry in lacking_local_servers(Facts(state), client)}


def _all_servers(client: Client) -> Choose:
    servers = GatewayServers(client)

    def choose(state: State) -> dict[str, Chosen]:
        preparer_for = cache(partial(preparer_in_a_client, state))
        preparer_for(Scope.user)
        # Some clients write their file all the time, so the gateway does not watch it.
        found = servers.now(state, Facts(replace(state, disk=Disk())))
        return {entry.name: (entry, preparer_for(up_to)) for entry, up_to in found}

    return choose
