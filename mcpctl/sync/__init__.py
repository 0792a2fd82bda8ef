"""Brings the clients' files in line with what is declared."""
