"""Puts right what cannot work as it was pasted, where there is no doubt of what was meant."""

import re
from collections.abc import Callable
from functools import partial
from itertools import dropwhile

from mcpctl.config.command_lines import command_line_of
from mcpctl.config.references import (
    HOME_FOLDER,
    VARIABLE_NAME,
    WORKSPACE,
    Text,
    escape,
    map_texts,
    parse_leniently,
    references_in,
)
from mcpctl.config.runners import BATCH_FILES, CONTAINER_RUNNERS, program_name
from mcpctl.edit.changes import Remark
from mcpctl.formats.values import Table, table_at, without
from mcpctl.policy.pitfalls import LEADING_TILDE, PERCENT_VARIABLE, holds_a_command_line, words_of
from mcpctl.system.batch import PATH_ALONE

_UNWRAPPED = "mended {}: cmd /c is taken off, and sync adds it for the clients that need it."
_SPLIT = "mended {}: its command was a whole line, and is split into command and args."
_LIFTED = "mended {}: what was set before the command is in env now."
_THAWED = "mended {}: that was plain text, and now refers to the variable."
_LEFT_TO_SERVER = (
    "mended {}: an argument names the entry's own variable, and is left for the server to expand."
)
_FORWARDED = "mended {}: the container asks for each variable, so env_vars now passes it on."
_AT_HOME = "mended {}: no shell expands the ~ of an argument, so that now refers to your home folder."
_IN_PROJECT = "mended {}: only Claude Code sets that variable, so ${workspaceFolder} stands in its place."

_FROZEN = rf"\$\$\{{(?:env:|process\.env\.)?(?P<braced>{VARIABLE_NAME.pattern})(?P<default>:-[^${{}}]*)?\}}"
# At the start of a word alone, since a password may have a $ anywhere.
_BARE = r"(?<![^\s=:/])\$(?P<bare>[A-Z][A-Z0-9_]+)(?=$|[\s/:&@])|" + PERCENT_VARIABLE
_CLAUDES_PROJECT = r"(?<!\$)\$\{CLAUDE_PROJECT_DIR(?::-[^${}]*)?\}"
_SHELLS = {"sh", "bash", "zsh", "fish", "dash", "pwsh", "powershell", "cmd"}
_SCRIPT = re.compile(r'(?i)[&|<>^%]|^"|^(?:call|cd|chcp|echo|for|if|pushd|set|start|type)(?:\s|$)')
# cmd.exe may find such a file in the current folder, where mcpctl does not look.
_NAMED_FILE = re.compile(rf"(?i)(?!(?:{'|'.join(BATCH_FILES)})\.)[\w.-]+\.(?:cmd|bat|exe)(?:\s|$)")
_CONTAINER_VARIABLE = re.compile(r"(?:^| )(?:-e ?|--env[ =])([A-Z_][A-Z0-9_]*)(?= |$)")


Mended = tuple[Table, list[str]]  # With a detail for each thing that was changed.


def mended(
    name: str, config: Table, *, is_imported: bool, is_for_team: bool = False
) -> tuple[Table, list[Remark]]:
    """For a valid entry. A `$${` that the user typed is meant as plain text, and an import's is not."""
    remarks = []
    steps: list[tuple[str, Callable[[Table], Mended]]] = [
        (_UNWRAPPED, partial(_unwrap, is_imported or is_for_team)),
        (_SPLIT, _split_command),
        (_LIFTED, _lift_variables),
        (_FORWARDED, _forward_to_container),
        (_THAWED, partial(_thaw, f"{_FROZEN}|{_BARE}" if is_imported else _BARE)),
        (_LEFT_TO_SERVER, _leave_own_variables),
    ]
    if is_imported:
        steps += [(_AT_HOME, _expand_tilde), (_IN_PROJECT, _name_the_project)]
    for sentence, mend in steps:
        config, details = mend(config)
        remarks += [Remark(sentence, name, detail) for detail in details]
    return config, remarks


def without_cmd(config: Table) -> Table:
    """The program that `cmd /c` starts, if that is all that it does."""
    args = config.get("args")
    if program_name(str(config.get("command"))) != "cmd" or not isinstance(args, list):
        return config
    words = list(dropwhile(lambda word: word.lower() in ("/d", "/s", "/q"), map(str, args)))
    if len(words) < 2 or words.pop(0).lower() != "/c" or _SCRIPT.search(" ".join(words)):
        return config
    given = table_at(config, ("env",))
    env = without(given, *PATH_ALONE)
    if env == given and _NAMED_FILE.match(words[0]):
        return config
    inner = config | {"command": words[0], "args": words[1:], "env": env}
    return {key: value for key, value in inner.items() if value or key not in ("args", "env")}


def _unwrap(is_wanted: bool, config: Table) -> Mended:
    """A whole line may stand before the `/c`, and after it."""
    split, _ = _split_command(config)
    inner = without_cmd(split)
    return (inner, [""]) if is_wanted and inner is not split else (config, [])


def _split_command(config: Table) -> Mended:
    if not (holds_a_command_line(config.get("command")) and (words := words_of(config["command"]))):
        return config, []
    split = {"command": words[0], "args": words[1:] + config.get("args", [])}
    return split | config | split, [""]


def _lift_variables(config: Table) -> Mended:
    """As a shell takes them before a command, and as Claude Code takes several after one -e."""
    words, env = [config.get("command", ""), *config.get("args", [])], {}
    while words[1:] and (match := re.fullmatch(rf"(?s)({VARIABLE_NAME.pattern})=(.*)", words[0])):
        env[match[1]], words = match[2], words[1:]
    if not env:
        return config, []
    lifted = {"command": words[0], "args": words[1:], "env": config.get("env", {}) | env}
    return {key: value for key, value in (config | lifted).items() if (key, value) != ("args", [])}, list(env)


def _forward_to_container(config: Table) -> Mended:
    args = config.get("args", [])
    runs_one = program_name(config.get("command", "")) in CONTAINER_RUNNERS and "run" in args
    asked = _CONTAINER_VARIABLE.findall(" ".join(args)) if runs_one and not config.get("inherit_env") else []
    lacking = [name for name in dict.fromkeys(asked) if name not in _own_variables(config)]
    return (config | {"env_vars": config.get("env_vars", []) + lacking} if lacking else config), lacking


def _thaw(plain_variable: str, config: Table) -> Mended:
    """A shell expands its own arguments, and so may a program that is given the variable."""
    runs_a_shell, names = _runs_one_of(_SHELLS, config), []

    def reference(text: Text, match: re.Match[str]) -> str:
        found = match.groupdict()
        name = found.get("braced") or found["bare"] or found["percent"]
        if not text.expands or (text.path == ("args",) and (runs_a_shell or name in _own_variables(config))):
            return match[0]
        names.append(f"${name}")
        return f"${{{name}{found.get('default') or ''}}}"

    return map_texts(config, lambda text: re.sub(plain_variable, partial(reference, text), text.value)), names


def _leave_own_variables(config: Table) -> Mended:
    """As bridges to HTTP document it: the value stays off the command line, and the bridge reads it."""
    found = []
    for name, value in config.get("env", {}).items():
        written, args = f"${{{name}}}", config.get("args", [])
        left = [re.sub(rf"(?<!\$){re.escape(written)}", lambda match: escape(match[0]), arg) for arg in args]
        if left != args and name not in [each.name for each in references_in(parse_leniently(value))]:
            config = config | {"args": left}
            found.append(written)
    return config, found


def _expand_tilde(config: Table) -> Mended:
    """In a container's own arguments, and on another machine, it means another home."""
    args, line = config.get("args", []), command_line_of(config)
    ours = args[: line.first_word] if line and line.runner.ecosystem == "oci" else args
    found = [word for word in ours if re.match(LEADING_TILDE, word)]
    if not found or _runs_one_of({*_SHELLS, "ssh", "wsl", "kubectl"}, config):
        return config, []
    if not line and _runs_one_of(set(CONTAINER_RUNNERS), config):
        return config, []
    at_home = [word.replace("~", HOME_FOLDER, 1) if word in found else word for word in ours]
    return config | {"args": at_home + args[len(ours) :]}, ["~"]


def _name_the_project(config: Table) -> Mended:
    def renamed(text: Text) -> str:
        return re.sub(_CLAUDES_PROJECT, f"${{{WORKSPACE}}}", text.value) if text.expands else text.value

    changed = map_texts(config, renamed)
    return changed, ["${CLAUDE_PROJECT_DIR}"] * (changed != config)


def _runs_one_of(programs: set[str], config: Table) -> bool:
    return not programs.isdisjoint(map(program_name, [config.get("command", ""), *config.get("args", [])]))


def _own_variables(config: Table) -> set[str]:
    return {*config.get("env", {}), *config.get("env_vars", [])}
