"""Secrets in files that other users of the machine can read."""

from collections.abc import Iterator
from pathlib import Path

from mcpctl import shell
from mcpctl.clients.convert import config_or_nothing
from mcpctl.edit.checks import new_secrets
from mcpctl.facts.facts import Facts
from mcpctl.plan.planned import SyncPlan
from mcpctl.problem import Problem
from mcpctl.state.credentials import credentials_file


def exposed_secrets(facts: Facts, plan: SyncPlan) -> Iterator[Problem]:
    def problem(file: Path, name: str | None = None, client: str | None = None) -> Problem:
        message, fix = (
            f"other users can read a secret in {file}",
            shell.command("chmod", "600", facts.real(file)),
        )
        return Problem("exposed-secret", message, None, fix, "advice", server=name, client=client, file=file)

    for source in facts.state.sources():
        if not source.scope.is_shared and facts.others_can_read(source.path):
            yield from (
                problem(source.path, name) for name, raw in source.servers.items() if new_secrets(None, raw)
            )
    for place in plan.planned:
        client, file = place.location.client, place.location.target.path
        for name, entry in place.before.items() if facts.others_can_read(file) else ():
            # In our words, a list of names such as Goose's `env_keys` does not look like one of keys.
            if new_secrets(None, config_or_nothing(client, entry) or entry):
                yield problem(file, name, client.id)
    if facts.others_can_read(credentials := credentials_file(facts.state.paths).path):
        yield problem(credentials)
