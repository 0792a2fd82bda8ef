"""Exact edits of TOML and JSON files, and the one path that writes them. Knows nothing of MCP."""
