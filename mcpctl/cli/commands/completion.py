from typing import Literal

from mcpctl.cli import output
from mcpctl.cli.completion.script import script_for
from mcpctl.cli.options import argument


def main(shell: Literal["bash", "zsh", "fish", "powershell"] = argument("bash|zsh|fish|powershell")) -> None:
    """Print the tab completion script for a shell.

    The script knows this version's commands and flags, so save it again after an upgrade.

    Examples:
      mcpctl completion bash > ~/.local/share/bash-completion/completions/mcpctl
      mcpctl completion zsh > ~/.zfunc/_mcpctl
      mcpctl completion fish > ~/.config/fish/completions/mcpctl.fish
      mcpctl completion powershell | Add-Content $PROFILE
    """
    output.data(script_for(shell))
