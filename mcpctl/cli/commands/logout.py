from contextlib import suppress
from functools import partial

from mcpctl.cli import options, output
from mcpctl.cli.connecting import run_async
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.errors import McpctlError
from mcpctl.packages.registry.address import registry_entry


@writes()
def main(
    writer: Writer,
    server: options.ServerOrRegistry = None,
    registry: options.OfRegistry = False,
    scope: options.ReadScope = None,
) -> None:
    """Revoke a login and forget it.

    It is forgotten even when the server is down or its entry is gone.

    Examples:
      mcpctl logout tracker
    """
    from mcpctl.connect.oauth.login import revoke_tokens

    server = options.server_or_registry(server, registry)
    whom = "the registry" if registry else f"'{server}'"
    state = writer.open([server], scope)
    preparer, prepared = Preparer(state, output.warning), None
    entry = registry_entry(state) if registry else state.find(server, scope or Scope.local)
    known, vault = state.credentials, preparer.vault
    with suppress(McpctlError):
        if entry and entry.transport != "stdio" and known.logins:
            prepared = preparer.prepare(entry)
    keys = [prepared.login_key] if prepared and prepared.login_key in known.logins else []
    keys = keys or known.logins_named(server, ("", str(state.paths.root)))
    keys = keys or ([] if entry else known.logins_named(server))
    try:
        revoked = [
            not writer.dry_run and run_async(partial(revoke_tokens, key, prepared, vault)) for key in keys
        ]
    finally:
        removed = writer.update(*map(vault.forget_login, keys))
    if writer.as_json:
        is_revoked = removed and all(revoked)
        output.as_json({"name": server, "removed": removed, "revoked": is_revoked, "changed": removed})
    elif not keys:
        output.note(f"There is no login for {whom}.")
    elif writer.dry_run:
        output.note(f"Would log out of {whom}.")
    else:
        output.note(f"Logged out of {whom}.")
        if not all(revoked):
            output.warning("the server did not confirm that its tokens are revoked. They are forgotten here.")
