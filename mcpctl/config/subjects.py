"""What an entry starts, fetches or contacts, as parsed things that a rule of `allow` or `deny` can match."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from mcpctl.config.command_lines import CommandLine, command_line_of
from mcpctl.config.packages import seems_to_fetch, specs_in
from mcpctl.config.runners import PODMAN, UV_RUN, Ecosystem
from mcpctl.config.session_variables import changes_what_runs
from mcpctl.formats.values import Table, table_at

Kind = Ecosystem | Literal["http", "https", "command", "unclear"]

PORTS = {"http": "80", "https": "443"}
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_REFERENCE = re.compile(r"\$[{<]")
# Any other option of npm's or Python's runners may choose other code than the package's own.
_HARMLESS_OPTIONS = """-y --yes -q --quiet --silent -v --verbose --loglevel --offline --prefer-offline --bun
    --prefer-online --before --exclude-newer --min-release-age --no-audit --no-fund --no-color --no-progress
    --no-update-notifier --ignore-scripts --no-cache --refresh --isolated --native-tls --system-certs"""
_CHOOSES_CODE = re.compile(r"(?i)(?:P?NPM_CONFIG|BUN_CONFIG|YARN|COREPACK|UV|PIPX?)_.+")
_HARMLESS_VARIABLE = re.compile(
    r"(?i).*(?:_AUTH|TOKEN|PASSWORD|USERNAME|LINK_MODE|COLOR|PROGRESS|LOGLEVEL|TIMEOUT|NATIVE_TLS|NOTIFIER|YES)"
)


class Subject(NamedTuple):
    kind: Kind
    name: str  # Of a package, or the path of a program, a URL or an image. For an unclear one, what it is.
    host: str = ""
    port: str = ""

    def __str__(self) -> str:
        """Without a URL's path, which may hold a secret."""
        host = f"{self.host}:{self.port}" if self.port not in ("", PORTS.get(self.kind)) else self.host
        if self.kind in PORTS:
            return f"{self.kind}://{host}"
        return (
            self.name
            if self.kind == "unclear"
            else f"{self.kind}:{'/'.join(filter(None, [host, self.name]))}"
        )


def subjects_of(config: Table) -> list[Subject]:
    """An `allow` must cover each of them, and covers none that is unclear."""
    if "command" not in config:
        return [url_subject(str(config.get("url")))]
    line, args = command_line_of(config), config.get("args", [])
    variables = table_at(config, ("env",)) | (line.variables if line else {})
    found = [one for name, value in variables.items() for one in _of_variable(name, str(value))]
    if line is None:
        words = [config["command"], *(args if isinstance(args, list) else [])]
        unread = [_unclear("a package that it seems to fetch")] if seems_to_fetch(words) else []
        return [_program(str(config["command"])), *unread, *found]
    programs = [_program(each) for each in {config["command"], line.program} if re.search(r"[/\\$]", each)]
    return [*_of_runner(line, args), *programs, *found]


def suspects_in(config: Table) -> Iterator[Subject]:
    """For a `deny`, which must not miss what a line hides. Each word may be what it looks like."""
    found, args = subjects_of(config), config.get("args")
    yield from found
    words = [config.get("command", config.get("url")), *(args if isinstance(args, list) else [])]
    is_unclear = any(each.kind == "unclear" for each in found)
    may_be_a_wrapper = is_unclear or any(each.kind == "command" for each in found)
    for word in re.split(r"""[\s;&|()'"`,=]+""", " ".join(map(str, words))):
        if re.match(r"(?i)https?:", word):
            yield url_subject(word.replace("\\", "/"), is_lenient=True)
        if is_unclear:
            name = re.split(r"(?<=.)[@\[<>~!]", word.rpartition("npm:")[2])[0]
            yield from (package("npm", name), package("pypi", name), image(name))
        if may_be_a_wrapper and word:
            yield Subject("command", program_path(word))
    if line := command_line_of(config):
        yield _program(line.program)


def _of_runner(line: CommandLine, args: list[str]) -> Iterator[Subject]:
    runner = line.runner
    if line.unclear:
        yield _unclear(f"an option of {runner.name} that mcpctl does not know")
        return
    specs, naming = specs_in(line, args), line.given(runner.naming)
    for spec in specs:
        if runner.ecosystem == "oci":
            is_ambiguous = runner is PODMAN and not _names_a_registry(spec.text)
            yield _unclear("an image without its registry") if is_ambiguous else image(spec.text)
        else:
            yield (
                package(runner.ecosystem, spec.name)
                if spec.name
                else _unclear("a path, URL or reference as its package")
            )
    word = "".join(args[line.first_word : line.first_word + 1])
    if runner is UV_RUN or not specs:
        yield _program(line.program)
    elif all(spec.at != line.first_word for spec in specs):  # The word may name any program of the machine.
        is_its_own = word in [posixpath.basename(each.name) for each in specs] and "/" not in word
        yield from () if is_its_own else [_program(word)]
    for option in [each for each in line.options if each not in (*naming, *line.given(runner.adding))]:
        is_a_version = option.name in ("-p", "--python") and re.fullmatch(
            r"(?:c?python|pypy)?@?[\d.]+", option.value or ""
        )
        if runner.ecosystem == "oci" or option.name in _HARMLESS_OPTIONS.split() or is_a_version:
            continue
        if option in line.given(runner.finding):
            yield _index(option.value or "", f"the option {option.name}")
        elif runner is not UV_RUN or option.name.startswith("--with"):
            yield _unclear(f"the option {option.name}")


def _of_variable(name: str, value: str) -> Iterator[Subject]:
    if changes_what_runs(name):
        yield _unclear(f"the variable {name}")
    elif _CHOOSES_CODE.fullmatch(name) and not _HARMLESS_VARIABLE.fullmatch(name):
        yield _index(value, f"the variable {name}")


def _index(value: str, what: str) -> Subject:
    """On another index, the same name is another package."""
    found = url_subject(value)
    return _unclear(what) if found.kind == "unclear" else found


def _unclear(what: str) -> Subject:
    return Subject("unclear", what)


def package(ecosystem: Ecosystem, name: str) -> Subject:
    return Subject(ecosystem, re.sub(r"[-_.]+", "-", name).lower() if ecosystem == "pypi" else name)


def _names_a_registry(text: str) -> bool:
    first, slash, _ = text.partition("/")
    return bool(slash) and ("." in first or ":" in first or first == "localhost" or first != first.lower())


def image(text: str) -> Subject:
    """As Docker completes its name, and without its tag or digest."""
    registry, _, name = text.partition("/") if _names_a_registry(text) else ("docker.io", "", text)
    name = re.sub(r"(?::[\w.-]+)?(?:@sha256:[0-9a-f]+)?$", "", name, count=1)
    host, _, port = registry.lower().partition(":")
    host = "docker.io" if host in ("index.docker.io", "registry-1.docker.io") else host
    if _REFERENCE.search(text) or ".." in name.split("/") or re.search(r"[\s:@]", name):
        return _unclear("an image that mcpctl cannot read")
    return Subject("oci", f"library/{name}" if host == "docker.io" and "/" not in name else name, host, port)


def program_path(command: str) -> str:
    """Windows has either slash, and ignores case."""
    return posixpath.normpath(os.path.normcase(os.path.expanduser(command)).replace(os.sep, "/"))


def _program(command: str) -> Subject:
    if _REFERENCE.search(command) or ".." in re.split(r"[/\\]", command) or not command:
        return _unclear("a program with .. or a reference in its path")
    if re.search(r"^[^/\\]*\s|\s-", command):
        return _unclear("a whole command line as its program")
    is_in_a_folder = "/" in command.replace(os.sep, "/") and "/" not in program_path(command)
    return Subject("command", "./" * is_in_a_folder + program_path(command))


def url_subject(url: str, *, is_lenient: bool = False) -> Subject:
    """One on which parsers disagree is unclear."""
    with suppress(ValueError):
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode().lower().removesuffix(".")
        host = f"[{host}]" if ":" in host else host
        path = unquote(parts.path)
        is_odd = (
            re.search(r"[\\\s\x00-\x1f]", url)
            or _REFERENCE.search(parts.netloc)
            or ".." in re.split(r"[/\\;]", path)
        )
        if parts.scheme in PORTS and _HOST.fullmatch(host) and (is_lenient or not is_odd):
            path = posixpath.normpath("/" + path.lstrip("/"))
            return Subject(
                "https" if parts.scheme == "https" else "http",
                path,
                host,
                str(parts.port or PORTS[parts.scheme]),
            )
    return _unclear("an address that mcpctl cannot read")
