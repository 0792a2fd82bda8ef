"""Why a runner does not find a pinned release, from what it wrote as it gave up."""

import re

from mcpctl.connect.prepared import Prepared
from mcpctl.errors import Failed
from mcpctl.shell import mcpctl

_NO_SUCH_RELEASE = "ETARGET|No solution found|manifest unknown"  # npm, uv and docker.


def with_its_cause(error: Failed, stderr: str, prepared: Prepared) -> Failed:
    if not (prepared.is_pinned and re.search(_NO_SUCH_RELEASE, stderr)):
        return error
    if "missing an upload date" in stderr:
        return error.but(
            hint="Your index gives no upload dates, which the pin's cutoff needs. Use one that does, "
            "or lock it anew without a cutoff:",
            fix=mcpctl("update", prepared.name),
        )
    if prepared.keeps_release_age:
        return error.but(
            hint="The pinned release may be younger than your own minimum release age, which mcpctl keeps. "
            "It starts once it is old enough."
        )
    hint = "Its index may have withdrawn a pinned release. To move on:"
    return error.but(hint=hint, fix=mcpctl("update", prepared.name))
