"""Servers as they are declared: the model, references, and the files of the three scopes."""
