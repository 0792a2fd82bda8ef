"""The question with which a newcomer's first command gets the consent that a first `sync` would give."""

from mcpctl.cli import prompts
from mcpctl.cli.writing import Writer
from mcpctl.clients.consent import synced_clients
from mcpctl.clients.registry import all_clients
from mcpctl.facts.facts import Facts
from mcpctl.plan.targets import is_own


def agreed_clients(writer: Writer) -> list[str]:
    """None, unless the user has never synced, is asked now, and agrees."""
    if not (writer.may_ask and writer.new_edit().reaches_clients) or synced_clients(writer.state):
        return []
    facts = Facts(writer.state)
    clients = [client.id for client in all_clients() if is_own(facts, client)]
    question = f"Sync your servers to {', '.join(clients)} from now on?"
    return clients if clients and prompts.confirm(question, default=True) else []
