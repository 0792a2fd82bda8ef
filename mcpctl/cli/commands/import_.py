from mcpctl.cli import options, output
from mcpctl.cli.importing import ImportRun
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.options import argument, option, switch
from mcpctl.cli.writing import Writer, adds_servers
from mcpctl.clients.registry import client_named
from mcpctl.config.paths import absolute
from mcpctl.config.scopes import Scope
from mcpctl.errors import BadUsage
from mcpctl.formats.jsonc import JSON
from mcpctl.importing.finder import Choice, Finder
from mcpctl.importing.finds import origin_of_file
from mcpctl.importing.other_projects import other_projects
from mcpctl.shell import mcpctl
from mcpctl.state.state import State


@adds_servers
def main(
    writer: Writer,
    file: str | None = argument("[FILE|-]", None),
    every_client: bool = switch("--all", "Read every client that is installed."),
    client: list[str] | None = option(
        "A,B", "Read these clients' files. With FILE, read it in this client's format."
    ),
    scope: Scope | None = option(
        "--scope -s", "Read only this scope of the clients. With FILE, write to it, and not to local."
    ),
    name: str | None = option("--name NAME", "Give this name to the one server in FILE."),
    only: list[str] | None = option("A,B", "Import only these servers."),
    skip: list[str] | None = option("A,B", "Leave these servers out."),
    on_conflict: options.OnConflict = None,
    store_secrets: options.StoreSecrets = None,
) -> None:
    """Add the servers of your clients, a file or a snippet.

    The format of FILE is detected. With --all or --client, each of a client's scopes goes into the matching
    one, and `mcpctl sync` manages those entries from then on.

    Examples:
      mcpctl import --all
      mcpctl import --all --on-conflict both
      mcpctl import --client cursor --only github
      pbpaste | mcpctl import - --scope project
    """
    if every_client == (file is not None or client is not None):
        raise BadUsage(
            "give --all, or else a FILE, - for stdin or --client", "For example: mcpctl import --all"
        )
    if name is not None and file is None:
        raise BadUsage("--name goes with a FILE or -", "To rename a server afterwards: mcpctl rename OLD NEW")
    chosen = list(map(client_named, dict.fromkeys(options.comma_separated(client) or client or [])))
    if file is not None and chosen[1:]:
        raise BadUsage("a FILE has one format, so give one --client")
    state = writer.state
    state.require_readable()
    finder = Finder(state, Choice(_names(only), _names(skip) or [], scope))
    if file is not None:
        path = None if file == "-" else absolute(file, state.paths.start)
        text, label = read_argument(file, state, JSON)
        origin = origin_of_file(state, path, label, scope, force=writer.claim.force)
        finder.read_snippet(text, label, next(iter(chosen), None), name, origin)
    elif chosen:
        for each in chosen:
            finder.read_client(each)
    else:
        finder.read_every_client()
        finder.report.warnings += _on_other_projects(state) if not (scope or only) else []
    ImportRun(writer, on_conflict, store_secrets, file == "-", every_client).finish(finder)


def _names(texts: list[str] | None) -> list[str] | None:
    """A client's name for a server may have spaces."""
    return None if texts is None else [name.strip() for text in texts for name in text.split(",") if name]


def _on_other_projects(state: State) -> list[str]:
    roots = other_projects(state)
    if not roots:
        return []
    scope = Scope.local if roots == [state.paths.root] else None
    fix = mcpctl("import", all=True, C=roots[0] if len(roots) == 1 else "DIR", scope=scope)
    names = ", ".join(map(output.short_path, roots))
    return [f"your clients hold servers for other projects too ({names}). For those: {fix}"]
