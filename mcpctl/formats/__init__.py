"""From bytes to data and back: each syntax parses and edits its own text. Knows nothing of MCP."""
