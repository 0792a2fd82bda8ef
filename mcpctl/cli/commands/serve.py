from mcpctl.cli import options
from mcpctl.cli.connecting import about, enabled_entry, open_preparer, serve_on_stdio
from mcpctl.cli.options import Context
from mcpctl.connect.environment import take_variables_from_client
from mcpctl.connect.prepare import refuse_a_loop


def main(ctx: Context, servers: options.ServerNames = None, scope: options.ReadScope = None) -> None:
    """Run all active servers as one, on stdio.

    Tools are named SERVER__TOOL. A server that fails is left out, unless it is required.

    Examples:
      mcpctl serve
      mcpctl serve github time
      mcpctl serve --profile work
    """
    take_variables_from_client()
    preparer = open_preparer(ctx, servers, scope)
    named = [enabled_entry(preparer, name, scope) for name in sorted(set(servers or []))]
    for entry in named:
        if refusal := preparer.state.trust.refusal(entry):
            raise refusal.about(entry.name)
    state = preparer.state
    entries = named or [e for e in state.entries(scope) if state.is_in_use(e) and not e.is_idle_patch]
    for entry in entries:
        with about(entry.name):
            refuse_a_loop(entry)
    serve_on_stdio(preparer, entries, merged=True)
