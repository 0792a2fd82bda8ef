"""The work of `edit`: which text a person gets to change, and what becomes of the result."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from mcpctl.config.mistakes import server_warnings, settings_warnings, validated
from mcpctl.config.model import NEW_NAME, SANDBOXED, Settings
from mcpctl.config.paths import SERVERS, SETTINGS
from mcpctl.config.requirement import REQUIRES
from mcpctl.config.scopes import Scope
from mcpctl.edit import checks
from mcpctl.edit.amend import Amendment, amend
from mcpctl.edit.changes import Change, Edit, Report, never_written
from mcpctl.errors import Invalid, Refused
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.text import newline_of
from mcpctl.formats.toml import TOML
from mcpctl.formats.toml.excerpt import span_of
from mcpctl.formats.toml.scan import comments_in
from mcpctl.formats.values import MISSING, same
from mcpctl.shell import mcpctl
from mcpctl.state.renames import note_rename
from mcpctl.state.sources import Declared, Source, check_tables
from mcpctl.state.state import State
from mcpctl.store.draft import Draft, Holder


class Passage(NamedTuple):
    """The part of a file that is being edited."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.document.text[self.start : self.end]

    def file_with(self, typed: str) -> str:
        text = self.source.document.text
        before, after = text[: self.start], text[self.end :]
        return before + typed + newline_of(text) * bool(after and typed and typed[-1] != "\n") + after


def passage_of(state: State, name: str | None, scope: Scope | None) -> Passage:
    """An entry alone, where it stands in one piece. Otherwise a whole file."""
    if name and not state.errors(scope or Scope.local):
        entry = state.entry(name, scope)
        source = state.place_to_change(name, entry.layers[-1] if scope else entry.base).source
        if name not in source.servers:
            hint = "To change a key for yourself:"
            raise never_written(entry.base.path, name).but(hint=hint, fix=mcpctl("set", name, "KEY=VALUE"))
        text = source.document.text
        return Passage(source, *span_of(text, (SERVERS, name)) or (0, len(text)))
    source = state.source(scope) if scope and not name else _most_likely(state)
    if source.error:  # It is opened all the same, since this is how it gets mended.
        content = documents.read_bytes(source.path, TOML)
        if content is None:
            raise source.error
        source = source._replace(document=Document(content, documents.decode(content, str(source.path)), {}))
    return Passage(source, 0, len(source.document.text))


def _most_likely(state: State) -> Source:
    sources = [state.source(scope) for scope in reversed(Scope)]
    broken = [source for source in state.sources() if source.error and not source.is_provided]
    return [*broken, *(source for source in sources if source.document.content is not None), sources[0]][0]


def save(edit: Edit, passage: Passage, typed: str, label: str) -> Report:
    """Raises Invalid unless all that has changed is valid. `label` names the copy that was typed into."""
    old, text = passage.source, passage.file_with(typed)
    _require_unchanged(old, documents.read_bytes(old.path, TOML))
    documents.parse(typed, label, TOML)  # For the line numbers that the editor shows.
    new = old._replace(document=Document(b"", text, documents.parse(text, str(old.path), TOML)))
    check_tables(new.document.data, label)
    names = [
        name
        for name in old.servers | new.servers
        if not same(Declared(old, name).raw, Declared(new, name).raw)
    ]
    report = Report(warnings=_checked(edit.state, old, new, names))

    edit.snapshot(old)
    if not old.error:  # Else nothing is known of its entries, so none gains an owner or trust.
        # What is new may be an untrusted entry under another name.
        is_clean = all(edit.state.is_trusted(Declared(old, name)) for name in names)
        amendments = [
            Amendment(
                Declared(old, name), Declared(new, name).raw, may_be_trusted=is_clean or name in old.servers
            )
            for name in names
        ]
        report.extend(amend(edit, amendments))
        report.warnings += _on_renames(edit, old, new)
    whole = Change(old.path.name, old.scope, old.path, "updated")
    if refusal := _refusal_for_secrets(edit, whole, old, new):
        report.changes.append(refusal)
    if not report.refusals:
        edit.transaction.change(edit.target(old), partial(_take_text, old, new))
    report.changes = report.changes or [whole]
    return edit.all_or_nothing(report)


def _on_renames(edit: Edit, old: Source, new: Source) -> Iterator[str]:
    """The keys that clients added follow a new header, as after `rename`. Patches in other files do not."""
    state, added = edit.state, new.servers.keys() - old.servers.keys()
    for name in old.servers.keys() - new.servers.keys():
        for successor in [each for each in added if same(old.servers[name], new.servers[each])]:
            edit.update(note_rename(state.paths, (old.path, name), (old.path, successor)))
        entry = state.find(name)
        if entry and entry.base.path == old.path and entry.layers[1:]:
            yield f"{entry.path} still patches '{name}'. Change that too, or undo this and use rename."


def _checked(state: State, old: Source, new: Source, names: list[str]) -> list[str]:
    """Returns the warnings."""
    problems, warnings = [], []
    for name in [name for name in names if name in new.servers]:
        entry = state.entry_if(Declared(old, name), new.servers[name])
        problems += [f"{name}: {defect}" for defect in entry.defects if not entry.is_mere_switch]
        if not (NEW_NAME.fullmatch(name) or state.scopes_with(name) or old.error):
            problems.append(f"{name}: a new name may have only letters, digits, - and _")
        warnings += [f"{name}: {warning}" for warning in server_warnings(entry.config)]
        if entry.sandbox is not None and not entry.is_marked_as_sandboxed:
            warnings.append(f'{name}: add type = "{SANDBOXED}", or mcpctl 0.2.0 would start it unconfined')
    if not same(old.settings, new.settings):
        problems += [f"[{SETTINGS}] {problem}" for problem in validated(Settings, new.allowed_settings)[1]]
        warnings += [f"[{SETTINGS}] {warning}" for warning in settings_warnings(new.settings)]
    if problems:
        raise Invalid("\n".join(problems))
    stray = new.document.data.keys() - old.document.data.keys() - {SERVERS, SETTINGS, REQUIRES}
    return warnings + [
        f"'{key}' is not read. Servers go under [{SERVERS}.NAME]" for key in stray if not old.error
    ]


def _refusal_for_secrets(edit: Edit, whole: Change, old: Source, new: Source) -> Change | None:
    """For those that no amendment covers: in a new comment, or anywhere in a file that did not parse."""
    if not old.scope.is_shared or edit.allow_inline_secrets:
        return None
    was = old.document.text
    found = checks.new_secrets(MISSING, new.servers) if old.error else []
    comments = "\n".join(comment for comment in comments_in(new.document.text) if comment not in was)
    return checks.refusal_for_secrets(
        whole, [secret for secret in found if secret.value not in was], comments
    )


def _require_unchanged(opened: Source, content: bytes | None) -> None:
    if content != opened.document.content:
        raise Refused(f"{opened.path} was changed by something else while you were editing")


def _take_text(old: Source, new: Source, draft: Draft) -> None:
    _require_unchanged(old, draft.original.content)
    draft.holders |= {(key,): Holder(old.scope) for key in (SERVERS, SETTINGS)}
    draft.take_typed(new.document)
