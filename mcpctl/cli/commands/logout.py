"""`mcpctl logout`."""

from contextlib import suppress
from functools import partial

import typer

from mcpctl.cli import options, output
from mcpctl.cli.invocation import open_state
from mcpctl.config.paths import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import McpctlError
from mcpctl.packages.registry.address import registry_entry


def main(
    ctx: typer.Context,
    server: options.ServerOrRegistry = None,
    registry: options.OfRegistry = False,
    scope: options.ReadScope = None,
    dry_run: options.DryRun = False,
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

    server = options.server_or_registry(server, registry)
    whom = "the registry" if registry else f"'{server}'"
    state = open_state(ctx, [server], scope)
    preparer, prepared = Preparer(state, output.warning), None
    entry = registry_entry(state) if registry else state.find(server, scope or Scope.local)
    with suppress(McpctlError):
        if entry and entry.transport != "stdio" and preparer.vault.logins:
            prepared = preparer.prepare(entry)
    vault = preparer.vault
    keys = [prepared.login_key] if prepared and prepared.login_key in vault.logins else []
    keys = keys or vault.logins_named(server, ("", str(state.paths.root)))
    keys = keys or ([] if entry else vault.logins_named(server))
    revoked = [not dry_run and run_async(partial(log_out, key, prepared, vault)) for key in keys]
    if as_json:
        output.as_json({"name": server, "removed": bool(keys), "revoked": bool(keys) and all(revoked)})
    elif not keys:
        output.note(f"There is no login for {whom}.")
    elif dry_run:
        output.note(f"Would log out of {whom}.")
    else:
        output.note(f"Logged out of {whom}.")
        if not all(revoked):
            output.warning("the server did not confirm that its tokens are revoked. They are forgotten here.")
