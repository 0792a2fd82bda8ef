"""Writes files safely, and keeps a ledger of who wrote what. Knows nothing of MCP."""
