from contextlib import suppress
from functools import partial

from mcpctl.cli import options, output
from mcpctl.cli.connecting import run_async
from mcpctl.cli.report import outcome_as_json
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.edit.changes import Report
from mcpctl.errors import McpctlError
from mcpctl.packages.registry.address import registry_entry


@writes("no_sync")
def main(
    writer: Writer,
    server: options.OptionalServer = None,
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
    revoked = [False] * len(keys)

    def tell(report: Report) -> None:
        if writer.as_json:
            outcome = {"name": server, "removed": report.changed, "revoked": report.changed and all(revoked)}
            output.as_json(outcome | outcome_as_json(report))
        elif not keys:
            output.note(f"There is no login for {whom}.")
        elif writer.dry_run:
            output.note(f"Would log out of {whom}.")
        else:
            output.note(f"Logged out of {whom}.")
            if not all(revoked):
                output.warning(
                    "the server did not confirm that its tokens are revoked. They are forgotten here."
                )

    try:
        if not writer.dry_run:
            revoked = [run_async(partial(revoke_tokens, key, prepared, vault)) for key in keys]
    finally:
        writer.change_logins(list(map(vault.forget_login, keys)), tell)
