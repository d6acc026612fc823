"""The libraries that come with ontopin's extras."""

import importlib
from typing import Any

from ....ontology.errors import InputError

_EXTRAS = {"pyarrow": "parquet", "openpyxl": "excel"}


def library(module: str, needed_by: str) -> Any:
    package = module.partition(".")[0]
    try:
        importlib.import_module(package)
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{needed_by} needs {package}.",
            hint=f"Install ontopin with its extra, ontopin[{_EXTRAS[package]}].",
            code="missing-extra",
        ) from error
