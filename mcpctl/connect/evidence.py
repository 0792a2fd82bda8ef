"""What was seen of a connection beside its messages, from which a failure is explained."""

from dataclasses import dataclass, field

import anyio

MAX_MESSAGE_BYTES = 64 * 2**20
TOO_BIG = "sent a message over the limit of 64 MiB"
_TAIL_BYTES = 16 * 1024


@dataclass
class Evidence:
    ended: anyio.Event = field(default_factory=anyio.Event)
    is_ready: bool = False
    exit_code: int | None = None  # Only when the child ended by itself.
    cut_off: str | None = None  # Why mcpctl stopped reading.
    noise: bytes | None = None  # The first line on stdout that was no message.
    stderr: bytes = b""
    http_status: int | None = None
    content_type: str = ""
    login_scopes: list[str] = field(default_factory=list)  # Those that the login has, or asked for.
    warnings: dict[str, None] = field(default_factory=dict)  # Each once, in order.

    def add_stderr(self, chunk: bytes) -> None:
        self.stderr += chunk
        if len(self.stderr) > _TAIL_BYTES:
            # From a line's start, or the rest of a secret could no longer be recognised.
            self.stderr = self.stderr[-_TAIL_BYTES:].partition(b"\n")[2]
