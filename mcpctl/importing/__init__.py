"""Reads the servers of clients' files and of snippets, and makes entries of them."""
