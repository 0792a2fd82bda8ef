"""The runners that mcpctl knows, such as npx, uvx and docker."""

import re
from functools import cache
from typing import Literal, NamedTuple

from mcpctl.config import runner_options as options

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


class Runner(NamedTuple):
    """Its options are spelled as in `runner_options`."""

    name: str
    ecosystem: Ecosystem
    tool: str  # The program that looks up versions for it.
    naming: str = ""  # Options whose value is the package. The first plain word is then the program in it.
    adding: str = ""  # Options whose value is one more package.
    finding: str = ""
    others: str = ""
    cutoff: str | None = None  # The option that hides later releases.

    def knows(self, option: str) -> bool:
        return option in _options_of(self) or self.is_a_setting(option)

    def takes_a_value(self, option: str) -> bool:
        return _options_of(self).get(option, self.is_a_setting(option))

    def is_a_setting(self, option: str) -> bool:
        """Such as --@scope:registry. All of them have a say in what is found."""
        return self.tool in ("npm", "pnpm") and bool(re.fullmatch(r"--(?:@.+:|//.+:|config\.)[\w-]+", option))


@cache
def _options_of(runner: Runner) -> dict[str, bool]:
    words = f"{runner.naming} {runner.adding} {runner.finding} {runner.others}".split()
    return {word.removesuffix("="): word.endswith("=") for word in words}


NPX = Runner("npx", "npm", "npm", "-p= --package=", "", options.NPM_FINDING, options.NPX, "--before")
NPM_EXEC = NPX._replace(name="npm exec", naming="--package=", others=options.NPM)
BUNX = Runner("bunx", "npm", "bun", "-p= --package=", "", options.BUN_FINDING, options.BUN)
PNPM = Runner("pnpm", "npm", "pnpm", "--package=", "", options.PNPM_FINDING, options.PNPM)
YARN = Runner("yarn", "npm", "yarn", "-p= --package=", others=options.YARN)
UVX = Runner(
    "uvx", "pypi", "uv", "--from=", "-w= --with=", options.UVX_FINDING, options.UVX, "--exclude-newer"
)
# It gets no cutoff, with which it would write the project's own uv.lock anew.
UV_RUN = Runner("uv run", "pypi", "uv", "", "-w= --with=", options.UV_RUN_FINDING, options.UV_RUN)
PIPX = Runner("pipx", "pypi", "pipx", "--spec=", "--with=", options.PIPX_FINDING, options.PIPX)
DOCKER = Runner("docker", "oci", "docker", finding=options.DOCKER_FINDING, others=options.DOCKER)
PODMAN = Runner("podman", "oci", "skopeo", finding=options.PODMAN_FINDING, others=options.PODMAN)
# Only `install` knows it. NuGet's names are like npm's.
DNX = Runner("dnx", "npm", "", finding="--source= --add-source= --configfile=", others="--version=")

STARTS = {
    ("npx",): NPX,
    ("npm", "exec"): NPM_EXEC,
    ("npm", "x"): NPM_EXEC,
    ("bunx",): BUNX,
    ("bun", "x"): BUNX,
    ("pnpx",): PNPM,
    ("pnpm", "dlx"): PNPM,
    ("yarn", "dlx"): YARN,
    ("uvx",): UVX,
    ("uv", "tool", "run"): UVX,
    ("uv", "run"): UV_RUN,
    ("pipx", "run"): PIPX,
    ("docker", "run"): DOCKER,
    ("docker", "container", "run"): DOCKER,
    ("podman", "run"): PODMAN,
    ("podman", "container", "run"): PODMAN,
}
BY_REGISTRY_TYPE = {"npm": NPX, "pypi": UVX, "oci": DOCKER, "nuget": DNX}
COMES_WITH = {"npx": "Node.js", "node": "Node.js", "uvx": "uv", "bunx": "Bun"}
CONTAINER_RUNNERS = ("docker", "podman")
BATCH_FILES = ("npx", "npm", "pnpm", "pnpx", "yarn")  # On Windows.
# The programs that `trust` takes without the entry's name. Their arguments show what they run.
COMMON_COMMANDS = re.compile(
    r"(npx|node|python|python3|uvx|uv|deno|bun|docker|cargo|go|ruby|php|dotnet|java)(\.exe|\.cmd)?"
)


def is_version(ecosystem: Ecosystem, text: str) -> bool:
    return bool(re.fullmatch(VERSIONS[ecosystem], text, re.ASCII))


def program_name(command: str) -> str:
    """Without its folder and Windows' ending."""
    return re.sub(r"(?is)^.*[/\\]|\.(?:exe|cmd)$", "", command).lower()
