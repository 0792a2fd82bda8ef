"""What a user would type for a conformance scenario, given its URL: add, call, and log in when told to."""

import json
import os
import re
import shlex
import sys

from support.machine import run_here

MAX_LOGINS = 3


def mcpctl(*args):
    """In this process, so that a scenario imports the SDK once."""
    done = run_here(args)
    print(args, done.code, done.err, file=sys.stderr)
    return done


def use_the_server():
    listing = mcpctl("tools", "a", "--json")
    tools = json.loads(listing.out) if listing.code == 0 else []
    return mcpctl("call", "a", tools[0]["name"]) if tools else listing


scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
flags = []
if "cimd" in scenario:
    flags = ["--oauth-client-id", "https://conformance-test.local/client-metadata.json"]
elif "client_secret" in context:
    flags = ["--oauth-client-id", context["client_id"], "--oauth-client-secret", context["client_secret"]]
mcpctl("add", "a", "--url", sys.argv[-1], *flags)

result = use_the_server()
for _ in range(MAX_LOGINS):
    if result.code != 6:
        break
    login = shlex.split(re.search(r"Run: mcpctl (.*)", result.err)[1])
    result = mcpctl(*login, *["--client-credentials"] * ("client-credentials" in scenario))
    if result.code == 0:
        result = use_the_server()
sys.exit(result.code)
