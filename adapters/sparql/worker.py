"""The script that a query's process runs. Its arguments are those of `serving.serve`."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    # An empty package stands in for ontopin's own, which would be slow to import the public API.
    sys.modules["ontopin"] = ModuleType("ontopin")
    sys.modules["ontopin"].__path__ = [str(Path(__file__).parents[2])]
    import_module("ontopin.adapters.sparql.serving").serve(*map(int, sys.argv[1:]))
