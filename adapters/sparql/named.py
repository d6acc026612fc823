"""The named queries that come with ontopin. Each is a file in queries/, with its help."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

from ...ontology.errors import InputError
from ...ontology.names import is_iri, quoted, suggestion
from ...pinning.ledger.commits import Frozen
from ...pinning.read.finding import find
from ...pinning.read.ledger import Ledger, Point

_PARAMETER = re.compile(r"^# \?(\w+) \((\w+)\): (.+)$", re.MULTILINE)
_SCHEME = re.compile(r"([\w+.-]{2,})?:")
"""A scheme or a prefix. A single letter is taken for a Windows drive."""


class QueryParameter(Frozen):
    """An `element` is given as a reference; an `iri` in full, with a prefix or as a path."""

    name: str
    kind: Literal["element", "iri"]
    description: str


class NamedQuery(Frozen):
    name: str
    description: str
    text: str
    parameters: tuple[QueryParameter, ...]

    def bindings(
        self, ledger: Ledger, arguments: Mapping[str, object], point: Point
    ) -> dict[str, str]:
        """The IRI that each parameter stands for."""
        names = [parameter.name for parameter in self.parameters]
        for name in arguments.keys() - names:
            hint = suggestion(name, names) or "It takes none."
            raise InputError(
                f"{self.name} has no parameter {quoted(name)}.", hint=hint, code="unknown-parameter"
            )
        iris: dict[str, str] = {}
        for parameter in self.parameters:
            name = parameter.name
            if name not in arguments:
                raise InputError(
                    f"{self.name} needs {name}.",
                    hint=parameter.description,
                    code="missing-parameter",
                )
            given = str(arguments[name])
            if parameter.kind == "element":
                iris[name] = find(ledger, given, *point)[0].element.ontology_iri
            elif isinstance(arguments[name], os.PathLike) or not _SCHEME.match(given):
                iris[name] = _source_at(ledger, given)
            elif is_iri(iri := ledger.catalog.expand(given)):
                iris[name] = iri
            else:
                raise InputError(
                    f"{name}: {quoted(given)} is not an IRI.",
                    hint=parameter.description,
                    code="bad-iri",
                )
        return iris


def _source_at(ledger: Ledger, path: str) -> str:
    """The IRI under which a file was pinned. The file need not be there any longer."""
    iri = Path(os.path.abspath(path)).as_uri()  # noqa: PTH100
    if not os.path.isfile(path) and not any(  # noqa: PTH113
        source.iri == iri for commit in ledger.commits() for source in commit.provenance.sources
    ):
        raise InputError(
            f"{quoted(path, 200)} is not an IRI, a file, or the path of a file that was pinned.",
            hint="`ontopin log` shows the sources.",
            code="unknown-source",
        )
    return iri


@cache
def named_queries() -> Mapping[str, NamedQuery]:
    files = sorted(Path(__file__).with_name("queries").glob("*.rq"))
    return {file.stem: _read(file.stem, file.read_text(encoding="utf-8")) for file in files}


def _read(name: str, text: str) -> NamedQuery:
    parameters = [
        dict(zip(QueryParameter.model_fields, found, strict=True))
        for found in _PARAMETER.findall(text)
    ]
    description = text.partition("\n")[0].removeprefix("# ")
    return NamedQuery.model_validate(
        {"name": name, "description": description, "text": text, "parameters": parameters}
    )
