"""The work of `remove`."""

from pathlib import Path

from mcpctl.config.entries import is_patch
from mcpctl.config.paths import SERVERS
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Change, Edit, Report, never_written, ownership_refusal
from mcpctl.edit.lock_records import carry_own_tools, drop_record
from mcpctl.errors import NotFound, Refused, did_you_mean
from mcpctl.policy.restrictions import restricts
from mcpctl.shell import mcpctl
from mcpctl.state.sources import Declared, Source
from mcpctl.state.state import State
from mcpctl.store import ownership
from mcpctl.store.draft import Draft
from mcpctl.store.target import real


def remove_servers(edit: Edit, scopes: dict[str, Scope | None], *, everywhere: bool) -> Report:
    reports = [
        _remove_everywhere(edit, name) if everywhere else _remove_from(edit, name, scope)
        for name, scope in scopes.items()
    ]
    return edit.all_or_nothing(Report.of(reports))


def _remove_from(edit: Edit, name: str, scope: Scope | None) -> Report:
    state = edit.state
    if scope is None:
        _refuse_to_lift_a_restriction(state, name)
    report = Report([_remove(edit, state.source(scope or Scope.local), name)])
    if (provided := _provider_of(state, name)) and report.changes[0].action == "removed":
        report.warnings.append(f"'{name}' is still in {provided}.")
    elif provided and report.changes[0].action == "unchanged" and scope in (None, Scope.user):
        raise never_written(provided, name)
    if scope in (None, Scope.local) and (main := _main_checkout_with(state, name)):
        where = f"'{name}' is in the main checkout's local file"
        hint = f"To remove it there: {mcpctl('remove', name, C=main.path.parent)}"
        if report.changes[0].action == "unchanged":
            raise NotFound(f"{where}, not this worktree's", hint)
        report.warnings.append(f"{where} too. {hint}")
    remaining = [other for other in state.scopes_with(name) if other is not (scope or Scope.local)]
    if report.changes[0].action == "removed" and remaining and not provided:
        report.warnings.append(
            f"'{name}' is still in the {remaining[-1]} scope. --all removes it everywhere."
        )
    if report.changes[0].action == "unchanged":
        if scope is None:
            state.require_readable()
        if scope is None and remaining:
            raise NotFound(
                f"'{name}' is in the {remaining[-1]} scope, not the local one",
                f"To remove it: {mcpctl('remove', name, scope=remaining[-1])}",
            )
        if name not in state.names() and (suggestion := did_you_mean(name, state.names())):
            report.warnings.append(f"no server named '{name}'. {suggestion}")
    return report


def _refuse_to_lift_a_restriction(state: State, name: str) -> None:
    """Whoever removes a server that they have switched off does not mean to get it back."""
    own, below = (None, None) if state.errors() else (state.find(name), state.find(name, Scope.project))
    if not (own and below and own.base.scope is not Scope.local and restricts(below, own, [])):
        return
    message = f"'{name}' is declared in {below.base.path}, and your local patch only restricts it"
    hint = "To lift that, add --scope local."
    if _provider_of(state, name):
        raise Refused(message, hint)
    hint += f" To remove the server for {below.base.scope.whom}:"
    raise Refused(message, hint, fix=mcpctl("remove", name, all=True))


def _remove_everywhere(edit: Edit, name: str) -> Report:
    state = edit.state
    state.require_readable()
    if provided := _provider_of(state, name):  # Its patches stay, since they may restrict it.
        raise never_written(provided, name)
    sources = [source for source in map(state.source, reversed(Scope)) if name in source.servers]
    sources += filter(None, [_main_checkout_with(state, name)])
    return Report([_remove(edit, source, name) for source in sources or [state.source(Scope.local)]])


def _provider_of(state: State, name: str) -> Path | None:
    sources = reversed(state.sources_with(name))
    return next(
        (each.path for each in sources if each.is_provided and not is_patch(each.servers[name])), None
    )


def _main_checkout_with(state: State, name: str) -> Source | None:
    main, own = state.main_local_source, state.paths.file(Scope.local)
    return main if main and name in main.servers and real(main.path) != real(own) else None


def _remove(edit: Edit, source: Source, name: str) -> Change:
    path = (SERVERS, name)

    def change(draft: Draft) -> Change:
        action, reason = ownership.remove(draft, path, edit.claim_on(source, name))
        if action == "removed":
            draft.ledger.created_paths.discard((*path, "enabled"))
        hint = "To remove it anyway, add --force." if reason == "not-owned" else None
        problem, subject = ownership_refusal(reason, draft, path, hint)
        note = "not there" if action == "unchanged" else None
        return Change(name, source.scope, source.path, action, problem, subject, note)

    outcome = edit.change_servers(source, change)
    if source.error:
        raise source.error
    if outcome.action == "removed":
        drop_record(edit, Declared(source, name))
        carry_own_tools(edit, Declared(source, name), None)
    return outcome
