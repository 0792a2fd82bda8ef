"""Where the clients' files are not as they are declared: a plan's operations, told as problems."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mcpctl import shell
from mcpctl.clients import convert
from mcpctl.clients.registry import client_named
from mcpctl.config.scopes import Scope
from mcpctl.edit.checks import new_secrets
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import lookup
from mcpctl.plan.planned import Operation, PlannedLocation, SyncPlan
from mcpctl.plan.planner import SyncOptions
from mcpctl.problem import Problem, advice, broken, warning
from mcpctl.shell import SYNC, Fix, mcpctl
from mcpctl.state.credentials import credentials_file

_NO_PERSONAL_PLACE = ("tracked", "hand-written", "other-file")


def mending(operation: Operation, options: SyncOptions) -> Fix | None:
    """What makes the client get what is declared. A sync refuses what is not trusted, so that comes first."""
    trusting = [each.fix for each in operation.hindrances if each.code == "untrusted" and each.fix]
    if operation.block and not operation.is_write:
        return operation.block.fix
    if not (operation.is_write or operation.subject or (trusting and operation.reason == "clash")):
        return None
    flags = {"adopt" if operation.reason == "not-owned" else "force": True} if operation.subject else {}
    return sum(trusting, Fix()) + options.command(operation.client, **flags)


def out_of_sync(
    facts: Facts, place: PlannedLocation | None, operation: Operation, fix: Fix | None
) -> Problem | None:
    problem = operation.problem
    if operation.action == "removed" or operation.reason == "source-missing":
        return warning("left-over", "it is left over in the client's file", problem.fix if problem else fix)
    if operation.action == "added":
        return (warning if operation.is_off else broken)("missing", "it is not in the client's file yet", fix)
    if place and operation.action == "updated":
        started = convert.started_by(place.location.client, place.before.get(operation.key))
        # The full path that a sync wrote, of mcpctl or of a program of a version manager.
        if (program := Path(str(started.get("command")))).is_absolute() and not facts.exists(program):
            return broken("stale", f"its entry starts {program}, which is gone", fix)
        if new_secrets(place.after.get(operation.key), place.before.get(operation.key)):
            return broken("exposed-secret", f"{operation.path} has a copy of its secret", fix)
        return broken("stale", "the client's entry differs from the declared one", fix)
    if problem is None or (operation.block and fix) or problem.code == "no-project-file":  # That is no fault.
        return None
    if operation.action == "refused":
        return broken(problem.code, f"its entry in {operation.path} {problem.message}", fix)
    client, entry = client_named(str(operation.client)), facts.state.find(operation.name)
    if problem.code == "not-set-up":
        fix = shell.command(client.programs[0], "onboard")
        return broken(problem.code, f"{client.title} is not set up: {problem.message}", fix)
    if problem.code in _NO_PERSONAL_PLACE and entry and entry.base.scope is Scope.local:
        message = f"the client does not get it, since {problem.message}. A user's server would reach it"
        trusting = mcpctl("trust", entry.name) if facts.state.trust.pending(entry) else Fix()
        return warning(problem.code, message, trusting + mcpctl("move", entry.name, "user") + SYNC)
    return (broken if problem.code == "unusable" else warning)(problem.code, problem.message, problem.fix)


def stopping_a_session(place: PlannedLocation | None, operation: Operation) -> Problem | None:
    """A client that has `required` in an entry does not start at all while that server cannot."""
    faults = [each for each in operation.hindrances if not each.client]
    is_required = place and lookup(place.before, (operation.key, "required")) is True
    if faults and is_required and operation.placement and "required" in operation.placement.theirs.table:
        return broken("required", "it is required, so no session starts without it", faults[-1].fix)
    return None


def undeclared(plan: SyncPlan) -> Iterator[Problem]:
    message = "it is in the project's client files, and not declared. Use sync --prune, or declare it"
    for place in [each for each in plan.planned if each.location.scope.is_shared]:
        client = place.location.client
        for name in place.undeclared:
            fix = mcpctl("import", client=client.id, only=convert.usable_name(name))
            if convert.is_launcher(client, place.before[name]):  # It holds nothing to import.
                fix = mcpctl("sync", client=client.id, prune=True)
            if not place.record_before(name):  # One of ours is only waiting to be pruned.
                yield warning("not-declared", message, fix)._replace(server=name, client=client.id)


def header_commands_to_import(plan: SyncPlan) -> dict[tuple[Scope, str], list[str]]:
    """The clients in which a server has a header command that is not declared."""
    having, key = defaultdict(list), "http_headers_helper"
    for place in plan.planned:
        for name, each in place.desired.entries.items():
            current, ours = place.after.get(name), each.ours.config
            is_suspect = "url" in ours and key not in ours and current != each.theirs.table
            if is_suspect and key in convert.config_or_nothing(each.client, current):
                having[each.ours.entry.scope, each.ours.entry.name].append(each.client.id)
    return having


def lacking_header_command(operation: Operation, having: str) -> Problem:
    client, what = operation.client, f"the header command that it has in {having}"
    fix = mcpctl("import", client=having, only=operation.name)
    return Problem("unusable", f"it lacks {what}", "To declare that:", fix, detail=what, client=client)


def too_many_tools(facts: Facts, plan: SyncPlan) -> Iterator[Problem]:
    state = facts.state
    for client in plan.own_clients:
        if client.most_tools is None or state.user_settings.gateway.get(client.id) == "search":
            continue
        entries = [
            each for each in state.entries_to_serve() if not each.defects and client.is_meant_by(each.config)
        ]
        if (
            count := sum(facts.known_tool_count(each.name, each.scope) for each in entries)
        ) > client.most_tools:
            message = (
                f"its servers have {count} tools, and it takes {client.most_tools}. "
                f'To let its model search them, put gateway.{client.id} = "search" under [mcpctl]'
            )
            yield advice("too-many-tools", message, mcpctl("edit", scope=Scope.user))._replace(
                client=client.id
            )


def exposed_secrets(facts: Facts, plan: SyncPlan) -> Iterator[Problem]:
    """In files that other users of the machine can read. One in the team's file is a fault of the config."""
    found: list[tuple[Path, str | None, str | None]] = []
    for source in facts.state.sources():
        if not source.scope.is_shared and facts.others_can_read(source.path):
            found += [
                (source.path, name, None) for name, raw in source.servers.items() if new_secrets(None, raw)
            ]
    for place in plan.planned:
        client, file = place.location.client, place.location.target.path
        for name, entry in place.before.items() if facts.others_can_read(file) else ():
            # In our words, a list of names such as Goose's `env_keys` does not look like one of keys.
            if new_secrets(None, convert.config_or_nothing(client, entry) or entry):
                found.append((file, name, client.id))
    if facts.others_can_read(credentials := credentials_file(facts.state.paths).path):
        found.append((credentials, None, None))
    for file, server, client_id in found:
        fix = shell.command("chmod", "600", facts.real(file))
        problem = advice("exposed-secret", f"other users can read a secret in {file}", fix)
        yield problem._replace(server=server, client=client_id, file=file)
