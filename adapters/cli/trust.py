"""Commands for trust in the ledger."""

import typer

app = typer.Typer()
