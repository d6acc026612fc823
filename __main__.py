"""`python -m ontopin` is the `ontopin` command."""

from .adapters.cli import main

main()
