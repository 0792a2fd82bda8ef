import json
import sys
import time
from contextlib import suppress
from datetime import datetime

from mcpctl.cli import options, output
from mcpctl.cli.invocation import open_state
from mcpctl.cli.options import Context, option, switch
from mcpctl.config.entries import Entry
from mcpctl.errors import McpctlError
from mcpctl.shell import mcpctl
from mcpctl.state.logs import Line, LogReader
from mcpctl.state.state import State

_POLL_SECONDS = 0.2
_STYLES = {"call": "cyan", "ready": "green", "noise": "yellow", "error": "yellow"}
_STYLES |= dict.fromkeys(("exit", "failure", "refusal"), "red")


def main(
    ctx: Context,
    server: options.OptionalServer = None,
    follow: bool = switch("--follow -f", "Go on, and print each new line."),
    lines: int = option("--lines -n N", "Show this many of the last lines.", 100, min=0),
    as_json: options.Json = False,
) -> None:
    """Show the starts, exits, stderr and calls of servers.

    It has what passed through `mcpctl run` or `mcpctl serve`, with secrets masked. In a pipe, each row has
    time, name, client, event and message. With --follow, --json prints one object on each line.

    Examples:
      mcpctl logs github
      mcpctl logs -f
      mcpctl logs github -n 1000 --json | jq '.[] | select(.event == "exit")'
    """
    state = open_state(ctx, [server] if server else None)
    entry = state.find(server) if server else None
    is_of_another_project = server is not None and entry is None
    names = [server, *_former_names(state, entry)] if server else []
    reader = LogReader(state.paths.state_folder, names, None if is_of_another_project else state.paths.root)
    found = reader.new_lines()
    if server and not (entry or found):
        state.entry(server)  # It says why there is none.
    last = found[max(0, len(found) - lines) :]
    if as_json and not follow:
        output.as_json([line._asdict() for line in last])
    else:
        _print(last, as_json=as_json, with_name=server is None)
    if advice := _advice(state, entry, found):
        output.note(advice)
    while follow:
        time.sleep(_POLL_SECONDS)
        _print(reader.new_lines(), as_json=as_json, with_name=server is None)


def _former_names(state: State, entry: Entry | None) -> list[str]:
    """But for those that a server has now."""
    with suppress(McpctlError):
        names = state.renames.other_names(entry.base.path, entry.name) if entry else []
        return [name for name in names if not state.find(name)]
    return []


def _print(lines: list[Line], *, as_json: bool, with_name: bool) -> None:
    if as_json:
        sys.stdout.writelines(json.dumps(line._asdict()) + "\n" for line in lines)
    elif not output.on_terminal():
        output.table([], ([e.time, e.server, str(e.client or "-"), e.event, e.message] for e in lines))
    else:
        names = [" ".join([line.server] * with_name + [str(line.client or "-")]) for line in lines]
        width = max(map(len, names), default=0)
        for line, who in zip(lines, names, strict=True):
            lead = output.styled(output.safe(f"{_local(line.time)} {who:{width}}"), "dim")
            event = output.styled(output.safe(line.event).ljust(8), _STYLES.get(line.event, ""))
            output.data(f"{lead}  {event} " + output.safe(line.message, keep="\t"))
    sys.stdout.flush()


def _local(moment: str) -> str:
    with suppress(ValueError):
        return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"
    return moment


def _advice(state: State, entry: Entry | None, found: list[Line]) -> str | None:
    with suppress(McpctlError):  # The log is wanted most while the config is broken.
        if entry and entry.server and (starters := _who_runs_it_unseen(state, entry, found)):
            scope = entry.base.scope if entry.base.scope.is_shared else None  # A patch reaches few clients.
            fix = mcpctl("set", entry.name, "launcher=true", scope=scope)
            return (
                f"'{entry.name}' runs in {starters} without mcpctl in between, and so has no log.\n"
                f"To start it here and see: {mcpctl('check', entry.name)}\nTo keep its log: {fix}"
            )
    if not (found or entry):
        return "Nothing is logged yet. Only a server that runs through mcpctl has a log."
    return None if found else "Nothing is logged yet."


def _who_runs_it_unseen(state: State, entry: Entry, found: list[Line]) -> str:
    from mcpctl.clients.locations import SERVING_ENTRIES
    from mcpctl.clients.registry import client_named
    from mcpctl.connect.prepare import Preparer
    from mcpctl.facts.facts import Facts
    from mcpctl.plan.planner import Planner, SyncOptions

    is_relayed = Preparer(state, output.warning).is_relayed(entry)
    plan = Planner(Facts(state), SyncOptions(options.claim_of(None))).plan
    present = [each for each in plan.operations if each.name == entry.name and each.action == "unchanged"]
    was_served = found and found[-1].event != "handover"
    single = [each for each in present if each.key not in SERVING_ENTRIES]
    unseen = [client_named(str(each.client)).title for each in single if not (is_relayed and each.launcher)]
    return ", ".join(dict.fromkeys(unseen)) or ("" if present or is_relayed or was_served else "a client")
