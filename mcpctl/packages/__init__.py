"""Finds servers in a registry, and locks their versions and tools."""
