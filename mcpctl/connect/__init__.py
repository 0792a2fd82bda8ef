"""Reaching one server: preparing it, the transports, logins, checks and calls."""
