"""The runners that mcpctl knows, such as npx, uvx and docker, and the package in a runner's command line."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mcpctl.formats.values import Table

Ecosystem = Literal["npm", "pypi", "oci"]

# A runner takes a word with such an ending for a file.
_NO_FILE = r"(?!.*\.(?i:tgz|tar|tar\.\w+|whl|zip|py)$)"
NAMES: dict[Ecosystem, str] = {
    "npm": rf"{_NO_FILE}(?:@[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*",
    "pypi": rf"{_NO_FILE}[A-Za-z0-9][\w.-]*",
    "oci": r"(?:[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*",
}
VERSIONS: dict[Ecosystem, str] = {
    "npm": rf"{_NO_FILE}\d+\.\d+\.\d+(?:-[A-Za-z0-9.-]+)?",
    "pypi": rf"{_NO_FILE}(?:\d+!)?\d+(?:\.\d+)*(?:[.-]?(?:a|b|rc|alpha|beta|post|dev)[.-]?\d*)*"
    r"(?:\+[a-z0-9.]+)?",
    "oci": r"sha256:[0-9a-f]{64}",
}
_SPECS: dict[Ecosystem, str] = {
    "npm": rf"(?P<name>{NAMES['npm']})(?P<extras>)(?:@(?P<wanted>(?!\.)[\w.^~<>=*|+ -]+))?",
    "pypi": rf"(?P<name>{NAMES['pypi']})(?P<extras>\[[\w., -]*\]|) *(?P<wanted>[@<>=!~][\w.,<>=!~*+ -]+)?",
    "oci": rf"(?P<name>{NAMES['oci']})(?P<extras>)(?::(?P<wanted>\w[\w.-]*))?",
}


class Runner(NamedTuple):
    name: str
    ecosystem: Ecosystem
    naming: str  # Options whose value is the package. The first plain word is then the program in it.
    finding: str  # Options that have a say in which version is found.
    other_with_value: str | None  # None stands for all but docker's switches.
    adding: str = ""  # Options whose value is one more package.
    cutoff: str | None = None  # The option that hides later releases.

    def takes_a_value(self, option: str) -> bool:
        if self.other_with_value is None:
            return option not in _DOCKER_SWITCHES
        return option in f"{self.naming} {self.finding} {self.other_with_value} {self.adding}".split()


_DOCKER_SWITCHES = (
    *("-d", "-i", "-t", "-P", "-q", "--detach", "--interactive", "--tty", "--publish-all", "--quiet", "--rm"),
    *("--init", "--privileged", "--read-only", "--sig-proxy", "--no-healthcheck", "--oom-kill-disable"),
    *("--disable-content-trust", "--use-api-socket"),
)
NPX = Runner(
    "npx",
    "npm",
    naming="-p --package",
    finding="--registry --userconfig --globalconfig --before --min-release-age --cafile --proxy "
    "--https-proxy --tag",
    other_with_value="-c --call --cache --loglevel --node-options --prefix -w --workspace --script-shell "
    "--shell --fetch-retries --fetch-timeout",
    cutoff="--before",
)
BUNX = Runner("bunx", "npm", "-p --package", "", "")
PNPM = Runner("pnpm", "npm", "--package", "--registry", "--allow-build --reporter -C --dir")
UVX = Runner(
    "uvx",
    "pypi",
    naming="--from",
    finding="--index --default-index -i --index-url --extra-index-url -f --find-links --index-strategy "
    "--keyring-provider --allow-insecure-host --config-file --no-config --native-tls --system-certs "
    "--no-index -p --python --prerelease --resolution --exclude-newer --exclude-newer-package "
    "-c --constraints --overrides",
    other_with_value="--with-editable --with-requirements -b --build-constraints --env-file --cache-dir "
    "--python-platform --python-preference --torch-backend -P --upgrade-package --reinstall-package "
    "--refresh-package --fork-strategy --link-mode -C --config-setting --no-build-package "
    "--no-binary-package --color --directory --project",
    adding="-w --with",
    cutoff="--exclude-newer",
)
PIPX = Runner(
    "pipx",
    "pypi",
    naming="--spec",
    finding="-i --index-url",
    other_with_value="--python --python-args --pip-args --with --backend --cooldown --fetch-python",
)
DOCKER = Runner("docker", "oci", "", "", None)

_STARTS = {
    ("npx",): NPX,
    ("bunx",): BUNX,
    ("bun", "x"): BUNX,
    ("pnpx",): PNPM,
    ("pnpm", "dlx"): PNPM,
    ("uvx",): UVX,
    ("uv", "tool", "run"): UVX,
    ("pipx", "run"): PIPX,
    ("docker", "run"): DOCKER,
    ("docker", "container", "run"): DOCKER,
}
DNX = Runner(
    "dnx", "npm", "", "--source --add-source --configfile", "--version"
)  # NuGet's names are like npm's.
BY_REGISTRY_TYPE = {"npm": NPX, "pypi": UVX, "oci": DOCKER, "nuget": DNX}
COMES_WITH = {"npx": "Node.js", "node": "Node.js", "uvx": "uv", "bunx": "Bun"}
CONTAINER_RUNNERS = ("docker", "podman")
BATCH_FILES = ("npx", "npm", "pnpm", "pnpx", "yarn")  # On Windows.
# The programs that `trust` takes without the entry's name. Their arguments show what they run.
COMMON_COMMANDS = re.compile(
    r"(npx|node|python|python3|uvx|uv|deno|bun|docker|cargo|go|ruby|php|dotnet|java)(\.exe|\.cmd)?"
)
# Among a runner's `finding` options, these alone stand without a value.
_FINDING_SWITCHES = ("--no-config", "--native-tls", "--system-certs", "--no-index")
# With these, a runner starts what is there already.
_FETCH_NOTHING = ("--no", "--no-install", "--path", "--pypackages", "--pull=never")


class Option(NamedTuple):
    name: str
    value: str | None
    at: int  # The argument that ends with its value.

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


class CommandLine(NamedTuple):
    runner: Runner
    options: list[Option]
    start: int  # Of the runner's options.
    first_word: int  # The first argument that is no option: the package, or the program in it.

    def given(self, names: str) -> list[Option]:
        return [option for option in self.options if option.name in names.split()]


class Package(NamedTuple):
    line: CommandLine
    name: str
    extras: str  # As in `[cli]`.
    wanted: str  # A version, a range or a tag. Empty for the newest.
    at: int  # The argument that ends with it.
    lead: str  # What stands before it there, as in `--from=`.

    @property
    def runner(self) -> Runner:
        return self.line.runner

    @property
    def companions(self) -> list[str]:
        """The packages that are installed beside it."""
        others = self.line.given(f"{self.runner.naming} {self.runner.adding}")
        return [option.value or "" for option in others if option.at != self.at]

    @property
    def index_options(self) -> list[str]:
        return [
            word
            for option in self.line.options
            if option.name in self.runner.finding.split() or option.name.endswith(":registry")
            for word in ([option.name, option.value or ""] if len(option.name) == 2 else [str(option)])
        ]

    @property
    def takes_a_cutoff(self) -> bool:
        """One that is declared stays as it is."""
        return self.runner.cutoff is not None and not self.line.given(self.runner.cutoff)

    def without(self, *names: str | None) -> "Package":
        """As if its command line did not have those options."""
        options = [option for option in self.line.options if option.name not in names]
        return self._replace(line=self.line._replace(options=options))

    @property
    def exact_version(self) -> str | None:
        version = self.wanted.lstrip("=v")
        version = version.partition("+")[0] if self.runner.ecosystem == "npm" else version
        return version if is_version(self.runner.ecosystem, version) else None

    @property
    def label(self) -> str:
        """Without the host of an image's registry."""
        return re.sub(r"^[^/]*[.:][^/]*/", "", self.name) if self.runner is DOCKER else self.name


def is_version(ecosystem: Ecosystem, text: str) -> bool:
    return bool(re.fullmatch(VERSIONS[ecosystem], text, re.ASCII))


def program_name(command: str) -> str:
    """Without its folder and Windows' ending."""
    return re.sub(r"(?is)^.*[/\\]|\.(?:exe|cmd)$", "", command).lower()


def command_line_of(config: Table) -> CommandLine | None:
    """None unless a known runner starts something."""
    command, args = config.get("command"), config.get("args")
    if not (isinstance(command, str) and isinstance(args, list) and all(isinstance(w, str) for w in args)):
        return None
    program = program_name(command)
    for (name, *words), runner in _STARTS.items():
        if name == program and args[: len(words)] == words:
            options = list(_options(runner, args, len(words)))
            first_word = options[-1].at + 1 if options else len(words)
            return CommandLine(runner, options, len(words), first_word) if args[first_word:] else None
    return None


def _options(runner: Runner, args: list[str], at: int) -> Iterator[Option]:
    while at < len(args) and args[at].startswith("-"):
        name, sign, value = args[at].partition("=")
        if runner is DOCKER and (bundle := re.fullmatch(r"(?s)-[ditPq]*([^-])=?(.*)", args[at])):
            name, sign, value = f"-{bundle[1]}", bundle[2], bundle[2]  # As in -it, and -eNAME.
        if not sign and name not in ("--", *_FINDING_SWITCHES) and runner.takes_a_value(name):
            at += 1
            sign, value = "=", "".join(args[at : at + 1])
        yield Option(name, value if sign else None, at)
        at += 1


def package_of(config: Table) -> Package | None:
    """None also for what no index has versions of: a path, a git URL, a digest, or a reference."""
    line = command_line_of(config)
    if line is None or any(str(option) in _FETCH_NOTHING for option in line.options):
        return None
    runner, args = line.runner, config["args"]
    naming = line.given(runner.naming)
    at, spec = (naming[0].at, naming[0].value or "") if naming else (line.first_word, args[line.first_word])
    found = re.fullmatch(_SPECS[runner.ecosystem], spec, re.ASCII)
    if not found or (runner is UVX and re.fullmatch(r"(?:python|pypy)[\d.]*", found["name"])):
        return None
    wanted = (found["wanted"] or "").strip()
    wanted = "" if wanted in ("latest", "@latest") else re.sub("^@", "==", wanted)
    return Package(line, found["name"], found["extras"], wanted, at, args[at].removesuffix(spec))
