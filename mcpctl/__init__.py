"""mcpctl is a command-line tool. Its Python modules are internal and may change in any release."""

__version__ = "0.3.0"
