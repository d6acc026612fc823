"""Commands that ask across elements: `sparql`, `lineage` and `diff`."""

import typer

app = typer.Typer()
