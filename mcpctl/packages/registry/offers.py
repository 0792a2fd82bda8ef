"""The ways to run one published server, and the entry that each makes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mcpctl.config.command_lines import command_line_of
from mcpctl.config.entries import check_config
from mcpctl.config.packages import package_of
from mcpctl.config.references import escape
from mcpctl.config.runners import BY_REGISTRY_TYPE, DOCKER
from mcpctl.connect.headers import checked_headers
from mcpctl.errors import Invalid, NotFound
from mcpctl.formats.values import Table, table_at
from mcpctl.packages.registry.answers import Answers, Question, suffixes_of
from mcpctl.packages.registry.launch import Launch, Unusable
from mcpctl.packages.registry.server_json import Input, Published, Remote, ServerJson
from mcpctl.system.programs import which

REMOTE = "remote"
_TRANSPORTS = {"streamable-http": {}, "streamable": {}, "http": {}, "sse": {"type": "sse"}}
_BEYOND_THE_CONTAINER = (
    "-v --volume --mount --volumes-from --privileged --cap-add --device --pid --network --net --security-opt "
    "--use-api-socket"
)


@dataclass(frozen=True)
class Offer:
    source: Published | Remote

    @property
    def via(self) -> str:
        return self.source.kind if isinstance(self.source, Published) else REMOTE

    @property
    def label(self) -> str:
        return self.source.identifier if isinstance(self.source, Published) else self.source.url

    @property
    def other_index(self) -> str:
        """The one that its file names. A package of that name in the user's own may be someone else's."""
        return (
            self.source.registry_base_url if isinstance(self.source, Published) and self.via != "oci" else ""
        )

    @property
    def lacking_runner(self) -> str | None:
        runner = BY_REGISTRY_TYPE.get(self.via)
        return runner.name if runner and not which(runner.name) else None

    def is_in(self, config: Table) -> bool:
        """Whether that entry is of the same server, in whichever version."""
        if isinstance(self.source, Remote):
            pattern = ".+".join(re.escape(escape(part)) for part in re.split(r"\{[^{}]+\}", self.source.url))
            return bool(re.fullmatch(pattern, str(config.get("url"))))
        return not self.why_unusable and _what_runs(self._trial_entry()) == _what_runs(config)

    def entry(self, answers: Answers, earlier: Table) -> tuple[Table, list[str]]:
        """With its warnings. The variables and headers of an `earlier` entry stay."""
        if isinstance(self.source, Remote):
            return _remote_entry(self.source, answers, earlier), []
        launch = Launch(self.source, answers, table_at(earlier, ("env",)))
        return launch.config(), launch.warnings

    def _trial_entry(self) -> Table:
        return self.entry(Answers({}, _stand_in, lambda *_: "${secret:x}"), {})[0]

    @cached_property
    def why_unusable(self) -> str | None:
        try:
            return next(iter(check_config(self._trial_entry())[1]), None)
        except Invalid as error:
            return error.message


def _what_runs(config: Table) -> tuple[str, str] | None:
    if package := package_of(config):
        return package.runner.ecosystem, package.name
    line, args = command_line_of(config), config.get("args")
    if not (isinstance(args, list) and args):
        return None
    # An image with a digest, or a package of dnx.
    word = "".join(map(str, args[line.first_word if line else 0 :][:1]))
    return line.runner.ecosystem if line else str(config.get("command")), re.sub(r"[:@][^/]*$", "", word)


def _stand_in(question: Question) -> str | None:
    return None if question.input.default is not None else "${VALUE}"


def _remote_entry(remote: Remote, answers: Answers, earlier: Table) -> Table:
    if remote.type not in _TRANSPORTS:
        raise Unusable(f"mcpctl knows no transport '{remote.type}'")
    url = "".join(answers.texts(Input(value=remote.url, variables=remote.variables, is_required=True)))
    if re.search(r"(?<!\$)\{|\$\$\{", url):
        raise Unusable("its URL has a placeholder that its file does not declare")
    checked_headers((spec.name, "") for spec in remote.headers)
    kept = table_at(earlier, ("http_headers",)) if url == earlier.get("url") else {}
    headers = dict(kept)
    for spec, suffix in zip(remote.headers, suffixes_of(remote.headers), strict=True):
        if spec.name not in kept or answers.has_any_of(spec, suffix):
            scheme = "Bearer" if spec.name.lower() == "authorization" else ""
            for text in answers.texts(spec, scheme=scheme, suffix=suffix):
                headers[spec.name] = text
    return _TRANSPORTS[remote.type] | {"url": url} | ({"http_headers": headers} if headers else {})


def choose(server: ServerJson, via: str | None, url: str | None, earlier: Table) -> tuple[Offer, list[Offer]]:
    """The best that can be used, and the others. A package comes first, since its version can be pinned."""
    offers = [*map(Offer, server.packages), *map(Offer, server.remotes)]
    if not offers:
        raise Unusable(f"{server.name} has neither a package nor a remote, so there is nothing to run")
    asked = [each for each in offers if via in (None, each.via) and url in (None, each.label)]
    if not asked:
        known = [each.label if url and each.via == REMOTE else each.via for each in offers]
        raise NotFound(f"{server.name} has no {url or via}", f"It has: {', '.join(dict.fromkeys(known))}")
    usable = [each for each in offers if not each.why_unusable]
    if not (fitting := [each for each in usable if each in asked]):
        lines = [f"  {each.via}: {each.why_unusable}" for each in asked]
        hint = f"Use --via {usable[0].via}." if usable else None
        raise Unusable("\n".join([f"{server.name} cannot be installed:", *dict.fromkeys(lines)]), hint)

    def rank(offer: Offer) -> tuple[bool, bool, int, bool]:
        is_sse = isinstance(offer.source, Remote) and offer.source.type == "sse"
        return (
            not offer.is_in(earlier),
            bool(offer.lacking_runner),
            [*BY_REGISTRY_TYPE, REMOTE].index(offer.via),
            is_sse,
        )

    best = min(fitting, key=rank)
    return best, [each for each in usable if each is not best]


def cautions(config: Table) -> Iterator[str]:
    line = command_line_of(config)
    if line and line.runner is DOCKER and (options := line.given(_BEYOND_THE_CONTAINER)):
        names = dict.fromkeys(each.name for each in options)
        yield f"it reaches beyond its container, with {', '.join(names)}"
    if "$${" in str(config):
        yield "its file has a ${...}, which stays plain text"
