"""Finds servers in an MCP registry, and makes an entry of a `server.json`."""
