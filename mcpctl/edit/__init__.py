"""Changes to mcpctl's own config files."""
