"""The packages that an entry's runner fetches, or the reason why none can be pinned."""

import re
from typing import NamedTuple

from mcpctl.config.command_lines import CommandLine, command_line_of
from mcpctl.config.runners import NAMES, PODMAN, UV_RUN, UVX, Ecosystem, Runner, is_version
from mcpctl.formats.values import Table

_SPECS: dict[Ecosystem, str] = {
    "npm": rf"(?P<name>{NAMES['npm']})(?P<extras>)(?:@(?P<wanted>(?!\.)[\w.^~<>=*|+ -]+))?",
    "pypi": rf"(?P<name>{NAMES['pypi']})(?P<extras>\[[\w., -]*\]|) *(?P<wanted>[@<>=!~][\w.,<>=!~*+ -]+)?",
    "oci": rf"(?P<name>{NAMES['oci']})(?P<extras>)(?::(?P<wanted>\w[\w.-]*))?",
}
# As uv splits a list: not inside brackets, and not before another bound of the same package.
_ONE_OF_A_LIST = r"(?:\[[^\]]*\]|,\s*[<>=!~]|[^,\s]|\s+(?=[^,\s]))+"
_PYTHON = r"(?:python|pypy)(?:@?[\d.]+)?"
_HOST = r"^(?:[^/]*[.:][^/]*|localhost)/"
# With these, a runner starts what is there already.
_FETCH_NOTHING = ("--no", "--no-yes", "--yes=false", "--no-install", "--path", "--pypackages", "--pull=never")
# Signs of a download in a command that is no runner, such as a shell's.
_FETCHES = (
    r"(?<![\w.-])(?:npx|uvx|bunx|pnpx|dnx|dlx|(?:npm|bun) (?:x|exec)|(?:pipx|tool|docker|podman|nix) run)"
    r"(?:\.cmd|\.exe)?(?:\s|$)|(?<!\S)(?:npm|jsr):\S|@latest\b"
)


class NoPin(NamedTuple):
    reason: str  # It goes into the lock, so it quotes no path and no address.
    floats: bool = True  # A new release may run at any start.


class Spec(NamedTuple):
    """One package, as the command line asks for it."""

    text: str
    at: int  # The argument that has it.
    offset: int  # Where it begins in there.
    name: str = ""  # Empty for what no index has versions of: a path, a URL, a digest or a reference.
    extras: str = ""  # As in `[cli]`.
    wanted: str = ""  # A version, a range or a tag. Empty for the newest.

    def exact_version(self, ecosystem: Ecosystem) -> str | None:
        version = self.wanted.lstrip("=v")
        version = version.partition("+")[0] if ecosystem == "npm" else version
        return version if is_version(ecosystem, version) else None


class Package(NamedTuple):
    line: CommandLine
    spec: Spec
    companions: list[Spec]  # They are installed beside it.

    @property
    def runner(self) -> Runner:
        return self.line.runner

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def exact_version(self) -> str | None:
        return self.spec.exact_version(self.runner.ecosystem)

    @property
    def label(self) -> str:
        """Without the host of an image's registry."""
        return re.sub(_HOST, "", self.name) if self.runner.ecosystem == "oci" else self.name

    @property
    def index_options(self) -> list[str]:
        line, finding = self.line, self.line.given(self.runner.finding)
        options = [each for each in line.options if each in finding or line.runner.is_a_setting(each.name)]
        return [word for option in options for word in option.words]

    @property
    def takes_a_cutoff(self) -> bool:
        """One that is declared stays as it is."""
        return self.runner.cutoff is not None and not self.line.given(self.runner.cutoff)

    def without(self, *names: str | None) -> "Package":
        """As if its command line did not have those options."""
        options = [option for option in self.line.options if option.name not in names]
        return self._replace(line=self.line._replace(options=options))


def package_of(config: Table) -> Package | None:
    found = find_package(config)
    return found if isinstance(found, Package) else None


def find_package(config: Table) -> Package | NoPin:
    if "command" not in config:
        return NoPin("it is a remote server", floats=False)
    line = command_line_of(config)
    if line and line.unclear:
        option = line.unclear if re.fullmatch(r"[\w-]{1,40}", line.unclear) else "a word"
        return NoPin(f"mcpctl cannot tell what {option} means to {line.runner.name}, and guesses no package")
    specs = specs_in(line, config["args"]) if line else []
    if line is None or not specs:
        args = config.get("args")
        words = [config["command"], *(args if isinstance(args, list) else [])]
        if seems_to_fetch(words[line.start + 1 if line else 0 :]):
            return NoPin("it seems to fetch a package, in a way that mcpctl cannot read")
        return NoPin("its command names no package", floats=False)
    return _why_not(line, specs[0]) or Package(line, specs[0], specs[1:])


def seems_to_fetch(words: list[object]) -> bool:
    return bool(re.search(_FETCHES, " ".join(map(str, words))))


def _why_not(line: CommandLine, spec: Spec) -> NoPin | None:
    runner = line.runner
    if any(str(option) in _FETCH_NOTHING for option in line.options):
        return NoPin(f"{runner.name} is told to fetch nothing", floats=False)
    if runner.ecosystem == "oci" and "@sha256:" in spec.text:
        return NoPin("the entry itself names a digest", floats=False)
    if not spec.name:
        return NoPin("its package is a path, a URL or a reference")
    if spec.name in ("true", "false", "null"):
        return NoPin(f"'{spec.name}' may be the value of an option, and mcpctl guesses no package")
    if runner is PODMAN and not re.match(_HOST, spec.name):
        return NoPin("its image names no registry, so podman may take it from several")
    return None


def specs_in(line: CommandLine, args: list[str]) -> list[Spec]:
    """The server's own comes first."""
    runner, named = line.runner, line.given(line.runner.naming)
    word = "".join(args[line.first_word : line.first_word + 1])
    is_only_a_program = named or runner is UV_RUN or (runner is UVX and re.fullmatch(_PYTHON, word))
    found = [Spec(word, line.first_word, 0)] if word and not is_only_a_program else []
    for option in [*named, *line.given(runner.adding)]:
        value = option.value or ""
        is_list = runner.tool == "uv" and option not in named
        for part in re.finditer(_ONE_OF_A_LIST if is_list else r"(?s).+", value):
            found.append(Spec(part[0], option.at, len(args[option.at]) - len(value) + part.start()))
    return [_parsed(runner.ecosystem, spec) for spec in found]


def _parsed(ecosystem: Ecosystem, spec: Spec) -> Spec:
    found = re.fullmatch(_SPECS[ecosystem], spec.text.strip(), re.ASCII)
    if not found:
        return spec
    wanted = (found["wanted"] or "").strip()
    wanted = "" if wanted in ("latest", "@latest") else re.sub("^@", "==", wanted)
    return spec._replace(name=found["name"], extras=found["extras"], wanted=wanted)
