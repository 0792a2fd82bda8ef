"""A plan with all that is wrong beside it. `sync`, `status`, `doctor` and `check --client` read it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mcpctl import shell
from mcpctl.clients.registry import client_named
from mcpctl.config.scopes import Scope
from mcpctl.errors import Invalid, McpctlError
from mcpctl.facts.facts import Facts
from mcpctl.plan.planned import Operation, SyncPlan
from mcpctl.plan.planner import Planner, SyncOptions
from mcpctl.problem import Problem
from mcpctl.problems import clients, config, machine
from mcpctl.problems.exposure import exposed_secrets
from mcpctl.problems.obstacles import Obstacles
from mcpctl.shell import mcpctl


class Diagnosis:
    def __init__(self, facts: Facts, options: SyncOptions) -> None:
        self.facts, self.options, self.planner = facts, options, Planner(facts, options)

    @property
    def plan(self) -> SyncPlan:
        return self.planner.plan

    @cached_property
    def errors(self) -> list[McpctlError]:
        """What keeps a part of the plan from being made."""
        stops_pruning = Invalid("while an entry is invalid, nothing of its scope is pruned")
        return [*self.plan.errors, *[stops_pruning] * bool(self.planner.candidates.invalid)]

    @cached_property
    def obstacles(self) -> dict[str | None, Obstacles]:
        ids = dict.fromkeys(str(each.client) for each in self.plan.operations)
        return {each: Obstacles(self.facts, self.plan, client_named(each)) for each in ids}

    @cached_property
    def operations(self) -> list[Operation]:
        """Those of the plan, each with what keeps its server from working in that client."""
        header_commands, judged = clients.header_commands_to_import(self.plan), []
        for each in self.plan.operations:
            in_client = [one._replace(client=each.client) for one in self.obstacles[each.client].of(each)]
            if hindrances := in_client + self._faults_of(each):
                each = replace(each, hindrances=hindrances)
            if (having := header_commands.get((each.scope, each.name))) and each.client not in having:
                lack = clients.lacking_a_header_command(each.name, having[-1])
                if each.action == "unchanged":
                    each = replace(each, action="skipped", problem=lack)
                elif each.action in ("added", "updated"):
                    each = replace(each, hindrances=[*hindrances, lack._replace(client=each.client)])
            judged.append(each)
        return judged

    @cached_property
    def _of_servers(self) -> dict[tuple[str, Path], list[Problem]]:
        """By name and declaring file. A user's entry that is hidden here still serves other projects."""
        state, found = self.facts.state, {}
        launched = {each.name for each in self.plan.operations if each.launcher}
        up_to_user = [] if Scope.project in self.planner.scopes else state.entries(Scope.user)
        for entry in up_to_user or [*state.entries(), *state.entries(Scope.user)]:
            if (entry.name, entry.base.path) not in found and state.is_in_use(entry) and not entry.defects:
                layers = filter(None, (state.find(entry.name, layer.scope) for layer in entry.layers))
                found[entry.name, entry.base.path] = [
                    *(
                        config.about(layer, each)
                        for layer in layers
                        for each in config.unworkable(self.facts, layer)
                    ),
                    *machine.of_server(self.facts, entry, has_launcher=entry.name in launched),
                ]
        return found

    def _faults_of(self, operation: Operation) -> list[Problem]:
        if operation.placement is None or operation.is_off:
            return []
        return [
            each
            for each in self._of_servers.get((operation.name, operation.placement.ours.entry.base.path), ())
            if each.is_error
        ]

    @cached_property
    def unreadable(self) -> list[Problem]:
        """Clients' files and settings that no write needs. What they say is unknown, and not nothing."""
        found = {Path(each.file): each for each in self.plan.warnings if each.file}
        for client in [
            each.id for each in self.plan.own_clients if self.operations and each.id in self.obstacles
        ]:
            for file, error in self.obstacles[client].settings.unreadable.items():
                found.setdefault(file, error.problem._replace(client=client, severity="warning"))
        failed = [Path(each.problem.file or "") for each in self.plan.errors]
        return [problem for file, problem in found.items() if file not in failed]

    def problems(self) -> list[Problem]:
        """All of them, each with a fix, in the order in which they are best mended."""
        found = list(config.in_config_files(self.facts))
        if not any(
            each.severity == "invalid" and not each.server for each in found
        ):  # All else rests on those.
            found += self._beyond_the_config()
        distinct: dict[object, Problem] = {}
        for each in map(_with_fix, found):
            distinct.setdefault(
                (each.server, each.client, each.message, each.fix, each.server or each.file), each
            )
        return sorted(distinct.values(), key=lambda each: not each.is_error)

    def _beyond_the_config(self) -> Iterator[Problem]:
        for problems in self._of_servers.values():
            yield from problems
        yield from (error.problem for error in self.plan.errors)
        yield from self.unreadable
        for each in self.operations:
            own = [
                clients.out_of_sync(self.facts, self.plan, self.options, each),
                *(one for one in each.hindrances if one.client and one.fix),
            ]
            for problem in filter(None, [*own, *clients.stopping_a_session(self.plan, each)]):
                yield problem._replace(server=each.name, client=each.client, file=each.path, hint=None)
        yield from clients.undeclared(self.plan)
        if not self.plan.locations and self.facts.state.names():
            yield Problem("no-client", "no client was found", None, mcpctl("sync", client="ID"), "warning")
        yield from exposed_secrets(self.facts, self.plan)


def _with_fix(problem: Problem) -> Problem:
    """Where no command mends it, a person must."""
    if problem.fix:
        return problem
    if problem.scope and not problem.client:
        return problem._replace(fix=mcpctl("edit", *filter(None, [problem.server]), scope=problem.scope))
    return problem._replace(fix=shell.editing(problem.file or "FILE"))
