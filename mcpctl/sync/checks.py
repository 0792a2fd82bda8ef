"""What --check, --strict and --locked make a sync fail on, beside the changes that it finds."""

from collections.abc import Iterable, Iterator

from mcpctl.clients import convert
from mcpctl.config.entries import Entry
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Remark, Report
from mcpctl.edit.lock_check import disagreements
from mcpctl.errors import Failed, Invalid, McpctlError, Refused
from mcpctl.facts.facts import Facts
from mcpctl.plan import sources
from mcpctl.plan.planned import Operation
from mcpctl.plan.planner import Planner, SyncOptions
from mcpctl.problem import Problem
from mcpctl.problems import config
from mcpctl.problems.diagnosis import Diagnosis
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.sources import Source
from mcpctl.state.state import State
from mcpctl.sync import gate
from mcpctl.sync.sync import sync


def checked_sync(
    edit: Edit, state: State, options: SyncOptions, *, strict: bool, locked: bool
) -> tuple[Report, Diagnosis]:
    is_check, scope = options.only_looking, options.scope
    missing = state.missing_user_file()
    if options.is_gate:
        state = gate.as_a_clone(state, has_ledgers=not is_check)
    unlocked = _unlocked(state, scope) if locked else []
    options = options if is_check else options._replace(held_back=_entries_of(state, unlocked))
    diagnosis = Diagnosis(Facts(state), options)
    report = sync(edit, diagnosis)
    report.extend(_on_the_config(diagnosis, strict=strict))
    report.errors += _on_the_lock(state, unlocked)
    if report.fix:
        report.fix = sum(_fixes_in(report.errors), Fix()) + report.fix
    if missing and is_check:
        report.errors.append(Failed(missing, code="not-found", file=state.paths.user_file))
    else:
        report.warnings += filter(None, [missing])
        report.errors += _nothing_to_check(diagnosis) if is_check or options.is_gate else ()
    after = edit.state if is_check else edit.state_after
    if options.is_gate:
        report.warnings += gate.untracked_files(after, options)
    if strict and not is_check:
        report.errors += _left_over(gate.as_a_clone(after) if options.is_gate else after, options, report)
    return report, diagnosis


def _fixes_in(errors: list[McpctlError]) -> Iterable[Fix]:
    """Those that must come before a sync."""
    return dict.fromkeys(each.problem.fix for each in errors if each.problem.fix and isinstance(each, Failed))


def _sources_of(state: State, scope: Scope | None) -> list[Source]:
    return [each for each in state.sources() if scope is None or scope.in_project == each.scope.in_project]


def _nothing_to_check(diagnosis: Diagnosis) -> Iterator[McpctlError]:
    """In the wrong folder or on a bare machine, a check would else pass whatever is declared."""
    facts, options = diagnosis.facts, diagnosis.options
    files = [each.path for each in _sources_of(facts.state, options.scope)]
    if diagnosis.errors or (diagnosis.operations and not options.is_gate):
        return
    if all(sources.went_missing(facts, file) for file in files):
        what = "git tracks no .mcp.toml here" if options.is_gate else "no config file was found"
        yield Failed(f"there is nothing to check, since {what}", code="not-found")
    elif not diagnosis.plan.locations:
        what = "git tracks no client's file" if options.is_gate else "no client was found"
        hint = "Name the clients in the `clients` setting of [mcpctl], or with --client."
        yield Failed(f"there is nothing to check, since {what}", hint, code="no-client")


def _on_the_config(diagnosis: Diagnosis, *, strict: bool) -> Report:
    """--strict validates the team's file, where that is named. Of the others, only what is ignored counts."""
    report, state, scope = Report(), diagnosis.facts.state, diagnosis.options.scope
    told = {
        ("invalid", None),
        *(("invalid", each.name) for each in diagnosis.candidates.invalid),
    }  # By the plan.
    told |= {("forbidden", each.name) for each in diagnosis.candidates.forbidden}
    for source in [each for each in _sources_of(state, scope) if not each.error]:
        if strict and source.scope.is_shared and scope is Scope.project:
            found = config.in_the_teams_file(Facts(state.shared_part()))
            report.errors += [_as_error(each) for each in found if (each.code, each.server) not in told]
        elif ignored := list(config.ignored_input(state, source)):
            report.remarks += [Remark(f"{{}}: {one.detail}", one.server or str(one.file)) for one in ignored]
            message, fix = "--strict fails on input that is ignored", mcpctl("edit", scope=source.scope)
            report.errors += [Failed(message, "To correct it:", fix=fix, code="ignored")] * strict
    return report


def _as_error(problem: Problem) -> McpctlError:
    place = ":".join(str(each) for each in (problem.file, problem.line) if each)
    message = ": ".join(filter(None, [place, problem.server, problem.message]))
    fix = problem.fix or mcpctl("edit", scope=Scope.project)
    kind = Invalid if problem.severity == "invalid" else Failed
    return kind(message).but(**problem._replace(message=message, hint="To correct it:", fix=fix)._asdict())


def _unlocked(state: State, scope: Scope | None) -> list[Change]:
    """While a config file cannot be read, the plan reports that."""
    scopes = dict.fromkeys(each.scope for each in _sources_of(state, scope))
    return [] if state.errors() else [one for each in scopes for one in disagreements(state, [], each)]


def _on_the_lock(state: State, changes: list[Change]) -> Iterator[McpctlError]:
    scopes = {each.scope for each in changes}
    fix = mcpctl("lock", scope=scopes.pop() if len(scopes) == 1 else None)
    if any(map(state.trust.pending, _entries_of(state, changes))):
        fix = mcpctl("trust") + fix
    for each in changes:
        error = Failed(f"{each.path}: '{each.name}' {each.detail}", code=each.reason)
        error = error.but(server=each.name, scope=each.scope, file=each.path)
        yield error.but(hint="To mend that:", fix=fix) if each is changes[-1] else error


def _entries_of(state: State, changes: list[Change]) -> list[Entry]:
    found = (state.find(each.name, each.scope) for each in changes if each.action != "removed")
    return [each for each in found if each and not each.defects]


def _left_over(after: State, options: SyncOptions, report: Report) -> Iterator[McpctlError]:
    """What a --strict check would still find after this sync, which takes away nothing of another's."""
    facts = Facts(after)
    plan = Planner(facts, options._replace(only_looking=True, prune=True)).plan
    told = {(each.path, each.name) for each in report.changes if each.problem}
    for each in {(each.path, each.name): each for each in plan.operations}.values():
        if each.is_write and facts.exists(each.path) and (each.path, each.name) not in told:
            yield _left(each, options).but(server=each.name, client=each.client, file=each.path)


def _left(operation: Operation, options: SyncOptions) -> McpctlError:
    name, where = operation.name, f"'{operation.name}' in {operation.path}"
    declaring = mcpctl("import", client=operation.client, only=convert.usable_name(name))
    if operation.action == "removed":
        fix = options.command(scope=options.scope, strict=True, prune=True)
        hint = f"To declare it: {declaring}\nTo remove it:"
        return Refused(f"{where} is not declared", hint, fix=fix, code="not-declared")
    declaring = mcpctl("import", client=operation.client, only=name, on_conflict="take")
    fix = options.command(scope=options.scope, strict=True, force=True)
    hint = f"To declare them: {declaring}\nTo drop them:"
    return Refused(f"{where} has keys that are not declared", hint, fix=fix, code="modified")
