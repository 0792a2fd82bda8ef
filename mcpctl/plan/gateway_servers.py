"""What a client's gateway runs: the servers that are meant for the client, and that it does not have."""

from collections.abc import Iterator

from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import usable_name
from mcpctl.clients.locations import our_name
from mcpctl.clients.policies import ban_by
from mcpctl.clients.registry import client_named
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.errors import McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.plan.user_file import knows_the_project, read_in_project
from mcpctl.policy.restrictions import UntrustedRestrictions, has_a_say_here
from mcpctl.state.state import State


def is_ruled_by_the_client(facts: Facts, client: Client, entry: Entry) -> bool:
    """By a policy, a switch or a tool rule here. Those go by its name, which the gateway would hide."""
    settings, name = facts.settings_of(client), entry.name
    is_banned = ban_by(facts.policy_of(client, in_project=True), name, entry.config)
    return bool(
        is_banned or [*client.switches(settings, name, entry.base.scope), *client.limits(settings, name)]
    )


class GatewayServers:
    """For one session of the client."""

    def __init__(self, client: Client) -> None:
        self._client, self._has_read_the_project = client, False
        self._its_own: set[str] = set()  # It may go on running one that has left its files.

    def now(self, state: State, facts: Facts) -> list[tuple[Entry, Scope]]:
        """Each with the highest scope that counts for it. It raises while the config is broken."""
        client = self._client
        in_project = knows_the_project(client) and self._can_read_the_project(state)
        self._its_own |= {
            each for key in self._in_its_files(facts, in_project) for each in (key, usable_name(key))
        }
        if client.merging:  # There, a user's entry may have another name for a clash.
            self._its_own |= {our_name(each) for each in self._its_own if not state.scopes_with(each)}
        restrictions, found = UntrustedRestrictions(state), []
        for name in state.names(None if in_project else Scope.user):
            up_to = Scope.local if in_project and _project_counts(state, restrictions, name) else Scope.user
            entry = state.find(name, up_to)
            if entry is None or entry.is_idle_patch or name in self._its_own:
                continue
            is_meant = state.is_in_use(entry) and client.is_meant_by(entry.config)
            if (
                is_meant
                and state.is_allowed(entry, up_to)
                and not is_ruled_by_the_client(facts, client, entry)
            ):
                found.append((entry, up_to))
        return found

    def _can_read_the_project(self, state: State) -> bool:
        """A stranger's broken file must not cost the user's servers. One's own may restrict them."""
        try:
            state.settings_up_to(Scope.local)
        except McpctlError:
            if self._has_read_the_project or has_a_say_here(state, ""):
                raise
            return False
        self._has_read_the_project = True
        return True

    def _in_its_files(self, facts: Facts, in_project: bool) -> Iterator[str]:
        client = self._client
        own = facts.locations_of(client)
        locations = [*own.values(), *read_in_project(facts, client)] if in_project else [own[Scope.user]]
        for other, scope in client.also_reads(facts.settings_of(client)):
            locations += filter(None, [facts.locations_of(client_named(other)).get(scope)])
        for location in locations:
            yield from facts.servers_at(location)


def _project_counts(state: State, restrictions: UntrustedRestrictions, name: str) -> bool:
    """Before trust, a repository can neither replace nor restrict one of the user's servers."""
    entry = state.entry(name)
    if state.find(name, Scope.user) is None or has_a_say_here(state, name):
        return True
    return not (state.trust.pending(entry) or restrictions.shape(entry))
