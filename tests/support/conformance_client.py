"""What a user would type for a conformance scenario, given its URL: add, call, and log in when told to."""

import json
import os
import re
import shlex
import subprocess
import sys

MAX_LOGINS = 3


def mcpctl(*args):
    done = subprocess.run([sys.executable, "-m", "mcpctl", *args], capture_output=True, text=True)
    print(args, done.returncode, done.stderr, file=sys.stderr)
    return done


def use_the_server():
    listing = mcpctl("tools", "a", "--json")
    tools = json.loads(listing.stdout) if listing.returncode == 0 else []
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
    if result.returncode != 6:
        break
    login = shlex.split(re.search(r"Run: mcpctl (.*)", result.stderr)[1])
    result = mcpctl(*login, *["--client-credentials"] * ("client-credentials" in scenario))
    if result.returncode == 0:
        result = use_the_server()
sys.exit(result.returncode)
