"""The command line. Commands only parse, call the API and print."""

import sys

from .app import app


def main() -> None:
    # A terminal that cannot show a character gets its escape, and not a traceback.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    app(prog_name="ontopin")
