"""Tab completion. It imports neither Typer nor pydantic, which would take most of its time."""
