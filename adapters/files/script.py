"""A migration's script: a Python file with a function `migrate(record)`."""

import os
import traceback
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any, cast

from ...ontology.errors import InputError, place
from ...pinning.migration.scripts import Script
from .records.inputs import Input


def read_script(file: str | os.PathLike[str]) -> Script:
    script = Input(file, "json", None)
    with script.binary() as stream:
        text = stream.read()
    names: dict[str, Any] = {"__name__": "migration", "__file__": script.name}
    with _reporting_errors(script.name, "it cannot be run"):
        exec(compile(text, script.name, "exec"), names)
    function = names.get("migrate")
    if not callable(function):
        raise InputError(
            f"{script.name}: it has no function named migrate.",
            hint="Write `def migrate(record):`, and return the new record or records.",
            code="bad-script",
        )

    def call(record: dict[str, Any], name: str) -> object:
        with _reporting_errors(script.name, f"it failed on {name}"):
            returned = function(record)
            is_generator = isinstance(returned, Generator)
            return list(cast("Generator[object]", returned)) if is_generator else returned

    return Script(script.source, call)


@contextmanager
def _reporting_errors(file: str, what: str) -> Generator[None]:
    """Report whatever the user's code raises, with the line of the script that raised it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        if isinstance(error, SyntaxError):
            lines.append(error.lineno)
        raise InputError(
            f"{place(file, lines[-1] if lines else None)}: {what}, with {error!r}.",
            hint="Mend the script, and run it again.",
            code="bad-script",
        ) from error
