"""What may be told of a load: names and counts, and never a record's values or a password."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from ...ontology.errors import OntopinError, RefusedError
from ...pinning.gate.results import PinResult
from ...pinning.ledger.commits import Source

_PARAMETERS = re.compile(r"[?#;]")


class Dataset(NamedTuple):
    namespace: str
    name: str


class Load(NamedTuple):
    job: str
    inputs: list[Dataset]
    output: Dataset
    is_dry_run: bool

    @classmethod
    def of(
        cls,
        namespace: str,
        feed: str | None,
        inputs: Iterable[object],
        sources: Iterable[Source],
        options: Mapping[str, Any],
    ) -> "Load":
        """A `pin`, or with `feed` a `sync`, into the store with this namespace."""
        words = ["sync", feed] if feed else ["pin", options.get("type")]
        paths = (os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike))  # pyright: ignore[reportUnknownArgumentType, reportUnknownVariableType]
        files = (Dataset("file", Path(path).absolute().as_posix()) for path in paths if path != "-")  # pyright: ignore[reportUnknownArgumentType, reportUnknownVariableType]
        named = filter(None, (_dataset_of(source.iri) for source in sources))
        return cls(
            job=".".join([namespace, *filter(None, words)]),
            inputs=list(dict.fromkeys([*files, *named])),
            output=Dataset("ontopin", namespace),
            is_dry_run=bool(options.get("dry_run")),
        )


class Step(NamedTuple):
    """The start of a load, or its end with a result or an error."""

    time: datetime
    outcome: PinResult | BaseException | None

    @classmethod
    def now(cls, outcome: PinResult | BaseException | None) -> "Step":
        return cls(datetime.now(UTC), outcome)


def without_values(error: BaseException) -> str:
    """An error's message may quote a record, so only its codes are told."""
    if isinstance(error, RefusedError):
        counts = Counter(fault.code for fault in error.faults).most_common()
        return f"{error.code}: {', '.join(f'{count} {code}' for code, count in counts)}"
    return error.code if isinstance(error, OntopinError) else type(error).__name__


def _dataset_of(iri: str) -> Dataset | None:
    """`postgres://ann:pw@db:5432/hr?sslkey=k` gives `postgres://db:5432` and `hr`."""
    address, *parameters = _PARAMETERS.split(iri)
    if any("@" in each for each in parameters):
        return None  # The cut may have been inside a password.
    scheme, _, rest = address.partition(":")
    has_host, rest = "//" in rest, rest.rpartition("@")[2]
    if scheme == "file" or not has_host:
        return Dataset(scheme, rest.removeprefix("//"))
    host, _, path = rest.split("//", 1)[-1].partition("/")
    return Dataset(f"{scheme}://{host}", path or "/")
