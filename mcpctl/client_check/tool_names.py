"""Tools whose names get too long once a client has put the server's before them."""

from collections.abc import Iterator

from mcpctl.clients.adapter import Client
from mcpctl.clients.registry import all_clients, client_named
from mcpctl.config.entries import Entry
from mcpctl.facts.facts import Facts
from mcpctl.plan.targets import is_own
from mcpctl.state.state import State


def clients_to_ask(state: State, named: str | None) -> list[Client]:
    return [client_named(named)] if named else [each for each in all_clients() if is_own(Facts(state), each)]


def too_long(entry: Entry, tools: list[str], clients: list[Client]) -> Iterator[str]:
    """One warning, for the longest name."""
    longest = max(tools, key=len, default="")
    excess = {
        client.id: len(names.pattern.format(server=entry.name, tool=longest)) - names.longest
        for client in clients
        if (names := client.tool_names) and client.is_meant_by(entry.config)
    }
    if where := ", ".join(client for client, amount in excess.items() if amount > 0):
        room = len(entry.name) - max(excess.values())
        advice = f"Rename the server to at most {room} characters" if room > 0 else "Disable that tool"
        yield f"the name of its tool '{longest}' is too long with the prefix of {where}. {advice}."
