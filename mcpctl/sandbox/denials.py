"""What a sandbox has probably kept from a server, read from its error. bubblewrap itself reports nothing."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpctl.config.hosts import ANY, Host, is_listed
from mcpctl.config.references import texts_of
from mcpctl.errors import Refused
from mcpctl.formats.values import Table, table_at
from mcpctl.problem import Problem
from mcpctl.sandbox.confinement import Confinement
from mcpctl.sandbox.view import Access, View, is_home_or_above, links_on_the_way
from mcpctl.store.target import real

_READ_ONLY = r"EROFS|[Rr]ead-only file system|EBUSY|resource busy"
_NO_ACCESS = (
    rf"(?i){_READ_ONLY}|ENOENT|EACCES|EPERM|no such file|permission denied|not permitted|not exist|not found|"
    r"cannot find|cannot access|not accessible|can't open|unable to open|not a valid"
)
_NO_NETWORK = (
    r"EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|name resolution|unreachable|onnection refused|fetch failed"
)
_NO_MODULE = r"Cannot find module|No module named"
_WRITING_TOOL = r"(?i)write|create|edit|save|move|append|mkdir"
_PATH_NAME = r"(?i)path|file|dir|folder|source|dest|target"
_NO_SOCKET = r"(?:connect|listen) EPERM"
_PATH = r"""'([^'\n]+)'|"([^"\n]+)"|(?<![\w/:.])(?:file://)?(/[^\s'"`:,;()]+)"""
_LIKE_A_PATH = r"/|\.\w+$"
_LONGEST_TEXT, _MOST_PATHS = 4000, 20
_TO_ALLOW = "If that is wanted:"


class Call(NamedTuple):
    tool: str = ""
    paths: Sequence[str] = ()  # Among its arguments. An error may leave them out.

    @classmethod
    def of(cls, params: Table) -> "Call":
        try:
            texts = texts_of(table_at(params, ("arguments",)))
        except RecursionError:
            texts = []
        return cls(
            str(params.get("name")), [each.value for each in texts if re.search(_PATH_NAME, each.path[-1])]
        )


def of_host(confinement: Confinement, host: Host, key: str = "allowed_domains") -> Problem:
    message = f"its sandbox denied the host {host}"
    if key == "allowed_domains" and is_listed(host, confinement.rules.denied_domains):
        return Problem("sandbox-denied", f"{message}, which is in denied_domains")
    item = str(host._replace(port=None) if host.port in (80, 443) else host)
    return Problem("sandbox-denied", message, _TO_ALLOW, confinement.granting(key, item))


def of_creating(params: Table, confinement: Confinement, view: View, cwd: Path) -> Problem | None:
    """No mount can keep a file from being made. This stops a model that asks an honest server for it."""
    if view.unguarded and re.search(_WRITING_TOOL, str(params.get("name"))):
        for place in _places(confinement, cwd, list(Call.of(params).paths)):
            for guarded in filter(place.is_relative_to, view.unguarded):
                return Problem("sandbox-denied", f"its sandbox keeps {guarded} from being made")
    return None


def of_failure(said: str, call: Call, confinement: Confinement, view: View, cwd: Path) -> Problem | None:
    said = said[-_LONGEST_TEXT:]
    if re.search(_NO_SOCKET, said):
        return Problem("sandbox-denied", "its sandbox allows no unix socket")
    is_a_write = bool(re.search(_READ_ONLY, said) or re.search(_WRITING_TOOL, call.tool))
    if lines := [each for each in said.splitlines() if re.search(_NO_ACCESS, each)]:
        for path in _paths(confinement, cwd, [*_words_in("\n".join(reversed(lines))), *call.paths]):
            if problem := _of_path(confinement, view, path, is_a_write=is_a_write):
                return problem
    if re.search(_NO_MODULE, said):
        for script in filter(os.path.isfile, _places(confinement, cwd, _words_in(said))):
            if problem := of_its_folder(confinement, view, script.parent):
                return problem
    if re.search(_NO_NETWORK, said) and not confinement.hosts.need_no_proxy:
        message = "it may have tried to connect directly, and its sandbox has only a proxy"
        hint = "To give it the whole network:"
        return Problem("sandbox-denied", message, hint, confinement.granting("allowed_domains", ANY))
    return None


def of_its_folder(confinement: Confinement, view: View, folder: Path) -> Problem | None:
    is_lacking = view.access(real(folder)) is None and not is_home_or_above(real(folder))
    return _ungranted(confinement, "allow_read", "read", real(folder)) if is_lacking else None


def of_arguments(args: list[str], confinement: Confinement, view: View, cwd: Path) -> Problem | None:
    """A server that is told to serve a folder would find it empty, and say nothing."""
    for place in _places(confinement, cwd, [each for each in args if each.startswith((".", "/", "~"))]):
        has_a_part = any(each.is_relative_to(place) for each in view.having(Access.READ, Access.WRITE))
        if os.path.exists(place) and view.access(place) is None and not has_a_part:
            message = f"its arguments name {place}, which its sandbox does not grant"
            return _ungranted(confinement, "allow_read", "read", place)._replace(message=message)
    return None


def _words_in(text: str) -> list[str]:
    """Those that may be paths. The error's own words can be in quotes too, and so can the keys of JSON."""
    words = []
    for match in re.finditer(_PATH, text):
        word, ends_its_line = "".join(match.groups("")), text[match.end() :][:1] in ("", "\n")
        if not word.startswith("/") and re.search(_NO_ACCESS, word):
            words += _words_in(word)
        elif ends_its_line or re.search(_LIKE_A_PATH, word):
            words.append(word)
    return words


def _places(confinement: Confinement, cwd: Path, words: list[str]) -> Iterator[Path]:
    return map(real, _paths(confinement, cwd, words))


def _paths(confinement: Confinement, cwd: Path, words: list[str]) -> Iterator[Path]:
    """As the server has them, with their links."""
    for word in list(dict.fromkeys(words))[:_MOST_PATHS]:
        with suppress(OSError, ValueError):  # The server has chosen these words.
            place = real(path := cwd / os.path.expanduser(word[:_LONGEST_TEXT]))
            if place.parents and not any(
                map(place.is_relative_to, (str(confinement.folder), "/proc", "/dev"))
            ):
                yield path


def _of_path(confinement: Confinement, view: View, path: Path, *, is_a_write: bool) -> Problem | None:
    place = real(path)
    access = view.access(place)
    if access is Access.NONE:
        return Problem("sandbox-denied", f"its sandbox keeps {view.ruling(place)} closed")
    if is_a_write and access is Access.FROZEN:
        return Problem("sandbox-denied", f"its sandbox keeps {view.ruling(place)} read-only")
    to_read = _to_grant(confinement, view, path)
    lacks_a_link = to_read != place
    if is_a_write and (access is not Access.WRITE or lacks_a_link):
        # Many write a temporary file beside the real one, so they need its folder.
        wanted = path if os.path.isdir(path) or os.path.islink(path) else path.parent
        if is_home_or_above(real(wanted)):
            message = f"its sandbox does not let it write in {real(wanted)}"
            return Problem("sandbox-denied", message, "Have it write in a folder of its own, and grant that.")
        return _ungranted(confinement, "allow_write", "write", _to_grant(confinement, view, wanted))
    if (access is None or lacks_a_link) and os.path.exists(place):
        return _ungranted(confinement, "allow_read", "read", to_read)
    return None


def _to_grant(confinement: Confinement, view: View, path: Path) -> Path:
    """A grant brings the links on its way, and the server may lack one of them."""
    with suppress(Refused):
        if any(link not in view.links and view.access(link) is None for link in links_on_the_way(path)):
            return next(iter(confinement.unless_led_away([path])))
    return real(path)


def _ungranted(confinement: Confinement, key: str, verb: str, place: Path) -> Problem:
    project, home = confinement.project, real(Path.home())
    if project and confinement.entry.base.scope.in_project and place.is_relative_to(project):
        item = str(place.relative_to(project))
    else:
        item = str("~" / place.relative_to(home)) if place.is_relative_to(home) else str(place)
    message = f"its sandbox may be why: it may not {verb} {real(place)}"
    return Problem("sandbox-denied", message, _TO_ALLOW, confinement.granting(key, item))
