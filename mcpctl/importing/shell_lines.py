"""Reads the command lines that READMEs give, such as `claude mcp add`. None of them is run."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from mcpctl.config.aliases import seconds_from_ms
from mcpctl.config.command_lines import command_line_of
from mcpctl.config.scopes import Scope
from mcpctl.errors import Invalid
from mcpctl.formats import documents
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import Table, compact, without

MAX_CHARACTERS = 20_000

_START = re.compile(
    r"(?:\s|#.*\n)*(?:\$ +)?(?:\w+=\S* +)*"
    r"(?:[\w-]+ +mcp |[\w-]+ +--add-mcp|(?:docker|podman|npx|uvx) +[^ =:])"
)
# The clients spell `mcp add` so much alike that one table serves all.
_OPTIONS = {
    option: meaning
    for meaning, options in {
        "scope": "-s --scope",
        "type": "-t --transport --type",
        "env": "-e --env",
        "headers": "-H --header",
        "url": "--url",
        "bearer_token_env_var": "--bearer-token-env-var",
        "clientId": "--client-id --oauth-client-id",
        "clientSecret": "--oauth-client-secret",
        "callbackPort": "--callback-port",
        "oauth_resource": "--oauth-resource",
        "tool_timeout_ms": "--timeout",
        "description": "--description",
        "enabled_tools": "--include-tools --tools",
        "disabled_tools": "--exclude-tools",
    }.items()
    for option in options.split()
}
_PAIRS = {"env": r"\w+=", "headers": r"\w[\w-]*:(?!//)"}
_NOT_CARRIED = ("--trust", "--client-secret")  # They take no value, and the import names them.
_TAKE_OPTIONS_ANYWHERE = ("gemini", "qwen")
# Outside quotes: a Windows path, whose backslashes escape nothing, and a placeholder of several words.
_LACKS_QUOTES = r"""('[^']*'|"(?:[^"\\]|\\.)*")|\b[A-Za-z]:\\[^\s'"]*|<\w[\w ./-]*>|\[\w[\w ./-]*\]"""
_SEPARATORS = "|&;\n"
_USE_ADD = "For any other command: mcpctl add NAME -- COMMAND"


class _Line(NamedTuple):
    name: str
    entry: Table  # As a README's JSON would have it.
    scope: Scope | None = None


def is_shell_text(text: str) -> bool:
    return bool(_START.match(text))


def read_lines(text: str, label: str) -> tuple[Table, Scope | None]:
    """The servers by name, and the scope that the lines ask for."""
    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"{label} is over the limit of {MAX_CHARACTERS:,} characters for command lines")
    try:
        lines = [_read(words, label) for words in _commands(text)]
    except ValueError as error:
        raise Invalid(f"{label}: {error}", _USE_ADD) from None
    servers, scopes = {line.name: line.entry for line in lines}, {line.scope for line in lines}
    if len(servers) < len(lines) or len(scopes) > 1:
        raise Invalid(f"{label} has several lines for one name, or several scopes", "Give one at a time.")
    return servers, scopes.pop()


def _commands(text: str) -> Iterator[list[str]]:
    text = "\n".join(text.splitlines()).replace("\xa0", " ")  # As a web page has its spaces.
    text = re.sub(r"[\\`^][ \t]*\n", " ", text)  # As sh, PowerShell and cmd continue a line.
    text = re.sub(r"(?m)^[ \t]*(?:#.*|\$ )", "", text)
    text = re.sub(_LACKS_QUOTES, lambda found: found[1] or shlex.quote(found[0]), text)
    text = re.sub(
        r"\$(?:\(pwd\)|\{PWD\}|PWD\b)", "${workspaceFolder}", re.sub(r"\$env:(\w+)", r"${\1}", text)
    )
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words: list[str] = []
    for word in [*lexer, "\n"]:
        if not word or word.strip(_SEPARATORS):
            words.append(word)
            continue
        words = words[: words.index("#")] if "#" in words else words
        if word.strip() not in ("", "&&", ";") or any(re.search(r"\$\(|`", each) for each in words):
            raise ValueError("only a shell can run that line")
        yield from [words] * bool(words)
        words = []


def _read(words: list[str], label: str) -> _Line:
    program, *rest = list(dropwhile(re.compile(r"\w+=").match, words)) or [""]
    if rest[:2] == ["mcp", "add"]:
        return _added(program, rest[2:])
    if rest[:2] == ["mcp", "add-json"]:
        options, plain = _sorted(program, rest[2:])
        if len(plain) != 2:
            raise ValueError("add-json takes a name and one JSON object")
        return _Line(plain[0], documents.parse(plain[1], label, JSON), _scope(options))
    if rest[:1] == ["--add-mcp"] and len(rest) == 2:
        entry = documents.parse(rest[1], label, JSON)
        return _Line(str(entry.get("name", "server")), without(entry, "name"))
    return _container(words, program, rest)


def _sorted(program: str, words: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The client's options by their meaning, and the plain words: the name, then the command or URL."""
    options: dict[str, list[str]] = defaultdict(list)
    plain, remaining, last = list[str](), iter(words), ""
    for word in remaining:
        option, sign, value = word.partition("=")
        # One -e or -H may be followed by several.
        if last in _PAIRS and re.match(_PAIRS[last], word):
            options[last].append(word)
            continue
        last = _OPTIONS.get(option, "")
        if word == "--":
            plain += remaining
        elif option in _OPTIONS:
            if (given := value if sign else next(remaining, None)) is None:
                raise ValueError(f"{option} lacks its value")
            options[_OPTIONS[option]].append(given)
        elif word in _NOT_CARRIED:
            options[word.lstrip("-")].append("")
        elif not word.startswith("-"):
            plain.append(word)
        elif len(plain) < 2 or _is_url(plain[1]):
            raise ValueError(f"mcpctl cannot tell what {option} means to {program}")
        else:  # The other clients would refuse that line. It can only be the command's own from here on.
            plain += [word] if program in _TAKE_OPTIONS_ANYWHERE else [word, *remaining]
    return options, plain


def _added(program: str, words: list[str]) -> _Line:
    options, plain = _sorted(program, words)
    name, *target = [*plain, *options.pop("url", [])] or [""]
    if not target or "=" in name or (_is_url(target[0]) and target[1:]):
        raise ValueError("`mcp add` takes a name, and then a command or one URL")
    scope, last = _scope(options), {key: values[-1] for key, values in options.items()}
    is_remote = _is_url(target[0]) or last.get("type", "stdio") != "stdio"
    entry: Table = {"url": target[0]} if is_remote else {"command": target[0]}
    entry |= {key: value or True for key, value in last.items()} | {"args": target[1:] or None}
    for key, sign in (("env", "="), ("headers", ":")):
        entry[key] = dict(_pair(each, sign) for each in options[key])
    for key in options.keys() & {"enabled_tools", "disabled_tools"}:
        tools = [tool.strip() for each in options[key] for tool in each.split(",") if tool]
        entry[key] = None if (key, tools) == ("enabled_tools", ["*"]) else tools
    for key in last.keys() & {"callbackPort", "tool_timeout_ms"}:
        entry[key] = int(last[key]) if re.fullmatch(r"[0-9]{1,12}", last[key]) else last[key]
    entry["tool_timeout_sec"] = seconds_from_ms(entry.pop("tool_timeout_ms", None))
    entry["oauth"] = compact(
        {key: entry.pop(key, None) for key in ("clientId", "clientSecret", "callbackPort")}
    )
    return _Line(name, compact(entry), scope)


def _container(words: list[str], program: str, args: list[str]) -> _Line:
    line = command_line_of({"command": program, "args": args})
    if not (line and line.runner.ecosystem == "oci" and line.first_word < len(args)):
        raise ValueError("one of its lines adds no server and runs no container")
    if line.unclear:
        raise ValueError(f"mcpctl cannot tell what {line.unclear} means to {program}")
    if line.given("-d --detach") or not line.given("-i --interactive"):
        raise ValueError(
            "without -i, or with -d, a container cannot talk to a client. Add the URL that it serves"
        )
    # No client gives it a terminal, and docker fails if it is asked to pass one on.
    own = [
        "-i" if word in ("-it", "-ti") else word
        for word in args[: line.first_word]
        if word not in ("-t", "--tty")
    ]
    start = words[: len(words) - len(args)]
    name = re.split("[:@]", args[line.first_word].rpartition("/")[2])[0]
    return _Line(name, {"command": start[0], "args": [*start[1:], *own, *args[line.first_word :]]})


def _scope(options: dict[str, list[str]]) -> Scope | None:
    word = options.pop("scope", [""])[-1]
    if word and word not in Scope.__members__:
        raise ValueError("its scope must be user, project or local")
    return Scope[word] if word else None


def _pair(text: str, sign: str) -> tuple[str, str]:
    name, found, value = text.partition(sign)
    if not found:
        raise ValueError(f"a variable or a header lacks its {sign}")
    return name.strip(), value.strip() if sign == ":" else value


def _is_url(word: str) -> bool:
    return word.startswith(("http://", "https://"))
