"""A plan with all that is wrong beside it. `sync`, `status`, `doctor` and `check --client` read it."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mcpctl import shell
from mcpctl.clients.consent import ejected_clients
from mcpctl.clients.registry import client_named
from mcpctl.config.scopes import Scope
from mcpctl.errors import Invalid, McpctlError
from mcpctl.plan.desired import is_among
from mcpctl.plan.planned import Operation
from mcpctl.plan.planner import Planner
from mcpctl.problem import Problem, warning
from mcpctl.problems import clients, config, machine, restrictions
from mcpctl.problems.obstacles import Obstacles
from mcpctl.problems.strays import Stray, as_problem, strays_in
from mcpctl.shell import mcpctl


class Diagnosis(Planner):
    @cached_property
    def errors(self) -> list[McpctlError]:
        """What keeps a part of the plan from being made."""
        message = "an entry that is invalid stays in the clients as it was"
        invalid = Invalid(message, "See:", fix=mcpctl("validate"))
        return [*self.plan.errors, *[invalid] * bool(self.candidates.invalid)]

    @cached_property
    def obstacles(self) -> dict[str | None, Obstacles]:
        ids = dict.fromkeys(str(each.client) for each in self.plan.operations)
        return {each: Obstacles(self.facts, self.plan, client_named(each)) for each in ids}

    @cached_property
    def operations(self) -> list[Operation]:
        """Those of the plan, each with what keeps its server from working in that client."""
        header_commands, judged = clients.header_commands_to_import(self.plan), []
        for each in self.plan.operations:
            found = [one._replace(client=each.client) for one in self.obstacles[each.client].of(each)]
            if each.placement and not each.is_off:
                of_server = self._of_servers.get((each.name, each.placement.ours.entry.base.path), ())
                found += [one for one in of_server if one.is_error]
            if (having := header_commands.get((each.scope, each.name))) and each.client not in having:
                lack = clients.lacking_header_command(each, having[-1])
                each = replace(each, action="skipped", problem=lack) if each.action == "unchanged" else each
                found += [lack] * (each.action in ("added", "updated"))
            found = [self._as_its_owner(one, each.name, each.scope) for one in found]
            each = restrictions.judged(
                self.facts.state, self.candidates, self.obstacles[each.client].settings, each
            )
            judged.append(replace(each, hindrances=found) if found else each)
        return judged

    def _as_its_owner(self, problem: Problem, name: str, scope: str | None) -> Problem:
        state = self.facts.state
        if problem.fix and (entry := state.find(name, Scope(scope or Scope.local))):
            with suppress(McpctlError):  # A damaged ledger is a problem of its own.
                if (owner := state.owner(entry)) and owner != self.options.claim.owner:
                    return problem._replace(fix=problem.fix.as_owner(owner))
        return problem

    @cached_property
    def _of_servers(self) -> dict[tuple[str, Path], list[Problem]]:
        """By name and declaring file. A user's entry that is hidden here still serves other projects."""
        facts, state = self.facts, self.facts.state
        found: dict[tuple[str, Path], list[Problem]] = {}
        if self.options.is_gate:  # It is about the files, and not about this machine.
            return {}
        launched = {each.name for each in self.plan.operations if each.launcher}
        for entry in [*(state.entries() if Scope.project in self.scopes else ()), *state.entries(Scope.user)]:
            key = entry.name, entry.base.path
            is_due = key not in found and is_among(entry.name, self.only)
            if is_due and state.is_in_use(entry) and not entry.defects:
                layers = filter(None, (state.find(entry.name, layer.scope) for layer in entry.layers))
                found[key] = [
                    config.about(one, each) for one in layers for each in config.unworkable(facts, one)
                ]
                found[key] += machine.of_server(facts, entry, has_launcher=entry.name in launched)
        return found

    @cached_property
    def unreadable(self) -> list[Problem]:
        """Clients' files and settings that no write needs. What they say is unknown, and not nothing."""
        found = {Path(each.file): each for each in self.plan.warnings if each.file}
        for client in {each.client for each in self.operations} & {each.id for each in self.plan.own_clients}:
            for file, error in self.obstacles[client].settings.unreadable.items():
                found.setdefault(file, error.problem._replace(client=client, severity="warning"))
        failed = [Path(each.problem.file or "") for each in self.plan.errors]
        return [found[file] for file in sorted(found) if file not in failed]

    @cached_property
    def strays(self) -> list[Stray]:
        return strays_in(self.facts, self.plan)

    def problems(self) -> list[Problem]:
        """All of them, each with a fix, in the order in which they are best mended."""
        found = list(config.in_config_files(self.facts, with_advice=True))
        if all(each.server or each.severity != "invalid" for each in found):  # All else rests on the files.
            left_alone = ejected_clients(self.facts.state) - {*self.options.clients}
            found += [each for each in self._beyond_the_config() if each.client not in left_alone]
        distinct: dict[object, Problem] = {}
        for each in [
            self._as_its_owner(
                _with_fix(one, self.facts.state.paths.provided_files), one.server or "", one.scope
            )
            for one in found
        ]:
            distinct.setdefault((each.server or each.file, each.client, each.message, each.fix), each)
        return sorted(distinct.values(), key=lambda each: (not each.is_error, each.code == "required"))

    def _beyond_the_config(self) -> Iterator[Problem]:
        yield from (each for problems in self._of_servers.values() for each in problems)
        yield from machine.crashing(self.facts)
        yield from (*(error.problem for error in self.plan.errors), *self.unreadable)
        for each in self.operations:
            place, fix = self.plan.place_of(each), clients.mending(each, self.options)
            of_entry = clients.out_of_sync(self.facts, place, each, fix)
            of_client = [one for one in each.hindrances if one.client and one.fix]
            for problem in filter(None, [of_entry, clients.stopping_a_session(place, each), *of_client]):
                yield problem._replace(server=each.name, client=each.client, file=each.path, hint=None)
        yield from (undeclared := list(clients.undeclared(self.plan)))
        named = {(each.server, each.client) for each in undeclared}
        if others := [each for each in self.strays if (each.name, each.client) not in named]:
            yield as_problem(others)._replace(hint=None)
        if not self.plan.locations and self.facts.state.names():
            yield warning("no-client", "no client was found", mcpctl("sync", client="ID"))
        yield from clients.too_many_tools(self.facts, self.plan)
        yield from clients.exposed_secrets(self.facts, self.plan)


def _with_fix(problem: Problem, provided: Container[Path]) -> Problem:
    """Where no command mends it, a person must."""
    if problem.fix:
        return problem
    if problem.scope and not problem.client and Path(problem.file or "") not in provided:
        return problem._replace(fix=mcpctl("edit", *filter(None, [problem.server]), scope=problem.scope))
    return problem._replace(fix=shell.editing(problem.file or "FILE"))
