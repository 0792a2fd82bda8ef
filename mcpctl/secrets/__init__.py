"""Finds the secrets in an entry, masks them in output, and stores them."""
