"""Makes each real client connect to its servers without an account."""

from support.real_clients import editors, listing, prompted
from support.real_clients.connected import CONNECTED

DRIVERS = {
    "codex": listing.Codex,
    "claude-code": listing.ClaudeCode,
    "gemini": prompted.Gemini,
    "opencode": prompted.OpenCode,
    "copilot": prompted.Copilot,
    "cline": prompted.Cline,
    "pi": listing.Pi,
    "qwen": prompted.Qwen,
    "kilo": prompted.Kilo,
    "kimi": prompted.Kimi,
    "droid": listing.Droid,
    "vibe": prompted.Vibe,
}
HEAVY_DRIVERS = {"vscode": editors.VsCode, "zed": editors.Zed}
SYNC = ("sync", "--client", ",".join(CONNECTED))


def prepare(mcpctl):
    """Prepares the clients of `CONNECTED`."""
    for client in CONNECTED:
        DRIVERS[client](mcpctl).prepare()
