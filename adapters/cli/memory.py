"""Commands for Hindsight."""

import typer

app = typer.Typer()
