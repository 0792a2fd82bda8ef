import os
import sys

from mcpctl.cli import options, output
from mcpctl.cli.connecting import about, run_async
from mcpctl.cli.options import Context, option, switch
from mcpctl.cli.report import outcome_as_json
from mcpctl.cli.writing import Writer
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.edit.changes import Report
from mcpctl.errors import BadUsage
from mcpctl.packages.registry.address import registry_entry
from mcpctl.system.processes import Start, run_in_terminal, succeeds


def main(
    ctx: Context,
    server: options.OptionalServer = None,
    registry: options.OfRegistry = False,
    scopes: list[str] | None = option("A,B", "Ask for these OAuth scopes."),
    no_browser: bool = switch("--no-browser", "Open no browser, and ask for the redirect, as over SSH."),
    client_credentials: bool = switch("--client-credentials", "Log in as the entry's OAuth client, for CI."),
    timeout: float = option("SEC", "Wait this long for you to log in.", 300),
    scope: options.ReadScope = None,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """Log in to a remote server with OAuth.

    The login is kept for the server's URL, renews itself, and serves every client that you sync.

    Examples:
      mcpctl login tracker
      mcpctl login tracker --scopes read,write --no-browser
    """
    from mcpctl.connect.oauth.login import LoginRequest, log_in

    server = options.server_or_registry(server, registry)
    writer = Writer(ctx, no_sync=no_sync, as_json=as_json)
    writer.open([server], scope).require_readable(scope or Scope.local)
    preparer = Preparer(writer.state, output.warning, scope or Scope.local)
    entry = registry_entry(preparer.state) if registry else preparer.state.entry(server, scope)
    if entry.transport == "stdio":
        raise BadUsage(f"'{server}' is a command, and only a server with a url has a login")
    place = str(preparer.state.paths.root) if entry.base.scope.in_project else ""
    wanted = options.comma_separated(scopes) or None
    request = LoginRequest(wanted, client_credentials, not no_browser, timeout, _open_url, _ask_for_redirect)
    with about("the registry" if registry else server):
        prepared = preparer.prepare(entry)
        if prepared.header_command:
            prepared.header_command.run()  # Only that shows which headers it gives.
        if prepared.has_own_credentials:
            raise BadUsage(
                "it sends credentials of its own, so a login would never be used", "Remove them first."
            )
        (granted, renews), storing = run_async(lambda: log_in(prepared, place, preparer.vault, request))

    def tell(report: Report) -> None:
        if not renews:
            output.warning(
                "the provider gave no refresh token, so this login ends when its token does. If the provider "
                "has a scope or a parameter for one, add it to scopes or oauth.authorization_params."
            )
        if as_json:
            login = {"name": server, "login": "logged-in", "scopes": granted, "renews": renews}
            output.as_json(login | outcome_as_json(report))
            return
        whom = "the registry" if registry else f"'{server}'"
        output.note(f"Logged in to {whom}" + (f" with the scopes {', '.join(granted)}." if granted else "."))
        if report.needs_sync and not registry:
            output.mention_sync()

    writer.change_logins([storing], tell)


def _open_url(url: str) -> None:
    """A process of its own keeps the browser off stdout. Without TERM, it picks no text browser."""
    output.note("To log in, open this address:")
    output.verbatim(url)
    is_chosen = bool(os.environ.get("BROWSER"))
    script = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    env = {name: value for name, value in os.environ.items() if is_chosen or name != "TERM"}
    start = Start([sys.executable, "-P", "-c", script, url], env)
    if run_in_terminal(start, stdout=sys.stderr) if is_chosen else not succeeds(start):
        output.note("No browser opened. If yours is on another machine, use --no-browser.")


def _ask_for_redirect(url: str) -> str:
    output.note("To log in, open this address in any browser:")
    output.verbatim(url)
    output.note("It ends on a page that may not load. Paste that page's address here:")
    line = b""
    while not line.endswith(b"\n") and (chunk := os.read(0, 4096)):  # sys.stdin would hold a lock at exit.
        line += chunk
    return line.decode(errors="replace")
