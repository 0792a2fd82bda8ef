"""Connecting, logging in, launching and the gateway. This layer alone imports the MCP SDK."""
