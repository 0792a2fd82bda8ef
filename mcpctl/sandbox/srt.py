"""A view as the settings of Anthropic's sandbox-runtime, which leaves all readable that is not denied."""

import os
from pathlib import Path

from mcpctl.formats.values import Table
from mcpctl.sandbox.view import Access, View
from mcpctl.store.target import real

# Where people's files are. macOS does not start a program without much of the rest.
_PERSONAL = ("/Users", "/Volumes", "/home", "/root", "/media", "/mnt", "/tmp", "/var/tmp", "/var/folders")


def settings_for(view: View, cwd: Path, project: Path | None, proxy_port: int) -> Table:
    """mcpctl's own proxy judges the hosts."""
    personal = [real(each) for each in (*map(Path, _PERSONAL), Path.home(), cwd, project) if each]
    closed = [
        each for each in personal if os.path.exists(each) and each.parents and not view.is_readable(each)
    ]
    writable = [*view.having(Access.WRITE), *filter(None, [view.temp])]
    paths = {
        "denyRead": [*dict.fromkeys(closed), *view.having(Access.NONE)],
        "allowRead": [*view.having(Access.READ, Access.FROZEN), *writable],
        "allowWrite": writable,
        "denyWrite": [
            *view.having(Access.FROZEN),
            *(each for each in view.having(Access.NONE, Access.READ) if view.is_writable(each.parent)),
        ],
    }
    return {
        "filesystem": {key: [{"path": str(each), "literal": True} for each in paths[key]] for key in paths},
        "network": {"allowedDomains": [], "deniedDomains": [], "httpProxyPort": proxy_port},
    }
