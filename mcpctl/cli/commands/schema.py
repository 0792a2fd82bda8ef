"""`mcpctl schema`."""

from typing import Annotated

import typer

from mcpctl.cli import output
from mcpctl.config.schema import config_schema


def main(as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False) -> None:
    """Print the JSON Schema of a config file, for editors.

    \b
    Examples:
      mcpctl schema > mcp.schema.json
    """
    output.as_json(config_schema())
