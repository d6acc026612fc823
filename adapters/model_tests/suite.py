"""Runs the files in a project's tests/valid, tests/invalid and tests/questions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...ontology.errors import BadValueError, Fault, InputError, OntopinError, RefusedError
from ...ontology.names import counted
from ..api import PinStore
from .questions import ask

FOLDERS = ("valid", "invalid", "questions")
RULES = (
    *("asymmetric", "bearer", "cardinality", "covering", "cycle", "dependence", "disjoint"),
    *("domain", "event-part", "interval", "irreflexive", "lifespan", "one-of", "participation"),
    *("range", "rigidity", "shape", "unbound", "uniqueness", "unknown-property"),
    *("bad-value", "kind", "not-pinned", "transition", "unknown-type"),
)
"""What the name of an invalid file may start with. Each is the `code` of a refusal."""

_UNREADABLE = ("bad-json", "missing-column", "no-type", "open-quote", "stray-cell")
_MOST_FAULTS = 10


class Outcome(NamedTuple):
    name: str
    ok: bool
    message: str


def run_tests(folder: Path, store: PinStore) -> Iterator[Outcome]:
    """The valid files are pinned in the store, and every other test is run on top of them."""
    valid, invalid, questions = (_files(folder / name) for name in FOLDERS)
    if not (valid or invalid or questions):
        raise InputError(
            f"{folder} has no tests.",
            hint="Put records in its folders valid and invalid, and queries in questions.",
            code="no-tests",
        )
    is_loaded = True
    if valid:
        is_loaded, message = _load(store, valid)
        yield Outcome("valid", is_loaded, message)
    answers = {file.with_suffix(".csv") for file in questions if file.suffix == ".rq"}
    for file in *invalid, *(file for file in questions if file not in answers):
        name = file.relative_to(folder).as_posix()
        if not is_loaded:
            yield Outcome(name, False, "not run, because the valid files do not load.")
            continue
        try:
            yield Outcome(name, *(_refuse if file in invalid else ask)(store, file))
        except (OntopinError, BadValueError) as error:
            yield Outcome(name, False, str(error))


def _files(folder: Path) -> list[Path]:
    """Hidden files, editors' backups and notes in Markdown are no tests."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not path.name.endswith((".md", "~"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _load(store: PinStore, files: list[Path]) -> tuple[bool, str]:
    try:
        result = store.pin(*files)
    except OntopinError as error:
        return False, str(error)
    loaded = f"{counted(result.created, 'element')} from {counted(len(files), 'file')}"
    return True, loaded + _listed(result.warnings, "warning: ")


def _refuse(store: PinStore, file: Path) -> tuple[bool, str]:
    rule = _rule_named_by(file)
    try:
        warnings = store.pin(file, dry_run=True).warnings
    except RefusedError as refusal:
        faults = refusal.faults
        if unread := [fault for fault in faults if fault.code in _UNREADABLE]:
            return False, "it cannot be read, so it tests nothing." + _listed(unread)
        if fitting := [fault for fault in faults if rule in (None, fault.code)]:
            return True, f"refused by {fitting[0].code}: {fitting[0].message}"
        return False, f"it was refused, but not by {rule}." + _listed(faults)
    hint = " What is only incomplete is refused under --strict." if warnings else ""
    return False, f"it was accepted.{hint}" + _listed(warnings, "warning: ")


def _rule_named_by(file: Path) -> str | None:
    """`cardinality-two-spouses.jsonl` names the rule "cardinality"."""
    words = "-".join(file.name.lower().replace(".", " ").replace("_", " ").split())
    return next((rule for rule in RULES if words.startswith(f"{rule}-")), None)


def _listed(faults: Sequence[Fault], label: str = "") -> str:
    lines = [f"\n{label}{fault} [{fault.code}]" for fault in faults[:_MOST_FAULTS]]
    unlisted = len(faults) - len(lines)
    return "".join(lines) + (f"\nand {unlisted:,} more" if unlisted else "")
