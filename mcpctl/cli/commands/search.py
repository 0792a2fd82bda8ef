from typing import TYPE_CHECKING

from mcpctl.cli import options, output
from mcpctl.cli.connecting import open_preparer, run_async, waiting
from mcpctl.cli.options import Context, argument, option
from mcpctl.config.scopes import Scope
from mcpctl.errors import BadUsage
from mcpctl.formats.values import Table

if TYPE_CHECKING:
    from mcpctl.packages.registry.api import Listing

_ON_A_TERMINAL = 20


def main(
    ctx: Context,
    words: list[str] = argument("WORDS..."),
    limit: int | None = option("N", "Show this many. Default: 20 in a table, and else all.", min=1),
    timeout: options.RegistryTimeout = 30,
    as_json: options.Json = False,
) -> None:
    """Find servers in the MCP registry.

    A server is found if its name has one of the words, and the best matches come first. In a pipe, each row
    has name, version, description and status.

    Examples:
      mcpctl search playwright
      mcpctl search postgres query --json
    """
    from mcpctl.packages.registry.api import Registry
    from mcpctl.packages.registry.search import search

    words = list(dict.fromkeys(" ".join(words).lower().split()))
    if not words:
        raise BadUsage("give a word to search for")
    preparer = open_preparer(ctx, None, Scope.user)
    registry = Registry(preparer, timeout)
    with waiting("Asking the registry", preparer, [registry.entry]):
        found, cut_off = run_async(lambda: search(registry, words))
    shown = found[: limit or (_ON_A_TERMINAL if output.on_terminal() and not as_json else None)]
    if as_json:
        output.as_json(list(map(_as_json, shown)))
    elif not found:
        output.note("The registry has no server with such a name.")
    elif output.on_terminal():
        output.table(["NAME", "VERSION", "DESCRIPTION"], map(_row, shown), clip_last=True)
        more = f"{len(found) - len(shown)} more with --limit {len(found)}. " * (shown != found)
        output.note(f"{more}To add one: mcpctl install NAME")
    else:
        output.table([], (list(_as_json(each).values())[:4] for each in shown))
    if cut_off:
        output.warning(f"the registry has more for '{cut_off[0]}' than was read. Try a rarer word.")


def _as_json(listing: "Listing") -> Table:
    return {
        **{key: listing.text(key) for key in ("name", "version", "description")},
        "status": listing.status,
        "status_message": listing.status_message or None,
        "title": listing.text("title") or None,
    }


def _row(listing: "Listing") -> list[output.Cell]:
    description = listing.text("description")
    is_active = listing.status == "active"
    about = (description, "dim") if is_active else (f"({listing.status}) {description}", "yellow")
    return [(listing.text("name"), "bold"), listing.text("version"), about]
