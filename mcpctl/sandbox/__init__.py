"""Confines a stdio server to the files and the hosts that its entry grants."""
