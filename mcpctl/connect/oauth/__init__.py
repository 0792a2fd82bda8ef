"""Logging in, and using a stored login."""
