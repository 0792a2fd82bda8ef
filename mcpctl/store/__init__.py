"""The one path that writes a file, and the ledger of who wrote what. Knows nothing of MCP."""
