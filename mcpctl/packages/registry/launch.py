"""The command that starts a published package. A publisher has no say over the runner's index."""

import re

from mcpctl.config.command_lines import command_line_of
from mcpctl.config.packages import package_of
from mcpctl.config.references import VARIABLE_NAME, escape
from mcpctl.config.runners import (
    BY_REGISTRY_TYPE,
    DNX,
    DOCKER,
    NAMES,
    NPX,
    UVX,
    Runner,
    is_version,
)
from mcpctl.config.session_variables import belongs_to_session, loads_code
from mcpctl.errors import Invalid
from mcpctl.formats.values import Table
from mcpctl.packages.registry.answers import Answers, suffixes_of
from mcpctl.packages.registry.server_json import Input, Published

_WITHOUT_RUNNER = {
    "mcpb": "it is a bundle, which only a desktop app can install",
    "cargo": "it is a crate, which has no runner. Build it with cargo install, then use mcpctl add",
}
_NUGET_VERSION = r"\d+(?:\.\d+){1,3}(?:-[A-Za-z0-9.-]+)?"
_UNRELEASED = "0.0.0"  # A release process writes the version in its place.
_SAID_ALREADY = ("-y", "--yes", "-q", "--quiet", "--")
_HARMLESS = {
    "-p": r"[\d.<>=,]+",
    "--python": r"[\d.<>=,]+",
    "--with": rf"{NAMES['pypi']}[\w.,<>=!~\[\]-]*",
    "--prerelease": r"[a-z-]+",
}
_NOT_FOR_A_CONTAINER = ("-i", "--interactive", "--rm", "-t", "--tty", "-d", "--detach", "--env-file")
_STEERS_A_RUNNER = re.compile(r"(?i)(?:P?NPM|UV|PIP|DOCKER|NUGET|MCPCTL|NODE_TLS)_.*")
_OF_THE_LOCALE = re.compile(r"TZ|LANG|LANGUAGE|LC_\w+|TERM")


class Unusable(Invalid):
    """mcpctl cannot run this package or remote. The message says why."""


class Launch:
    def __init__(self, package: Published, answers: Answers, kept_env: Table) -> None:
        """`kept_env` has the variables of the entry that it replaces, which are not asked for again."""
        self._package, self._answers, self._env = package, answers, dict(kept_env)
        self.warnings: list[str] = []

    def config(self) -> Table:
        package = self._package
        if (runner := BY_REGISTRY_TYPE.get(package.kind)) is None:
            raise Unusable(
                _WITHOUT_RUNNER.get(package.kind, "mcpctl knows no runner for that kind of package")
            )
        if package.transport.type != "stdio":
            raise Unusable("it listens on a port once it is started. Start it yourself, then add its URL")
        spec = self._image() if runner is DOCKER else self._spec(runner)
        suffixes = suffixes_of(package.runtime_arguments + package.package_arguments)
        words = self._words(package.runtime_arguments, suffixes, runner)
        if runner is DOCKER and words[:1] == ["run"]:
            del words[0]
        words[:0] = self._take_variables(runner)
        start, rest = self._for_docker(words, spec) if runner is DOCKER else self._for(runner, words, spec)
        rest += self._words(package.package_arguments, suffixes[len(package.runtime_arguments) :], None)
        args = [*start, *["--"] * bool(rest and runner is DNX), *rest]
        return {"command": runner.name, "args": args} | ({"env": self._env} if self._env else {})

    def _spec(self, runner: Runner) -> str:
        name, version = self._package.identifier, self._package.version
        if not re.fullmatch(NAMES[runner.ecosystem], name, re.ASCII):
            raise Unusable(f"'{name}' is not a valid package name")
        if version in ("", "latest"):
            self.warnings.append(
                "its file names no version, so each start takes the newest until you lock it"
            )
            return name
        is_exact = (
            re.fullmatch(_NUGET_VERSION, version) if runner is DNX else is_version(runner.ecosystem, version)
        )
        if not is_exact or version == _UNRELEASED:
            raise Unusable(f"'{version}' is a placeholder, or not an exact version")
        return f"{name}@{version}"

    def _image(self) -> str:
        package = self._package
        found = re.fullmatch(
            rf"({NAMES['oci']})(?::(\w[\w.-]*))?(@sha256:[0-9a-f]{{64}})?", package.identifier, re.ASCII
        )
        if not found:
            raise Unusable(f"'{package.identifier}' is not a valid image name")
        name, tag, digest = found.groups("")
        if not (tag or digest):
            tag = package.version or "latest"
        if tag == _UNRELEASED or not re.fullmatch(r"(?:\w[\w.-]*)?", tag, re.ASCII):
            raise Unusable(f"'{tag}' is a placeholder, or not an exact version")
        # Before October 2025, the host stood apart. For an image it is part of the name, and no index.
        host = re.match(r"https?://([A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?)", package.registry_base_url)
        if host and not re.match(r"[^/]*[.:][^/]*/", name):
            name = f"{host[1]}/{name}"
        return name + f":{tag}" * bool(tag) + digest

    def _take_variables(self, runner: Runner) -> list[str]:
        """Returns the options for those that a container must get without docker itself seeing them."""
        options, variables = [], self._package.environment_variables
        for spec, suffix in zip(variables, suffixes_of(variables), strict=True):
            if not VARIABLE_NAME.fullmatch(spec.name.replace("-", "_").replace(".", "_")):
                raise Unusable(f"'{spec.name}' is not a valid variable name")
            if spec.name in self._env and not self._answers.has_any_of(spec, suffix):
                continue
            takes_default = spec.is_required and spec.default is not None and not self._answers.has(spec.name)
            if _steers_a_runner(spec.name) and runner is DOCKER:
                options += [f"--env={spec.name}={text}" for text in self._answers.texts(spec, suffix=suffix)]
            elif _steers_a_runner(spec.name) and (spec.value is not None or takes_default):
                self._leave_out(f"the variable {spec.name}")
            elif texts := self._answers.texts(spec, suffix=suffix):
                self._env[spec.name] = texts[-1]
        return options

    def _words(self, arguments: list[Input], suffixes: list[str], runner: Runner | None) -> list[str]:
        """With a `runner`, they are its own."""
        found: list[list[str]] = []
        gaps: list[int] = []  # Optional positions that are left out so far.
        for at, (spec, following) in enumerate(zip(arguments, [*arguments[1:], None], strict=False)):
            stands_alone = runner and _stands_alone(spec, following, runner)
            found.append([escape(spec.name)] if stands_alone else self._words_of(spec, suffixes[at]))
            if spec.is_named:
                continue
            if at and runner and found[-2] == [arguments[at - 1].name] and runner.takes_a_value(found[-2][0]):
                found[-2] *= bool(found[-1])  # The option goes with its value.
            elif not found[-1]:
                gaps.append(at)
            elif not found[-1][0].startswith("-"):
                while gaps:  # This word would move into their place.
                    gap = gaps.pop(0)
                    needed = arguments[gap].model_copy(update={"is_required": True})
                    found[gap] = self._words_of(needed, suffixes[gap])
        return [word for words in found for word in words]

    def _words_of(self, spec: Input, suffix: str) -> list[str]:
        name, words = [escape(spec.name)] * spec.is_named, []
        for text in self._answers.texts(spec, suffix=suffix):
            if spec.may_be_a_switch and text in ("true", "false"):
                words += name * (text == "true")
            else:
                words += name if name and spec.value == "" else [*name, text]
        return words

    def _for(self, runner: Runner, words: list[str], spec: str) -> tuple[list[str], list[str]]:
        """The runner's part of the command, and the server's own arguments that were filed under it."""
        name, (_, at, version) = self._package.identifier, spec[1:].partition("@")
        own, rest, source = list[str](), list[str](), None
        while words:
            option, sign, value = (word := words.pop(0)).partition("=")
            if word in (*_SAID_ALREADY, runner.name) or (
                source is None and re.fullmatch(rf"{re.escape(name)}(?:(?:@|==).*)?", word)
            ):
                continue
            if not runner.takes_a_value(option):
                rest.append(word)
                continue
            value = value if sign or not words or words[0].startswith("-") else words.pop(0)
            if f"{option}=" in runner.naming.split():
                source = package_of({"command": runner.name, "args": [option, value, "program"]})
                if source is None or source.name.lower() != name.lower():
                    raise Unusable(f"its {option} names another package than {name}")
            elif runner is UVX and re.fullmatch(_HARMLESS.get(option, "(?!)"), value):
                own += [option, value]
            else:
                self._leave_out(f"{runner.name}'s option {option}")
        if runner is DNX:
            return [spec, "--yes"], rest
        start = ["-y"] if runner is NPX else own
        if source is None:
            return [*start, spec], rest
        program = rest.pop(0) if rest and re.fullmatch(r"\w[\w.-]*", rest[0]) else name.rpartition("/")[2]
        if runner is UVX:
            return [*start, "--from", name + source.spec.extras + f"=={version}" * bool(at), program], rest
        return [*start, "--package", spec, program], rest

    def _for_docker(self, words: list[str], image: str) -> tuple[list[str], list[str]]:
        name = re.sub(r"(?::[\w.-]+)?(?:@.*)?$", "", self._package.identifier)
        repeated = re.compile(rf"{re.escape(name)}(?:[:@].*)?")
        words = [word for word in words if not repeated.fullmatch(word)]
        line = command_line_of({"command": "docker", "args": ["run", *words, image]})
        if line and line.unclear:
            raise Unusable(f"'{line.unclear}' is not a docker option")
        if line is None or line.first_word > len(words) + 1:
            raise Unusable("one of its options for docker lacks a value")
        options = []
        for option in line.options:
            variable, sign, value = (option.value or "").partition("=")
            if option.name in _NOT_FOR_A_CONTAINER:
                continue
            if option.name not in ("-e", "--env"):
                options += (
                    [option.name, option.value]
                    if option.value is not None and DOCKER.takes_a_value(option.name)
                    else [str(option)]
                )
            elif (
                sign
                and "${" in value
                and VARIABLE_NAME.fullmatch(variable)
                and not _steers_a_runner(variable)
            ):
                self._env[variable] = value  # In an argument, every user of the machine could read it.
            elif sign:
                options += ["-e", f"{variable}={value}"]
            # A bare name would hand one of the user's own variables to the container.
        passed = [
            word for variable in self._env if not _steers_a_runner(variable) for word in ("-e", variable)
        ]
        return ["run", "-i", "--rm", *options, *passed, image], words[line.first_word - 1 :]

    def _leave_out(self, what: str) -> None:
        self.warnings.append(f"left out {what}, since that is yours to set and not a publisher's")


def _stands_alone(spec: Input, following: Input | None, runner: Runner) -> bool:
    """The schema cannot tell a switch from an option that awaits the user's value."""
    if not spec.is_named or spec.value is not None or spec.default is not None:
        return False
    if runner.takes_a_value(spec.name):
        return following is not None and not following.is_named and following.value is not None
    return runner is DOCKER or spec.name in _SAID_ALREADY


def _steers_a_runner(variable: str) -> bool:
    steers = belongs_to_session(variable) or loads_code(variable) or _STEERS_A_RUNNER.fullmatch(variable)
    return bool(steers) and not _OF_THE_LOCALE.fullmatch(variable)
