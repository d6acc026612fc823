"""The command line. Commands only parse, call the API and print."""

import io
import sys

from .app import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a character gets its escape, and not a traceback.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="ontopin")
