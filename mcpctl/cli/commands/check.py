from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from mcpctl.cli import options, output, tool_diff
from mcpctl.cli.connecting import cost_of, open_preparer, run_async, waiting
from mcpctl.cli.invocation import Exit, exit_code
from mcpctl.cli.options import Context, option, switch
from mcpctl.config.entries import Entry
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import Failed
from mcpctl.formats.values import Table
from mcpctl.state.state import State

if TYPE_CHECKING:
    from mcpctl.connect.check import Examine, Verdict

_STYLES = {"ok": "green", "failed": "red", "changed": "red", "disabled": "dim", "inactive": "dim"}
_SHORT_NAME = 50  # Of a server and a tool together. It fits every client, so none need be loaded.


def main(
    ctx: Context,
    servers: options.ServerNames = None,
    required: bool = switch("--required", "Check only servers with `required = true`."),
    client: str | None = option("ID", "Start them from this client's file, as that client would."),
    owner: options.Owner = None,
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """Connect to the servers and say whether they work.

    Exits 0 only when all are well, and the tools of each locked server are as the lock has them. In a pipe,
    each row has name, status, protocol, tools, time, the server's version, and an estimate of the tokens
    that its tools take.

    Examples:
      mcpctl check
      mcpctl check github --json
      mcpctl check --required
      mcpctl check --client claude-desktop
    """
    from mcpctl.connect.check import as_declared, check_all

    preparer = open_preparer(ctx, servers, show_secrets=show_secrets)
    state = preparer.state
    named = [state.entry(name) for name in dict.fromkeys(servers or [])]
    entries = named or [entry for entry in state.entries() if not entry.is_idle_patch]
    entries = [entry for entry in entries if not required or entry.config.get("required")]
    examine: Examine = partial(as_declared, preparer)
    if client:
        from mcpctl.client_check.as_client import AsClient

        as_client = AsClient(preparer, client, options.claim_of(owner))
        examine, entries = as_client.examine, list(map(as_client.its_version_of, entries))
        entries = entries if named else list(filter(as_client.is_meant_for_it, entries))
    with _progress(preparer, entries) as on_done:
        verdicts = run_async(lambda: check_all(preparer, entries, examine, on_done, named=bool(named)))
    _warn_of_long_names(state, verdicts, client)

    if as_json:
        output.as_json(list(map(_as_json, verdicts)))
    elif verdicts:
        _print(verdicts)
    else:
        output.note("No servers to check.")
    errors = [verdict.error.about(verdict.entry.name) for verdict in verdicts if verdict.error]
    errors += [Failed(f"'{entry.name}' is disabled") for entry in entries if named and not entry.enabled]
    if mildest := min(errors, key=exit_code, default=None):
        raise Exit(exit_code(mildest), mildest.problem)


def _warn_of_long_names(state: State, verdicts: list["Verdict"], client_id: str | None) -> None:
    suspects = [
        each for each in verdicts if any(len(each.entry.name + tool) > _SHORT_NAME for tool in each.tools)
    ]
    if suspects:
        from mcpctl.client_check.tool_names import clients_to_ask, too_long

        clients = clients_to_ask(state, client_id)
        for verdict in suspects:
            verdict.warnings += too_long(verdict.entry, verdict.tools, clients)


@contextmanager
def _progress(preparer: Preparer, entries: list[Entry]) -> Iterator[Callable[["Verdict"], None]]:
    names = [entry.name for entry in entries]

    def line() -> str:
        return f"{len(entries) - len(names)} of {len(entries)} checked, waiting for {', '.join(names[:4])}"

    def on_done(verdict: "Verdict") -> None:
        names.remove(verdict.entry.name)
        show(line())

    with waiting(line(), preparer, entries) as show:
        yield on_done


def _as_json(verdict: "Verdict") -> Table:
    error = verdict.error
    return {
        "name": verdict.entry.name,
        "status": verdict.status,
        "scope": verdict.entry.scope,
        "transport": verdict.entry.transport,
        "protocol_version": verdict.protocol_version,
        "tool_count": verdict.tool_count,
        "duration_ms": None if verdict.seconds is None else round(verdict.seconds * 1000),
        "error": error and error.message,
        "hint": error and error.hint,
        "stderr": error.quoted if error else [],
        "warnings": verdict.warnings,
        "server_version": verdict.server_version,
        "tokens": verdict.tokens,
        "differences": list(map(tool_diff.as_json, verdict.differences)),
    }


def _print(verdicts: list["Verdict"]) -> None:
    rows: list[list[output.Cell]] = [
        [
            (verdict.entry.name, "bold"),
            (verdict.status, _STYLES.get(verdict.status, "yellow")),
            verdict.protocol_version or "-",
            "-" if verdict.tool_count is None else str(verdict.tool_count),
            "-" if verdict.seconds is None else f"{verdict.seconds:.2f} s",
            verdict.server_version or "-",
            "-" if verdict.tokens is None else str(verdict.tokens),
        ]
        for verdict in verdicts
    ]
    output.table(["NAME", "STATUS", "PROTOCOL", "TOOLS", "TIME", "VERSION", "TOKENS"], rows)
    if tools := sum(verdict.tool_count or 0 for verdict in verdicts):
        output.note(cost_of(tools, sum(verdict.tokens or 0 for verdict in verdicts)))
    for verdict in verdicts:
        for text in verdict.warnings:
            output.warning(f"{verdict.entry.name}: {text}")
        if verdict.error:
            output.failure(verdict.error.about(verdict.entry.name))
        tool_diff.show([each for each in verdict.differences if each.kind != "missing"])
