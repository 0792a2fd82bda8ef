import os
import shutil
import signal
import tempfile
from pathlib import Path

from mcpctl import shell
from mcpctl.cli import output, prompts
from mcpctl.cli.invocation import INVALID, Exit, exit_on
from mcpctl.cli.options import argument, option
from mcpctl.cli.writing import Work, Writer, changes_servers
from mcpctl.config.scopes import Scope
from mcpctl.edit.changes import Edit, Report
from mcpctl.edit.typed import passage_of, save
from mcpctl.errors import BadUsage, Failed, Invalid, McpctlError
from mcpctl.formats.documents import decode, read_bytes
from mcpctl.formats.toml import TOML
from mcpctl.system import batch
from mcpctl.system.processes import run_in_terminal
from mcpctl.system.programs import which


@changes_servers
def main(
    writer: Writer,
    server: str | None = argument("[NAME]", None),
    scope: Scope | None = option("--scope -s", "Edit this scope's file."),
) -> None:
    """Change a server or a whole file in your editor.

    $VISUAL or $EDITOR gets a copy, which is saved only if it is valid. Without NAME and --scope, that is a
    copy of the highest scope's file that exists.

    Examples:
      mcpctl edit github
      mcpctl edit --scope user
    """
    passage, editor = passage_of(writer.open([server] if server else None), server, scope), _editor()
    copy = Path(tempfile.mkdtemp(prefix="mcpctl-"), passage.source.path.name.lstrip("."))
    copy.write_bytes(passage.text.encode())

    def work(edit: Edit) -> Report:
        if (typed := _text_of(copy)) == passage.text:
            return Report(notes=["Nothing was changed."])
        return save(edit, passage, typed, copy.name)

    is_saved = False
    try:
        while not is_saved:
            _run(editor, copy)
            is_saved = _try_to_save(writer, work)
    except McpctlError as error:
        exit_on([error])
    finally:
        if (is_saved and not writer.dry_run) or read_bytes(copy, TOML) in (None, passage.text.encode()):
            shutil.rmtree(copy.parent)
        else:
            output.note(f"Nothing was saved. Your text is kept in {copy}")


def _editor() -> list[str]:
    usual = shell.EDITOR if prompts.can_ask() else ""
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual
    try:
        words = [chosen] if which(chosen) else shell.split(chosen)  # A path may have spaces.
    except ValueError:
        words = []
    if not (words and (program := which(words[0]))):
        raise BadUsage(
            f"cannot find the editor '{chosen}'" if chosen else "no editor is set", "Set VISUAL or EDITOR."
        )
    return [program, *words[1:]]


def _run(editor: list[str], copy: Path) -> None:
    start = batch.start_of(editor[0], [*editor[1:], str(copy)], dict(os.environ))
    earlier = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's while it runs.
    try:
        code = run_in_terminal(start)
    finally:
        signal.signal(signal.SIGINT, earlier)
    if code:
        raise Failed(f"the editor ended with code {code}")


def _text_of(copy: Path) -> str:
    content = read_bytes(copy, TOML)
    if content is None:
        raise Failed("the editor has removed the copy")
    return decode(content, copy.name, any_unicode=True)


def _try_to_save(writer: Writer, work: Work) -> bool:
    """False when the user wants to go on editing."""
    try:
        writer.write(work)
    except (Invalid, Exit) as error:
        if not prompts.can_ask():
            raise
        if isinstance(error, Invalid):
            output.failure(error)
        if prompts.confirm("Edit it again?", default=True):
            return False
        raise (Exit(INVALID, error.problem) if isinstance(error, Invalid) else error) from None
    return True
