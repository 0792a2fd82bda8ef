"""Judges a server by a client's own policy twice: as it is declared, and as it is written for that client."""

from collections.abc import Sequence

from mcpctl.clients.convert import config_or_nothing, is_launcher
from mcpctl.clients.policies import Ban, Rule, ban_by
from mcpctl.plan.forms import Form, Placement


def ban_on(rules: Sequence[Rule], placement: Placement, key: str, entry: object) -> Ban | None:
    return ban_by(rules, key, config_or_nothing(placement.client, entry)) if rules else None


def _ban_as_declared(rules: Sequence[Rule], placement: Placement) -> Ban | None:
    entry = placement.ours.entry
    return ban_by(rules, entry.name, entry.config)


def evaded(rules: Sequence[Rule], placement: Placement) -> Ban | None:
    """One that holds for the server, and that its launcher or its pin would get around."""
    is_started = (placement.is_written or placement.form is Form.SERVED) and placement.ours.entry.enabled
    ban = _ban_as_declared(rules, placement) if rules and is_started else None
    is_kept = ban and placement.is_written and ban_on(rules, placement, placement.key, placement.theirs.table)
    return ban if ban and ban.is_firm and not is_kept else None


def lost_allowance(rules: Sequence[Rule], placement: Placement, key: str, entry: object) -> str | None:
    """Why the client would block it only in the form that mcpctl gives it, and what to ask for."""
    ban = ban_on(rules, placement, key, entry)
    if ban is None or _ban_as_declared(rules, placement):
        return None
    form = "as its launcher" if is_launcher(placement.client, entry) else "as mcpctl writes it"
    return f"{ban.reason} {form}" + (f". Ask the administrator to add {ban.wish}" if ban.wish else "")
