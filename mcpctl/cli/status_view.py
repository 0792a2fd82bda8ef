"""How `status` looks to a person."""

import shutil
from collections import defaultdict

from mcpctl.cli import output
from mcpctl.cli.views import change_text
from mcpctl.config.scopes import Scope
from mcpctl.sync.status import FileFound, Presence

_STYLES = {
    **dict.fromkeys(("in-sync", "launcher"), "green"),
    **dict.fromkeys(("edited", "clash", "blocked", "broken", "forbidden"), "red"),
    **dict.fromkeys(("not-ours", "unchecked", "skipped", "off", "-"), "dim"),
}
_WELL = ("in-sync", "launcher", "off")
_WIDEST_WORD, _WIDEST_NAME = len("untrusted"), 26

Words = dict[tuple[str, Scope], dict[str, str]]  # For each server, by client.


def print_states(presences: list[Presence], files: list[FileFound]) -> None:
    """A column for each client while they fit, and else a line for each state."""
    words = _words(presences)
    clients = sorted({each.client for each in presences} | {file.client for file in files})
    if not words:
        return
    widths = [min(_WIDEST_NAME, max(len(name) for name, _ in words)), len(Scope.project)]
    widths += [max(len(client), _WIDEST_WORD) for client in clients]
    fits = sum(widths) + 2 * len(widths) <= shutil.get_terminal_size().columns
    (_print_grid if fits else _print_by_state)(words, clients)
    output.data("")


def _words(presences: list[Presence]) -> Words:
    """A project's and a local entry of one name share a row, where what needs attention shows first."""
    local = {each.name for each in presences if each.scope is Scope.local}
    words: Words = defaultdict(dict)
    for each in sorted(presences, key=lambda each: (each.word not in _WELL, each.scope is Scope.local)):
        scope = Scope.local if each.scope is Scope.project and each.name in local else each.scope
        words[each.name, scope][each.client] = each.word
    return dict(sorted(words.items()))


def _cell(word: str) -> output.Cell:
    return word, _STYLES.get(word, "yellow")


def _print_grid(words: Words, clients: list[str]) -> None:
    rows: list[list[output.Cell]] = [
        [(name, "bold"), scope, *(_cell(by_client.get(client, "-")) for client in clients)]
        for (name, scope), by_client in words.items()
    ]
    output.table(["NAME", "SCOPE", *clients], rows)


def _print_by_state(words: Words, clients: list[str]) -> None:
    rows: list[list[output.Cell]] = []
    for (name, scope), by_client in words.items():
        having = defaultdict(list)
        for client in sorted(by_client):
            having[by_client[client]].append(client)
        groups = sorted(having.items(), key=lambda group: len(group[1]))
        for index, (word, those) in enumerate(groups):
            is_the_rest = index == len(groups) - 1 and len(by_client) == len(clients) and len(those) > 3
            listed = f"{'the other' if index else 'all'} {len(those)}" if is_the_rest else ", ".join(those)
            rows.append([("" if index else name, "bold"), "" if index else scope, _cell(word), listed])
    output.table(["NAME", "SCOPE", "STATE", "CLIENTS"], rows)


def print_files(files: list[FileFound]) -> None:
    found = dict.fromkeys((each.client, output.short_path(each.path)) for each in files if each.exists)
    if found:
        output.table(["CLIENT", "FILE FOUND"], found)


def explain(presences: list[Presence]) -> None:
    for each in presences:
        if each.word == "forbidden":
            where = f"{each.client}, for {each.project}" if each.project else each.client
            output.warning(f"'{each.name}' is in {where}, and {each.server.forbidden}.")
        elif each.word == "blocked":
            mending = f" To mend that: {each.fix}" if each.fix else ""
            output.warning(f"'{each.name}' is blocked in {each.client}, since {each.blocked}.{mending}")
        elif each.word == "edited":
            output.warning(f"'{each.name}' was edited in {each.client}.")
            lines = [*map(change_text, each.differences), f"To overwrite that: {each.fix}"]
            for line in lines + [f"To keep it: {each.keep}"] * bool(each.keep):
                output.indented(line, 2)
    if output.on_terminal() and any(each.word in ("broken", "untrusted", "waiting") for each in presences):
        output.note("For why a server does not work yet, and what mends that: mcpctl doctor")
