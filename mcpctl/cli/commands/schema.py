from mcpctl.cli import output
from mcpctl.config.schema import config_schema


def main() -> None:
    """Print the JSON Schema of a config file, for editors.

    Examples:
      mcpctl schema > mcp.schema.json
    """
    output.as_json(config_schema())
