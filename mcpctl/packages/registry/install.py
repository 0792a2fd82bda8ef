"""The work of `install`: which entry a published server becomes, beside the one that is there."""

import re
from dataclasses import dataclass

from mcpctl.config.command_lines import command_line_of
from mcpctl.config.packages import package_of
from mcpctl.config.references import escape, references_of
from mcpctl.edit.add import why_invalid
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.errors import Invalid
from mcpctl.formats.values import MISSING, Table
from mcpctl.packages.registry.answers import Answers, Ask
from mcpctl.packages.registry.offers import cautions, choose
from mcpctl.packages.registry.server_json import ServerJson
from mcpctl.secrets.mask import shown_arguments
from mcpctl.state.sources import Declared
from mcpctl.state.state import State


@dataclass(frozen=True)
class Filled:
    config: Table
    optional_inputs: list[str]  # Those that were not given.
    warnings: list[str]
    secrets: list[str]  # The values of its secret inputs.


class Installation:
    def __init__(
        self, state: State, place: Declared, server: ServerJson, via: str | None, url: str | None
    ) -> None:
        self.name, self._server = place.name, server
        present = {} if place.raw is MISSING else state.entry_if(place, place.raw).config
        self.offer, self.others = choose(server, via, url, present)
        self._earlier = present if self.offer.is_in(present) else {}
        is_same = any(each.is_in(present) for each in [self.offer, *self.others])
        self.replaces_another = place.raw is not MISSING and not is_same

    def filled(self, given: dict[str, list[str]], ask: Ask, mover: SecretMover, *, stores: bool) -> Filled:
        in_use = {each.name for each in references_of(self._earlier) if each.kind == "secret"}
        secrets = []

        def keep(secret: str, key: str) -> str:
            secrets.append(secret)
            return mover.reference_to(secret, self.name, key, in_use) if stores else escape(secret)

        answers = Answers(given, ask, keep)
        config, warnings = self.offer.entry(answers, self._earlier)
        answers.require_all()
        if "args" in config and self._earlier:
            config = self._with_earlier_index(self._with_earlier_arguments(config, given))
            if dropped := [word for word in _own_args(self._earlier) if word not in _words(config)]:
                warnings.append(f"this drops the entry's arguments {' '.join(shown_arguments(dropped))}")
        if self._server.description and "description" not in self._earlier:
            # Gemini CLI expands a variable even there.
            config["description"] = re.sub(r"\$+(?=[{A-Za-z_])", "", self._server.description)
        if problem := why_invalid(self.name, config, is_new=True):
            raise Invalid(f"cannot install '{self.name}': {problem}")
        warnings += [f"this gives the secret '{name}' the new value" for name in mover.replaced()]
        optional = [key for key, is_required in answers.keys.items() if not (is_required or answers.has(key))]
        return Filled(config, optional, [*warnings, *cautions(config)], secrets)

    def _with_earlier_index(self, config: Table) -> Table:
        """An option that says where to look was the user's, unless the publisher's file has it too."""
        old, new = package_of(self._earlier), package_of(config)
        if not (old and new and old.runner is new.runner):
            return config
        kept = old.without(old.runner.cutoff, *(option.name for option in new.line.options))
        args = config["args"]
        return config | {"args": [*args[: new.line.start], *kept.index_options, *args[new.line.start :]]}

    def _with_earlier_arguments(self, config: Table, given: dict[str, list[str]]) -> Table:
        """One such as --read-only must outlive a new version, unless the user gives the arguments anew."""
        old, new = _servers_args(self._earlier), _servers_args(config)
        remaining = iter(old)
        if given.keys() - config.get("env", {}).keys() or not all(word in remaining for word in new):
            return config
        return config | {"args": config["args"][: len(config["args"]) - len(new)] + old}


def _package_at(config: Table) -> int:
    line = command_line_of(config)
    return line.first_word if line else 0  # dnx has it first.


def _servers_args(config: Table) -> list[str]:
    return list(config["args"][_package_at(config) + 1 :])


def _words(config: Table) -> set[str]:
    """An option may be joined to its value in one entry, and not in the other."""
    return {part for word in config["args"] for part in (word, *word.split("=", 1))}


def _own_args(config: Table) -> list[str]:
    """All but the package, whose version is meant to change."""
    line = command_line_of(config)
    naming = [option.at for option in line.given(line.runner.naming)] if line else []
    skipped = naming[0] if naming else _package_at(config)
    return [str(word) for at, word in enumerate(config["args"]) if at != skipped]
