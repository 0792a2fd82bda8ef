"""Servers as they are declared: the model, references, scopes, secrets, trust and edits."""
