"""The work of `remove`."""

from dataclasses import replace

from mcpctl import shell
from mcpctl.config.paths import SERVERS, Paths, Scope
from mcpctl.edit.changes import Change, Report, all_or_nothing, change_scope, explained
from mcpctl.edit.lock_records import carry_own_tools, put_record
from mcpctl.errors import NotFound, did_you_mean
from mcpctl.state.state import Declared, State
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.ownership import Claim
from mcpctl.store.target import real
from mcpctl.store.transaction import Transaction


def remove_servers(
    transaction: Transaction,
    state: State,
    names: list[str],
    scope: Scope | None,
    claim: Claim,
    *,
    everywhere: bool,
) -> Report:
    reports = [
        _remove_everywhere(transaction, state, name, claim)
        if everywhere
        else _remove_from(transaction, state, name, scope, claim)
        for name in dict.fromkeys(names)
    ]
    return all_or_nothing(transaction, Report.of(reports))


def _remove_from(
    transaction: Transaction, state: State, name: str, scope: Scope | None, claim: Claim
) -> Report:
    report = Report([_remove(transaction, state, state.paths, scope or Scope.local, name, claim)])
    if scope in (None, Scope.local) and (main := _main_checkout_with(state, name)):
        where = f"'{name}' is in the main checkout's local file"
        hint = f"To remove it there: mcpctl remove {shell.quote(name)} -C {shell.quote(main.root)}"
        if report.changes[0].action == "unchanged":
            raise NotFound(f"{where}, not this worktree's", hint)
        report.warnings.append(f"{where} too. {hint}")
    remaining = [other for other in state.scopes_with(name) if other is not (scope or Scope.local)]
    if report.changes[0].action == "removed" and remaining:
        report.warnings.append(
            f"'{name}' is still in the {remaining[-1]} scope. --all removes it everywhere."
        )
    if report.changes[0].action == "unchanged":
        if scope is None:
            state.require_readable()
        if scope is None and remaining:
            raise NotFound(
                f"'{name}' is in the {remaining[-1]} scope, not the local one",
                f"To remove it: mcpctl remove {shell.quote(name)} --scope {remaining[-1]}",
            )
        if name not in state.names() and (suggestion := did_you_mean(name, state.names())):
            report.warnings.append(f"no server named '{name}'. {suggestion}")
    return report


def _remove_everywhere(transaction: Transaction, state: State, name: str, claim: Claim) -> Report:
    state.require_readable()
    paths, main = state.paths, _main_checkout_with(state, name)
    places = [(paths, scope) for scope in reversed(Scope) if name in state.source(scope).servers]
    places += [(main, Scope.local)] if main else []
    return Report(
        [_remove(transaction, state, *place, name, claim) for place in places or [(paths, Scope.local)]]
    )


def _main_checkout_with(state: State, name: str) -> Paths | None:
    main, own = state.main_local_source, state.paths.file(Scope.local)
    has_it = main and name in main.servers and real(main.path) != real(own)
    return state.paths.at(main.path.parent) if main and has_it else None


def _remove(
    transaction: Transaction, state: State, paths: Paths, scope: Scope, name: str, claim: Claim
) -> Change:
    target, path = paths.target(scope), (SERVERS, name)

    def change(draft: Draft) -> Change:
        action, reason = ownership.remove(draft, path, claim)
        outcome = explained(Change(name, scope, target.path, action, reason), draft, path)
        if action == "removed":
            draft.ledger.created_paths.discard((*path, "enabled"))
        elif action == "unchanged":
            outcome = replace(outcome, detail="not there")
        return (
            replace(outcome, hint="To remove it anyway, add --force.") if reason == "not-owned" else outcome
        )

    outcome = change_scope(transaction, paths, scope, change)
    source = next(each for each in state.sources() if (each.scope, each.path) == (scope, target.path))
    if source.error:
        raise source.error
    if outcome.action == "removed":
        put_record(transaction, state, Declared(source, name), {})
        carry_own_tools(transaction, state, Declared(source, name), None)
    return outcome
