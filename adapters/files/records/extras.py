"""Loads the optional libraries of ontopin's extras, and reports the errors that libraries raise."""

import importlib
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from ....ontology.errors import InputError

_EXTRAS = {"pyarrow": "parquet", "openpyxl": "excel"}


@contextmanager
def as_input_error(
    kinds: tuple[type[Exception], ...], problem: str, hint: str, code: str
) -> Generator[None]:
    try:
        yield
    except kinds as error:
        raise InputError(f"{problem}: {error}.", hint=hint, code=code) from error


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
