"""The command line. Commands only parse, call the API and print."""

from .app import app


def main() -> None:
    app(prog_name="ontopin")
