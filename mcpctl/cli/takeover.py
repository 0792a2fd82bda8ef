"""At a terminal, `sync` offers to import the servers that were added or edited in a client."""

from dataclasses import replace
from typing import TYPE_CHECKING

from mcpctl.cli import output, prompts
from mcpctl.cli.writing import Work, Writer
from mcpctl.clients.registry import client_named
from mcpctl.edit.changes import Edit, Report
from mcpctl.problems.strays import Stray, named
from mcpctl.state.declined import declining
from mcpctl.state.state import State
from mcpctl.store import git

if TYPE_CHECKING:
    from mcpctl.importing.finds import Find


class Takeover:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.strays: list[Stray] = []
        self._declined: list[Stray] = []
        self._import: Work | None = None

    def offer(self) -> bool:
        """Returns whether the sync must be planned anew."""
        if not self.strays or self._writer.claim.force:
            return False
        output.note(f"Added or edited in a client: {named(self.strays)}.")
        names = list(dict.fromkeys(each.name for each in self.strays))
        question = (
            "Take it over for all clients? [y/n]"
            if len(names) == 1
            else "Take them over for all clients? [y/n/choose]"
        )
        answer = str(prompts.ask(question) or "")[:1].lower()
        if answer not in ("y", "n", "c"):  # Only a no is remembered.
            return False
        chosen = [
            name for name in names if answer == "y" or (answer == "c" and prompts.confirm(f"'{name}'?"))
        ]
        self._declined = [each for each in self.strays if each.name not in chosen]
        if chosen:
            self._import = self._importing([each for each in self.strays if each.name in chosen])
        return True

    def _importing(self, strays: list[Stray]) -> Work:
        from mcpctl.cli.importing import ImportRun
        from mcpctl.importing.finder import Choice, Finder

        finder = Finder(self._writer.state, Choice([each.name for each in strays], []))
        for client in dict.fromkeys(each.client for each in strays):
            finder.read_client(client_named(client))
        finder.finds = list(map(_as_the_users_own, finder.finds))
        return ImportRun(self._writer, None, None, was_piped=False, takes_edits=True).work_for(finder)[0]

    def plan(self, edit: Edit) -> tuple[Report, State]:
        """With the state that the sync is to start from."""
        if not (self._import or self._declined):
            return Report(), edit.state
        report = self._import(edit) if self._import else Report()
        if self._declined:
            edit.update(declining(edit.state.paths, (each.mark for each in self._declined)))
        report.changes = [each for each in report.changes if each.action != "unchanged"]
        return report, edit.state_after


def _as_the_users_own(find: "Find") -> "Find":
    """A file that git does not track did not come with the clone, so the yes is trust enough."""
    path = find.origin.location and find.origin.location.target.path
    if path and git.is_repository(path.parent) and not git.is_tracked(path):
        return replace(find, origin=replace(find.origin, is_trusted=True))
    return find
