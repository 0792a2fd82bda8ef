"""How an import goes, for `import` and `add-json`: its questions, then the write."""

from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from mcpctl.cli import output, prompts
from mcpctl.cli.first_sync import agreed_clients
from mcpctl.cli.options import ConflictAnswer
from mcpctl.cli.placeholders import filled_in
from mcpctl.cli.views import value_text
from mcpctl.cli.writing import Work, Writer
from mcpctl.clients.consent import consenting
from mcpctl.clients.locations import is_a_clients_file
from mcpctl.config.compare import behaviour
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.errors import listed
from mcpctl.formats.values import MISSING, flattened, same
from mcpctl.importing.effective_state import EffectiveState
from mcpctl.importing.finder import Finder
from mcpctl.importing.versions import Answer, Conflict, Sorter, Version
from mcpctl.importing.write import plan_import
from mcpctl.problem import Problem
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.mask import shown

_ANSWERS: dict[str, ConflictAnswer] = {"k": "keep", "t": "take", "b": "both", "s": "skip"}


class ImportRun(NamedTuple):
    writer: Writer
    on_conflict: ConflictAnswer | None
    store_secrets: bool | None
    was_piped: bool
    is_of_all: bool = False
    takes_edits: bool = False  # The user has said so already, for entries that a sync wrote.

    def finish(self, finder: Finder) -> None:
        work, named = self.work_for(finder)
        self.writer.write(work, named=named)

    def work_for(self, finder: Finder) -> tuple[Work, list[str]]:
        """Asks its questions. The names are of the servers that a first sync is to pass on."""
        state, found = self.writer.state, finder.report
        finder.check_choice()
        sorter = Sorter(state, finder, self._decide)
        versions = EffectiveState(state, finder, list(sorter.versions())).versions()
        found.warnings += finder.limits.warnings(found.errors)
        found.changes += [self._left_alone(*each) for each in sorter.left_alone]
        mover = SecretMover(state, output.note)
        if self.is_of_all or not found.refusals:
            with prompts.reading_the_terminal() if self.was_piped else nullcontext():
                for version in [each for each in versions if each.is_changed and self.writer.may_ask]:
                    version.raw = filled_in(version.name, version.raw, mover)
            self._store_secrets(versions, mover)
        if not (versions or found.changes or found.errors):
            output.note("There are no servers to import.")
        newly_synced = agreed_clients(self.writer) if self.is_of_all and versions else []

        def work(edit: Edit) -> Report:
            report = plan_import(edit, versions, found, mover, goes_on=self.is_of_all)
            if newly_synced:
                edit.transaction.updates += consenting(edit.state, newly_synced)
            return report

        return work, [each.name for each in versions if newly_synced]

    def _decide(self, conflict: Conflict) -> Answer | None:
        if self.on_conflict:
            if self.on_conflict in ("keep", "take"):  # One of the two is given up.
                _show(conflict)
            return self.on_conflict
        if self.takes_edits and conflict.mine.declared and conflict.theirs.finds[0].was_synced:
            _show(conflict)
            return "take"
        replaces = not self.is_of_all and self._replaces_unasked(conflict)
        if self.writer.claim.force or (replaces and (self.writer.claim.adopt or not self.writer.may_ask)):
            return "replace" if replaces else "take"
        _show(conflict)
        while (
            self.writer.may_ask
            and (answer := prompts.ask("Keep mine, take theirs, both, or skip? [k/t/b/s]")) is not None
        ):
            if chosen := _ANSWERS.get(answer[:1].lower()):
                return chosen
        return None

    def _replaces_unasked(self, conflict: Conflict) -> bool:
        """A snippet and an edit of a synced entry are newer than ours. One by hand has its own guard."""
        state, find, mine = self.writer.state, conflict.theirs.finds[0], conflict.mine
        if find.their_name != find.name and not find.was_synced:
            return False
        entry = state.find(mine.name, mine.scope)
        is_newer = find.origin.client is None or (find.was_synced and find.added is None)
        return is_newer or not (mine.declared and entry and state.owner(entry))

    def _left_alone(self, conflict: Conflict, answer: Answer | None) -> Change:
        mine, theirs = conflict
        change = partial(Change, mine.name, mine.scope, self.writer.state.paths.file(mine.scope))
        if answer == "skip":
            return change("skipped", Problem("collision", "it differs, and is left as it is"))
        message = f"is not written, since {_places(mine)} and {_places(theirs)} differ"
        hint = "Answer with --on-conflict keep, take, both or skip."
        return change("refused", Problem("collision", message, hint))

    def _store_secrets(self, versions: list[Version], mover: SecretMover) -> None:
        """--store-secrets also moves those that were typed, or that an earlier import left."""
        state, is_asked = self.writer.state, self.store_secrets
        self.writer.stores_exposed_secrets = False
        if is_asked is False or (is_asked is None and self.writer.allow_inline_secrets):
            return
        for each in [each for each in versions if literal_secrets(each.raw)]:
            if each.is_valid and state.forbidding(each.config, each.scope):  # It will be refused.
                continue
            is_due = each.is_changed or (
                (is_asked or any(not find.was_synced for find in each.finds))
                and state.trust.covers(each.scope, each.name, _content(each))
            )
            if is_due and not is_a_clients_file(state, state.paths.file(each.scope)):
                each.raw = mover.moved(each.name, each.raw)
        if mover.secrets and not self.writer.dry_run:
            output.note(f"Secrets go into the secret store: {listed(mover.secrets, 6)}.")


def _places(version: Version) -> str:
    return "your config" if version.declared else ", ".join(version.clients) or "the snippet"


def _show(conflict: Conflict) -> None:
    behaviours = [{"enabled": True} | behaviour(version.config) for version in conflict]
    plain, masked = list(map(flattened, behaviours)), [flattened(shown(each, None)) for each in behaviours]
    paths = [path for path in plain[0] | plain[1] if not same(*(each.get(path, MISSING) for each in plain))]
    output.note(f"'{conflict.mine.name}' differs:")
    for word, version, values in zip(("mine", "theirs"), conflict, masked, strict=True):
        output.verbatim(f"  {word}, in {_places(version)}", "bold")
        lines = [f"{'.'.join(path)} = {value_text(values[path])}" for path in paths if path in values]
        for line in lines or ["no " + ", ".join(".".join(path) for path in paths)]:
            output.indented(line, 4)
    if any(masked[0].get(path) == masked[1].get(path) for path in paths):
        output.indented("They have different secrets.", 2)


def _content(version: Version) -> Any:
    return version.declared.content_if(version.raw) if version.declared else version.raw
