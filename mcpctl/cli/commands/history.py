from datetime import datetime
from pathlib import Path

from mcpctl.cli import options, output
from mcpctl.cli.diff import diff
from mcpctl.cli.help import COMMON
from mcpctl.cli.invocation import open_state
from mcpctl.cli.options import Context, switch
from mcpctl.errors import BadUsage
from mcpctl.formats.values import Table
from mcpctl.secrets.vault import Vault
from mcpctl.state.state import State
from mcpctl.store.history import History, Recorded
from mcpctl.undo.recorded import changes_of, excerpt_of, opened, sound


def main(
    ctx: Context,
    number: options.CommandId = None,
    clear: bool = switch(
        "--clear", "Forget them all, and the former values of secrets. This cannot be undone."
    ),
    dry_run: bool = switch("--dry-run", "With --clear, only count them.", rich_help_panel=COMMON),
    show_secrets: options.ShowSecrets = False,
    as_json: options.Json = False,
) -> None:
    """List the commands that changed something, or show one.

    The newest is first. In a pipe, each row has id, time, state, number of changes, command and project.

    Examples:
      mcpctl history
      mcpctl history 12
      mcpctl history --clear
    """
    state = open_state(ctx)
    history = History(state.paths.state_folder)
    if clear and number is not None:
        raise BadUsage("--clear forgets every command, and takes no ID")
    if clear:
        _clear(state, history, dry_run, as_json)
    elif number is not None:
        _show(opened(state, sound(history, history[number])), show_secrets, as_json)
    elif as_json:
        output.as_json([_as_json(sound(history, each)) for each in history])
    elif rows := [_row(sound(history, each)) for each in history]:
        headers = ["ID", "TIME", "STATE", "CHANGES", "COMMAND"]
        output.table(headers, [row[:-1] for row in rows] if output.on_terminal() else rows, clip_last=True)
    else:
        output.note("The history is empty.")


def _clear(state: State, history: History, dry_run: bool, as_json: bool) -> None:
    if not dry_run:
        Vault(state).forget_history()
    count = len(history) if dry_run else history.clear()
    output.note(f"{'Would forget' if dry_run else 'Forgot'} {output.count(count, 'command')}.")
    if as_json:
        output.as_json([])


def _show(recorded: Recorded, show_secrets: bool, as_json: bool) -> None:
    command = recorded.command
    diffs = [
        diff(Path(file.path), *excerpt_of(file), show_secrets=show_secrets)
        for file in command.files
        if any(holder.names for holder in file.holders)
    ]
    if as_json:
        output.as_json([_as_json(recorded) | {"diffs": diffs}])
        return
    output.note(f"`{command.line}`, run in {command.folder} at {_time(recorded)} ({_state(recorded)})")
    for text in diffs:
        output.diff(text)


def _state(recorded: Recorded) -> str:
    return "undone" if recorded.is_undone else "done" if recorded.is_finished else "interrupted"


def _time(recorded: Recorded) -> str:
    time = recorded.command.time
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}" if output.on_terminal() else time


def _row(recorded: Recorded) -> list[output.Cell]:
    command, state = recorded.command, _state(recorded)
    return [
        (str(recorded.id), "bold"),
        _time(recorded),
        (state, {"undone": "dim", "interrupted": "yellow"}.get(state, "")),
        str(sum(len(holder.names) for file in command.files for holder in file.holders)),
        command.line + (f" # takes back {command.undoes}" if command.undoes else ""),
        command.folder,
    ]


def _as_json(recorded: Recorded) -> Table:
    command = recorded.command
    fields = ("name", "scope", "path", "action", "client")
    return {
        "id": recorded.id,
        "time": command.time,
        "command": command.line,
        "changes": [{field: getattr(change, field) for field in fields} for change in changes_of(command)],
        "state": _state(recorded),
        "undoes": command.undoes,
        "project": command.folder,
    }
