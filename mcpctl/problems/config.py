"""What is wrong in the config files. That is all that `validate` looks for."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcpctl import shell
from mcpctl.config.aliases import main_spelling
from mcpctl.config.entries import Entry
from mcpctl.config.mistakes import server_warnings, settings_warnings, validated
from mcpctl.config.model import NEW_NAME, Settings
from mcpctl.config.paths import SERVERS, SETTINGS
from mcpctl.config.references import reference_problems
from mcpctl.config.requirement import REQUIRES
from mcpctl.config.scopes import Scope
from mcpctl.errors import Invalid, McpctlError, did_you_mean
from mcpctl.facts.config_facts import ConfigFacts
from mcpctl.formats.secret_shapes import has_secret_in_comment
from mcpctl.formats.toml.scan import line_numbers
from mcpctl.formats.values import Table, lookup, without
from mcpctl.policy import pitfalls
from mcpctl.problem import Problem, advice, broken, warning
from mcpctl.secrets.detect import literal_secrets
from mcpctl.shell import Fix, mcpctl
from mcpctl.state.sources import Declared, Source
from mcpctl.state.state import State
from mcpctl.store.ownership import DEFAULT_OWNER

UNSET = ("unset-variable", "env-file")  # This machine lacks them, and another may have them.


def in_the_teams_file(facts: ConfigFacts) -> Iterator[Problem]:
    """What is wrong on every machine. A switch for a server that only some have is not."""
    found = in_config_files(facts, with_advice=False)
    return (each for each in found if each.code not in (*UNSET, "incomplete"))


def in_config_files(facts: ConfigFacts, *, with_advice: bool) -> Iterator[Problem]:
    state = facts.state
    if message := state.missing_user_file():
        yield Problem("not-found", message, severity="warning", scope=Scope.user, file=state.paths.user_file)
    for source in state.sources():
        lines = line_numbers(source.document.text, depth=2)
        for each in _of_file(facts, source):
            yield each._replace(scope=source.scope, file=each.file or source.path)
        for each in _of_settings(source):
            yield each._replace(scope=source.scope, file=source.path, line=lines.get((SETTINGS,)))
        for entry in entries_of(state, source):
            for each in (*_of_entry(facts, entry), *(_advice_on(state, entry) if with_advice else ())):
                yield about(entry, each)._replace(line=lines.get((SERVERS, entry.name)))


def ignored_input(state: State, source: Source) -> Iterator[Problem]:
    """The tables and keys of a file that have no effect."""
    for each in (*_ignored_tables(source), *_ignored_settings(source)):
        yield each._replace(file=source.path)
    for entry in entries_of(state, source):
        yield from (about(entry, _ignored(message)) for message in server_warnings(_own(entry)))


def entries_of(state: State, source: Source) -> list[Entry]:
    """Each as that file has it, also where a later file of the same scope patches it."""
    entries = filter(None, (state.find(name, source.scope) for name in sorted(source.servers)))
    return [
        entry
        if entry.path == source.path
        else state.entry_if(Declared(source, entry.name), source.servers[entry.name])
        for entry in entries
    ]


def about(entry: Entry, problem: Problem) -> Problem:
    return problem._replace(server=entry.name, scope=entry.scope, file=entry.path)


def _own(entry: Entry) -> Table:
    """What its highest layer says."""
    return main_spelling(raw) if isinstance(raw := entry.layers[-1].raw, dict) else {}


def _ignored(what: str, lead: str = "") -> Problem:
    return Problem("ignored", lead + what, severity="warning", detail=what)


def _of_file(facts: ConfigFacts, source: Source) -> Iterator[Problem]:
    if source.error:
        cause = source.error.problem
        fix = shell.editing(cause.file) if cause.file and Path(cause.file) != source.path else None
        yield cause._replace(message=cause.detail or cause.message, severity="invalid", fix=fix)
    is_personal = source.scope.in_project and not source.scope.is_shared
    if is_personal and source.document.data and facts.is_tracked(source.path):
        fix = shell.command("git", "rm", "--cached", source.path.name)
        yield Problem("tracked", "git tracks this personal file", "To stop that:", fix, "warning")
    if source.scope.is_shared and has_secret_in_comment(source.document.text):
        yield warning("inline-secret", "a comment holds a secret in a shared file")
    yield from _ignored_tables(source)


def _ignored_tables(source: Source) -> Iterator[Problem]:
    data = source.document.data
    for key in [key for key in data if key not in (SERVERS, SETTINGS, REQUIRES)]:
        is_nested = key == "mcp" and isinstance(lookup(data, ("mcp", "servers")), dict)
        if is_nested or key.lower().replace("-", "").replace("_", "") in ("mcpservers", "mcpserver"):
            yield _ignored(f"'{key}' is not read. Servers go under [{SERVERS}.NAME]")
        elif (
            source.scope.in_project or source.is_provided
        ):  # The user file may be Codex's, with all its settings.
            yield _ignored(f"unknown key '{key}'. {did_you_mean(key, [SERVERS, SETTINGS]) or ''}".strip(". "))


def _of_settings(source: Source) -> Iterator[Problem]:
    for message in validated(Settings, source.allowed_settings)[1]:
        yield Problem("invalid", f"[{SETTINGS}] {message}", severity="invalid")
    yield from _ignored_settings(source)


def _ignored_settings(source: Source) -> Iterator[Problem]:
    yield from (_ignored(message, f"[{SETTINGS}] ") for message in settings_warnings(source.settings))
    for key in sorted(without(source.settings, *source.allowed_settings).keys() & Settings.model_fields):
        yield _ignored(f"{key} is ignored here; only the user file can set it", f"[{SETTINGS}] ")


def _of_entry(facts: ConfigFacts, entry: Entry) -> Iterator[Problem]:
    own, is_in_use = _own(entry), facts.state.is_in_use(entry)
    if entry.is_idle_patch:
        # What it patches may be in the file that cannot be read.
        yield from () if facts.state.errors(entry.scope) else [idle_patch(facts.state, entry)]
        return
    for message in entry.problems + reference_problems(own, None):
        yield Problem("invalid", message, severity="invalid")
    yield from unworkable(facts, entry)
    if is_in_use and "env_file" in own:
        for message in facts.env_files.warnings(_reading(facts.state, entry)):
            yield warning("plain-text", message)
    yield from map(_ignored, server_warnings(own))
    for reference in pitfalls.references_in_header_command(own):
        yield warning("plain-text", f"http_headers_helper is run by a shell, which does not know {reference}")
    if not NEW_NAME.fullmatch(entry.name):
        message = "some clients take only letters, digits, - and _ in a name"
        yield warning("unusual-name", message, _renaming(facts.state, entry))
    for secret in literal_secrets(own) if entry.scope.is_shared else []:
        reference = f"${{{secret.variable}}}"
        is_whole = lookup(own, tuple(secret.field.split("."))) == secret.value
        message = f"{secret.field} holds a secret in a shared file; write {reference}"
        fix = _setting(entry, secret.field, reference) if is_whole else None
        yield warning("inline-secret", message, fix)


def _advice_on(state: State, entry: Entry) -> Iterator[Problem]:
    is_judged = state.is_in_use(entry) and not entry.defects
    for pitfall, part in pitfalls.pitfalls_in(_own(entry)) if is_judged else ():
        if not pitfall.is_certain:
            message = pitfall.sentence.replace("{}", f"its entry ({part})" if part else "its entry", 1)
            verb, *arguments = pitfall.command or ("edit",)
            fix = mcpctl(verb, entry.name, *arguments, scope=entry.scope)
            yield advice(pitfall.code, message.removesuffix(":"), fix)


def unworkable(facts: ConfigFacts, entry: Entry) -> Iterator[Problem]:
    """What is valid in an entry's highest layer, and still keeps it from working."""
    own, is_in_use = _own(entry), facts.state.is_in_use(entry)
    problem = broken if is_in_use else warning
    if is_in_use:
        yield from facts.env_files.problems(_reading(facts.state, entry), own)
    if is_in_use and (refusal := forbidden(facts.state, entry)):
        yield refusal
    for text, word in pitfalls.placeholders(own) if entry.enabled else []:
        message = f"{text.field} has the placeholder {word}; put your own value there"
        yield problem("placeholder", message, _setting(entry, text.field, "VALUE"))
    if entry.enabled and facts.holds_a_command_line(str(own.get("command"))):
        message = "command holds a whole command line, and no shell splits it; use args"
        yield problem("command-line", message, _splitting(entry, own))


def forbidden(state: State, entry: Entry) -> Problem | None:
    with suppress(Invalid):  # A rule that cannot be read is a problem of its own.
        if refusal := state.forbidding_entry(entry, entry.scope):
            fix = mcpctl("disable", entry.name)
            return refusal.problem._replace(hint="Ask whoever keeps that file. Until then:", fix=fix)
    return None


def _reading(state: State, entry: Entry) -> Entry:
    """The one whose env file counts. A teammate's own patch may name it."""
    in_effect = state.find(entry.name) or entry
    return in_effect if entry.path in [layer.path for layer in in_effect.layers] else entry


def idle_patch(state: State, entry: Entry) -> Problem:
    message = f"its patch in {entry.path.name} has no effect, since no server of that name is declared"
    return Problem("incomplete", message, "To remove it:", removing(state, entry), "warning")


def removing(state: State, entry: Entry) -> Fix:
    if entry.layers[-1].is_provided:
        return shell.editing(entry.path)
    is_ours = False
    with suppress(McpctlError):
        is_ours = state.owner(entry) == DEFAULT_OWNER
    return mcpctl("remove", entry.name, scope=entry.scope, force=not is_ours)


def _renaming(state: State, entry: Entry) -> Fix:
    new, scope = "-".join(NEW_NAME.findall(entry.name)) or "NAME", entry.base.scope
    while state.scopes_with(new):
        new += f"-{scope}"
    return mcpctl("rename", entry.name, new, scope=scope if state.scopes_with(entry.name)[1:] else None)


def _setting(entry: Entry, key: str, value: str) -> Fix | None:
    """None for an item of a list, which `set` cannot name."""
    return None if key == "args" else mcpctl("set", entry.name, f"{key}={value}", scope=entry.scope)


def _splitting(entry: Entry, own: Table) -> Fix | None:
    words = pitfalls.words_of(str(own["command"]))
    if not words or own.get("args") or literal_secrets({"args": words}):
        return None
    changes = f"command={words[0]}", f"args={shlex.join(words[1:])}"
    return mcpctl("set", entry.name, *changes, scope=entry.scope)
