"""The work of `check --client`: starts an entry of a client's file as that client would."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from mcpctl.client_check.surroundings import Surroundings, surroundings_of, variables_of
from mcpctl.clients import convert
from mcpctl.clients.locations import SERVING_ENTRIES, is_across_wsl
from mcpctl.clients.registry import client_named, connection_keys
from mcpctl.config.compare import behaviour
from mcpctl.config.entries import Entry, Layer
from mcpctl.config.references import BadReference, Values, escape, expanded, map_texts, references_of
from mcpctl.config.scopes import Scope
from mcpctl.connect.check import Verdict, as_declared, list_tools
from mcpctl.connect.prepare import CHAIN_VARIABLE, Preparer
from mcpctl.connect.prepared import Prepared
from mcpctl.errors import Failed, LoginNeeded, McpctlError, Refused, listed
from mcpctl.facts.facts import Facts
from mcpctl.formats.values import Table, without
from mcpctl.plan.launcher import CLIENT_ENV_FLAG
from mcpctl.plan.planned import Operation, PlannedLocation
from mcpctl.plan.planner import SyncOptions
from mcpctl.problem import Problem
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.secrets.detect import secret_values, secrets_in
from mcpctl.secrets.mask import shown
from mcpctl.shell import SYNC
from mcpctl.store.ledger import fingerprint
from mcpctl.store.ownership import Claim
from mcpctl.sync.status import presence_of
from mcpctl.system.variables import merged

_listed = partial(listed, most=6)


@dataclass(frozen=True)
class _Start:
    entry: Entry  # Ours.
    config: Table  # The client's entry, in our words.
    surroundings: Surroundings


class AsClient:
    def __init__(self, preparer: Preparer, client_id: str, claim: Claim) -> None:
        client = client_named(client_id)
        self._preparer, self._client, self._paths = preparer, client, preparer.state.paths
        self._diagnosis = Diagnosis(Facts(preparer.state), SyncOptions(claim, [client.id]))
        for error in self._diagnosis.plan.errors:
            raise error
        rows = [each for each in self._diagnosis.operations if each.action != "removed"]
        rows.sort(key=lambda each: (each.reason != "no-project-file", each.scope.rank))
        self._rows = {each.name: each for each in rows}
        self._variables = variables_of(client, is_across_wsl=is_across_wsl(preparer.state, client))

    def its_version_of(self, entry: Entry) -> Entry:
        """A project's entry hides the user's only in a client that the project reaches."""
        row = self._rows.get(entry.name)
        has_the_users = row and row.scope is Scope.user and not self._client.project_files
        return (has_the_users and self._preparer.state.find(entry.name, Scope.user)) or entry

    def is_meant_for_it(self, entry: Entry) -> bool:
        """A client without project files gets the user's servers alone."""
        row = self._rows.get(entry.name)
        if row is None:
            return bool(entry.defects) or self._client.is_meant_by(entry.config)
        return row.reason != "no-project-file"

    async def examine(self, verdict: Verdict) -> None:
        start = self._start_of(verdict)
        try:
            await self._try(start, verdict)
        except LoginNeeded as error:
            raise LoginNeeded(
                error.message, f"Log in inside {self._client.title}, or for all clients. {error.hint}"
            ) from None
        except McpctlError as error:
            if await self._works_as_declared(verdict.entry):
                raise error.but(hint=f"It works in this shell. {await self._difference(start)}") from None
            raise
        if lacking := self._lacking(start, start.entry.inputs.variables):
            verdict.warnings.append(
                f"it starts, but without {_listed(lacking)}, which {self._client.id} does not have"
            )

    def _start_of(self, verdict: Verdict) -> _Start:
        """Only what is ours, trusted and unedited is started, since a client's file may be a repository's."""
        entry = verdict.entry
        self._preparer.state.require_usable(entry)
        row = self._rows.get(entry.name)
        if row is None:
            verdict.unstarted_as = "skipped"
            raise Failed(f"it is not synced to {self._client.id} from here")
        presence, place = presence_of(self._diagnosis, row), self._diagnosis.plan.place_of(row)
        theirs = place.before.get(row.key) if place else None
        if row.block:
            verdict.unstarted_as = "blocked"
            raise Failed(row.block.message, row.block.full_hint, code="blocked")
        if not (place and isinstance(theirs, dict)) or presence.state not in ("in-sync", "stale"):
            verdict.unstarted_as = presence.state
            code, detail, hint, fix, *_ = row.problem or Problem("missing", "is not there yet")
            message = detail if row.action == "skipped" else f"its entry in {row.path} {detail}"
            hint, fix = ("To mend that:", presence.fix) if presence.fix else (hint, fix)
            raise (Refused if row.action == "refused" else Failed)(message, hint, fix=fix, code=code)
        if place.location.target.root and not self._is_as_reviewed(place, row, theirs):
            verdict.unstarted_as = "edited"
            raise Refused(f"its entry in {row.path} has keys that are not declared, and so not trusted")
        if self._client.misreads(theirs, row.path):
            raise Failed(f"{self._client.id} misreads its entry as it stands", "To rewrite it: mcpctl sync")
        for each in row.hindrances:  # The server may well start, with a value that was never meant.
            if each.code in ("unset-variable", "misread") and self._client.environment == "terminal":
                raise Failed(
                    each.message, "To mend that:" if each.fix else None, fix=each.fix, code=each.code
                )
        if presence.state == "stale":
            verdict.warnings.append("the client's entry is older than yours. To renew it: mcpctl sync")
        known = [each for each in row.hindrances if each.code == "waiting" or not each.client]
        verdict.warnings += [f"{each.message}: {each.fix}" if each.fix else each.message for each in known]
        if row.placement and row.key in SERVING_ENTRIES:  # That entry would start the other servers too.
            theirs = row.placement.theirs.table
        if entry.sandbox is not None and not convert.is_launcher(self._client, theirs):
            verdict.unstarted_as = presence.state
            message = f"its entry in {row.path} would start it without its sandbox"
            raise Failed(message, "To mend that:", fix=SYNC, code="not-restricted")
        surroundings = surroundings_of(self._client, self._variables, place.location.scope, self._paths)
        return _Start(entry, convert.started_by(self._client, theirs), surroundings)

    def _is_as_reviewed(self, place: PlannedLocation, row: Operation, theirs: Table) -> bool:
        desired = row.placement
        if desired is None or self._preparer.state.trust.pending(desired.ours.entry):
            return False
        record = place.record_before(row.key)
        if record and record.keys == fingerprint(theirs) and row.is_write:
            return True
        # Whether it was taken over in other words, or has more keys: what it starts must be what is declared.
        reader = place.location.client
        found, *known = (
            {key: value for key, value in behaviour(config).items() if key in connection_keys()}
            for config in (
                convert.config_or_nothing(reader, theirs),
                convert.config_or_nothing(reader, desired.theirs.table),
                desired.ours.config,
            )
        )
        return found in known

    async def _try(self, start: _Start, verdict: Verdict) -> None:
        await list_tools(self._preparer, self._prepared(start), verdict)

    def _prepared(self, start: _Start) -> Prepared:
        around = start.surroundings
        config = without(start.config, "env_file")
        values = Values(
            self._for_references(config, around.variables), self._paths.root, self._preparer.secrets.value
        )
        try:
            filled = expanded(config, values)
        except BadReference as error:
            raise Failed(f"in {self._client.id} it {error}") from None
        passed = around.passed
        if CLIENT_ENV_FLAG in filled.get("args", []):  # It would read ours, and not the client's.
            filled["args"] = [word for word in filled["args"] if word != CLIENT_ENV_FLAG]
            passed = around.variables
        plain = map_texts(filled, lambda text: escape(text.value) if text.expands else text.value)
        prepared = self._preparer.prepare(
            Entry(start.entry.name, (Layer(Scope.user, start.entry.path, plain),), ()), is_declared=False
        )
        key = "command" if "command" in config else "url"
        label = shown({key: config[key]}, values, show_secrets=self._preparer.show_secrets)[key]
        from_file = self._preparer.env_files.variables(start.entry) if "env_file" in start.config else {}
        named = {
            name: around.variables[name] for name in filled.get("env_vars", []) if name in around.variables
        }
        env = merged(passed, named, from_file, filled.get("env", {}), {CHAIN_VARIABLE: ""})
        prepared.redactor.learn(secret_values(config, values))
        prepared.redactor.learn(each for name, value in env.items() for each in secrets_in(value, name))
        if key == "url":
            return replace(prepared, label=label)
        return replace(prepared, label=label, env=env, cwd=around.folder / filled.get("cwd", ""))

    def _for_references(self, config: Table, variables: dict[str, str]) -> dict[str, str]:
        """With what the client makes of one that is not set."""
        dialect = self._client.dialect
        unset = {
            each.name for each in references_of(config) if each.kind == "variable" and each.default is None
        }
        if dialect.unset == "failure":
            return variables
        as_text = dialect.variable if dialect.unset == "text" else None
        return {name: (as_text or "").replace("NAME", name) for name in unset} | variables

    async def _works_as_declared(self, entry: Entry) -> bool:
        with suppress(McpctlError):
            await as_declared(self._preparer, Verdict(entry, is_active=True))
            return True
        return False

    async def _difference(self, start: _Start) -> str:
        """Found by trying: each is taken away in turn, until the server works."""
        for sentence, surroundings in self._steps_towards_the_shell(start):
            with suppress(McpctlError):
                await self._try(
                    replace(start, surroundings=surroundings), Verdict(start.entry, is_active=True)
                )
                return sentence
        return f"The client's entry differs from yours. See: mcpctl status --client {self._client.id}"

    def _steps_towards_the_shell(self, start: _Start) -> Iterator[tuple[str, Surroundings]]:
        around, client = start.surroundings, self._client.id
        if (path := around.passed.get("PATH")) != os.environ.get("PATH"):
            around = _with_variables(around, ["PATH"])
            advice = "Give the program's full path, or set PATH in the entry's env or your login profile."
            yield f"The difference is the PATH, which in {client} is {path}. {advice}", around
        if (folder := around.folder) != self._paths.start:
            around = replace(around, folder=self._paths.start)
            yield f"The difference is the folder, since {client} starts it in {folder}. Set cwd.", around
        in_shell = self._preparer.prepare(start.entry).env
        for names in (start.entry.inputs.variables, list(in_shell)):
            if lacking := [
                each for each in names if each in os.environ and self._misses(start, around, each)
            ]:
                around = _with_variables(around, lacking)
                advice = "Use a stored secret, or put the value into the entry's env."
                yield f"The difference is that {client} lacks {_listed(lacking)}. {advice}", around

    def _misses(self, start: _Start, around: Surroundings, name: str) -> bool:
        is_asked_for = name in start.entry.inputs.variables
        return (around.variables if is_asked_for else around.passed).get(name) != os.environ[name]

    def _lacking(self, start: _Start, names: list[str]) -> list[str]:
        return [name for name in names if name in os.environ and name not in start.surroundings.variables]


def _with_variables(around: Surroundings, names: list[str]) -> Surroundings:
    ours = {name: os.environ[name] for name in names}
    return replace(around, variables=around.variables | ours, passed=around.passed | ours)
