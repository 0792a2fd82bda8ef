"""Holds one conversation with a server itself and with `mcpctl run` in front of it."""

import json
import re

from support.servers import flags_for
from support.talker import HttpTalker, StdioTalker, through

# What a server makes up anew each time: ids, sealed state and the time of day.
_FRESH = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b|(?<=\"requestState\": \")[^\"]+|"
    r"\d{4}-\d\d-\d\dT[\d:.]+Z|\d+:\d\d:\d\d(?: |\\u202f)[AP]M"
)


def _transcript(talker, converse, withheld):
    """With the number of listings that had the withheld tool, which is taken out of them."""
    with talker:
        converse(talker)
    count = 0
    for reply in talker.replies.values():
        if tools := reply.get("result", {}).get("tools"):
            reply["result"]["tools"] = [tool for tool in tools if tool["name"] != withheld]
            count += len(tools) - len(reply["result"]["tools"])
    # Over HTTP, notifications travel on streams of their own, so only each kind has an order.
    notifications = sorted(talker.notifications, key=lambda each: each["method"])
    parts = {"replies": talker.replies, "questions": talker.questions, "notifications": notifications}
    return json.loads(_FRESH.sub("(fresh)", json.dumps(parts))), count


def compare(mcpctl, start_server, converse, withheld, **options):
    """Asserts that the transcripts are equal but for the withheld tool, and returns one."""
    with start_server() as address:
        direct = (HttpTalker if isinstance(address, str) else StdioTalker)(address, **options)
        expected, listed = _transcript(direct, converse, withheld)
    with start_server() as address:
        mcpctl("add", "a", "--disabled-tools", withheld, *flags_for(address))
        relayed, leaked = _transcript(through("run", "a", **options), converse, withheld)
    assert listed and not leaked
    greeting = next(iter(expected["replies"].values()))["result"]
    greeting["capabilities"]["tools"]["listChanged"] = True  # An edit can change them.
    for part in expected:
        assert relayed[part] == expected[part]
    return relayed
