"""The yardstick: the least that a Typer program can do."""

import typer

app = typer.Typer()


@app.command()
def greet(name: str = "world") -> None:
    print(name)


app()
