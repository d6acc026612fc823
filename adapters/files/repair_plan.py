"""A repair plan as a file: JSON Lines, with a header and then a line for each group."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ...ontology.errors import InputError, place
from ...pinning.ledger.records import Incoming
from ...pinning.legacy.plans import PlanLine
from ...pinning.legacy.reports import PLAN_FORMAT, PlanHeader, PlannedGroup
from ...pinning.legacy.rule import RULE
from .records.inputs import Input
from .records.json_records import json_lines

Model = TypeVar("Model", bound=BaseModel)


def write_plan(path: Path, header: PlanHeader, groups: Iterable[PlannedGroup]) -> None:
    """Write the whole plan or nothing, since a truncated plan looks like one that a user pruned."""
    if path.exists() and (not path.is_file() or (path.stat().st_size and not _is_plan(path))):
        raise InputError(f"{path} exists, and is not a repair plan.", hint="Name another file.")
    unfinished = path.with_name(f"{path.name}.unfinished")
    try:
        with unfinished.open("wb") as stream:
            stream.writelines(f"{m.model_dump_json()}\n".encode() for m in chain([header], groups))
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", hint="Check the path.") from error
    finally:
        if unfinished.exists():
            unfinished.unlink()


def read_header(path: Path) -> PlanHeader:
    with closing(_lines(path)) as lines:
        first = next(lines, Incoming(None, str(path)))
    written = str(first.record.get("format")) if hasattr(first.record, "get") else ""
    if not written.startswith(PLAN_FORMAT.rpartition("/")[0]):
        raise InputError(
            f"{path} does not start with the header of a repair plan.",
            hint="Write one with `ontopin repair plan`.",
        )
    if (written, first.record.get("rule")) != (PLAN_FORMAT, RULE):
        raise InputError(
            f"{path}: this ontopin applies only {PLAN_FORMAT} by {RULE}.", hint="Plan again."
        )
    return _parsed(PlanHeader, first)


def read_groups(path: Path) -> Iterator[PlanLine]:
    with closing(_lines(path)) as lines:
        next(lines, None)
        for line in lines:
            yield PlanLine(place(line.file, line.line), _parsed(PlannedGroup, line))


def _is_plan(path: Path) -> bool:
    try:
        return bool(read_header(path))
    except InputError:
        return False


def _lines(path: Path) -> Generator[Incoming]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a plan is read twice, so it must be an ordinary file.")
    with Input(path, "jsonl", None).text() as text:
        yield from json_lines(text)


def _parsed(model: type[Model], line: Incoming) -> Model:
    if line.problems:
        raise InputError(str(line.fault(line.problems[0][1])))
    try:
        return model.model_validate(line.record)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the line"
        problem = f"this is not a line of a repair plan ({where}: {first['msg']}). Plan again."
        raise InputError(str(line.fault(problem))) from error
