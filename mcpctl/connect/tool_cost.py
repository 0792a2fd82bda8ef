"""What a tool's definition costs in a model's context."""

import json
import math

from mcpctl.formats.values import Table

_BYTES_PER_TOKEN = 4
_SHOWN_TO_A_MODEL = ("name", "description", "inputSchema")


def estimated_tokens(tool: Table) -> int:
    """Each model has its own tokenizer and each client its own framing, so no count would be exact."""
    shown = {key: tool[key] for key in _SHOWN_TO_A_MODEL if key in tool}
    text = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)
