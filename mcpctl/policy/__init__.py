"""Judgements on entries: whether they are valid and trusted, and which of their tools are offered."""
