"""`mcpctl logout`."""

from contextlib import suppress
from functools import partial

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import open_workspace
from mcpctl.config.paths import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import McpctlError


def main(
    ctx: typer.Context,
    server: options.ServerName,
    scope: options.ReadScope = None,
    as_json: options.Json = False,
) -> None:
    """Revoke a login and forget it.

    It is forgotten even when the server is down or its entry is gone.

    \b
    Examples:
      mcpctl logout tracker
    """
    from mcpctl.connect.oauth.login import log_out
    from mcpctl.connect.runtime import run_async

    workspace = open_workspace(ctx, [server], scope)
    preparer, prepared = Preparer(workspace, output.warning), None
    entry = workspace.find(server, scope or Scope.local)
    with suppress(McpctlError):
        if entry and entry.transport != "stdio" and preparer.vault.logins:
            prepared = preparer.prepare(entry)
    vault = preparer.vault
    keys = [prepared.login_key] if prepared and prepared.login_key in vault.logins else []
    keys = keys or vault.logins_named(server, ("", str(workspace.paths.root)))
    keys = keys or ([] if entry else vault.logins_named(server))
    revoked = [run_async(partial(log_out, key, prepared, vault)) for key in keys]
    if as_json:
        output.as_json({"name": server, "removed": bool(keys), "revoked": bool(keys) and all(revoked)})
    elif not keys:
        output.note(f"There is no login for '{server}'.")
    else:
        output.note(f"Logged out of '{server}'.")
        if not all(revoked):
            output.warning("the server did not confirm that its tokens are revoked. They are forgotten here.")
