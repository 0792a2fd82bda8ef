"""How clients write references to variables, and the translation to and from ours."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from mcpctl.config.references import EXPANDING_KEYS, HOME_FOLDER, VARIABLE_NAME, Reference, escape, parse

_NAME = VARIABLE_NAME.pattern
_remembered = lru_cache(1024)  # All launchers of a client forward the same fifty variables.


class Inexpressible(Exception):
    """The other side has no way to say this. The text names what, and quotes no value."""


class Corruption(NamedTuple):
    """What a client makes of some values of a variable."""

    fields: frozenset[str] = frozenset()  # Ours, in which it happens.
    values: str = "(?!)"  # A pattern for them.


_NO_CORRUPTION = Corruption()


@dataclass(frozen=True, eq=False, repr=False)
class Dialect:
    """`reads` finds the client's references. Its groups: name, bare, default, editor, secret, unknown."""

    variable: str | None = None  # With NAME standing for the name.
    has_defaults: bool = False
    keeps_empty: bool = False  # It takes a default only for a variable that is not set.
    unset: Literal["text", "empty", "failure"] = "text"  # What becomes of a reference to such a one.
    has_workspace: bool = False
    fields: frozenset[str] = EXPANDING_KEYS - {"oauth"}  # Ours, in which the client expands.
    alters: str | None = None  # Plain text that it would not pass on as it is.
    corrupts: Corruption = _NO_CORRUPTION
    reads: str | None = None
    only_braced: frozenset[str] = frozenset()  # The fields in which it leaves a `bare` one alone.
    expands_tilde: bool = False  # At the start of an argument.

    @_remembered
    def write(self, text: str, field: str) -> str:
        if self._starts_at_home(text, field):
            raise Inexpressible("a ~ that it would expand")
        if "$" not in text:
            return self._plain(text)
        return "".join(
            self._plain(part) if isinstance(part, str) else self._reference(part, field)
            for part in parse(text)
        )

    def _starts_at_home(self, text: str, field: str) -> bool:
        return self.expands_tilde and field == "args" and text[:2] in ("~", "~/", "~\\")

    def _plain(self, text: str) -> str:
        if self.alters and re.search(self.alters, text):
            raise Inexpressible("plain text that it would expand")
        return text

    def _reference(self, reference: Reference, field: str) -> str:
        if reference.kind == "secret":
            raise Inexpressible("a stored secret")
        if reference.kind == "workspace" and not self.has_workspace:
            raise Inexpressible("${workspaceFolder}")
        if self.variable is None or field not in self.fields:
            raise Inexpressible(f"a reference in {field}")
        if reference.kind == "workspace":
            return "${workspaceFolder}"
        if self.has_workspace and reference.written == HOME_FOLDER:
            return "${userHome}"
        if reference.default is None:
            return self.variable.replace("NAME", reference.name)
        default = "".join(part if isinstance(part, str) else "$" for part in reference.default)
        if not self.has_defaults or re.search(r"[$}]", default):
            raise Inexpressible("a reference with a default")
        return f"${{{reference.name}:-{default}}}"

    @_remembered
    def read(self, text: str, field: str) -> str:
        if _NEVER_SPECIAL.fullmatch(text):
            return text
        pieces, position = ([HOME_FOLDER], 1) if self._starts_at_home(text, field) else ([], 0)
        for match in re.finditer(self.reads, text) if self.reads and field in self.fields else ():
            if field in self.only_braced and match["bare"]:
                continue
            before = escape(text[position : match.start()])
            if before.endswith("$"):
                raise Inexpressible("a '$' directly before a reference")
            pieces += [before, _ours(match.groupdict())]
            position = match.end()
        return "".join([*pieces, escape(text[position:])])


_NEVER_SPECIAL = re.compile(r"[\w@:/.=, -]*")
_EDITOR_VARIABLES = {
    "workspaceFolder": "${workspaceFolder}",
    "workspaceRoot": "${workspaceFolder}",
    "userHome": HOME_FOLDER,
    "pathSeparator": "/",
    "/": "/",
}


def _ours(found: dict[str, str | None]) -> str:
    if name := found.get("name") or found.get("bare"):
        default = found.get("default")
        if default and "$" in default:
            raise Inexpressible("a default with a '$'")
        return f"${{{name}}}" if default is None else f"${{{name}:-{default}}}"
    editor = f"input:{found['secret']}" if found.get("secret") else found.get("editor") or ""
    if editor.startswith("input:") and editor[6:]:
        return "${secret:" + re.sub(r"^-|[^\w.-]", "_", editor[6:], flags=re.ASCII) + "}"
    if editor in _EDITOR_VARIABLES:
        return _EDITOR_VARIABLES[editor]
    raise Inexpressible(f"a '{(editor or found.get('unknown') or '').partition(':')[0][:40]}' reference")


_BRACED = rf"\$\{{(?P<name>{_NAME})(?::-(?P<default>[^}}]*))?\}}"
_ENV = rf"\$\{{env:(?P<name>{_NAME})\}}"

PLAIN_TEXT = Dialect()
BRACED = Dialect("${NAME}", has_defaults=True, alters=r"\$\{", reads=_BRACED)
SHELL_LIKE = Dialect("${NAME}", has_defaults=True, alters=r"\$", reads=rf"{_BRACED}|\$(?P<bare>{_NAME})")
# For a client whose expansion is not known well enough to rely on.
ONLY_READ = Dialect(alters=r"\$", reads=_BRACED)
ENV_IN_BRACES = Dialect(
    "{env:NAME}",
    unset="empty",
    fields=EXPANDING_KEYS,
    alters=r"\{(env|file):",
    corrupts=Corruption(EXPANDING_KEYS, r'["\\\x00-\x1f]|\{file:'),  # It puts them into its JSON as they are.
    reads=rf"\{{env:(?P<name>{_NAME})\}}|\{{(?P<unknown>file:|env:)",
)
ENV_PREFIX = Dialect("${env:NAME}", alters=r"\$\{(env|file):", reads=rf"{_ENV}|\$\{{(?P<unknown>file:)")
EDITOR = Dialect(
    "${env:NAME}",
    unset="empty",
    has_workspace=True,
    alters=r"\$\{",
    # A name in capitals is no editor variable. Whoever wrote it meant the environment.
    reads=rf"\$\{{(?:env:|(?=[A-Z_][A-Z0-9_]*[}}:]))(?P<name>{_NAME})(?::-(?P<default>[^}}]*))?\}}"
    r"|\$\{(?P<editor>[^${}]+)\}",
)
# For a snippet that names no client.
ANY = Dialect(
    fields=EXPANDING_KEYS,
    reads=r"\$\{(?P<editor>input:[^${}]+|state(?:Folder|Root)|userHome|pathSeparator)\}"
    r"|\$\{\{ *(?:secrets|inputs)\.(?P<secret>\w[\w.-]*) *\}\}"
    rf"|\$\{{(?:env:)?(?P<name>{_NAME})(?::-(?P<default>[^}}]*))?\}}",
)
