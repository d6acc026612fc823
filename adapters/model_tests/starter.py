"""The first tests of a new project, made from its own model for the modeler to build on."""

from contextlib import suppress
from itertools import islice

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import RefusedError
from ...ontology.fields import Field
from ...ontology.literals import NUMBERS
from ...ontology.names import local_name
from ...ontology.terms import Literal
from ...ontology.vocabulary import XSD
from ..api import PinStore

_MOST_TRIED = 30
_SAMPLES = {
    XSD.boolean: "true",
    XSD.date: "2024-01-01",
    XSD.dateTime: "2024-01-01T00:00:00Z",
    **dict.fromkeys(NUMBERS, "1"),
}
_QUESTION = """\
# An ASK must be true. A SELECT must give the rows of a file beside it, such as example.csv.
# --valid-at 2024-06-01
ASK {{ ?element a {type} }}
"""


def starter_tests(catalog: Catalog) -> dict[str, str]:
    """The text of each file, by its path in tests/. Empty if no simple record is accepted."""
    iri = _class_to_show(catalog)
    if iri is None:
        return {}
    record, name = _example(catalog, iri), local_name(iri)
    is_short = name.isascii() and name.isalnum() and catalog.expand(f":{name}") == iri
    return {
        "valid/example.jsonl": _json_line(record),
        "invalid/unknown-type-example.jsonl": _json_line(record | {"type": "NoSuchClass"}),
        "questions/example.rq": _QUESTION.format(type=f":{name}" if is_short else f"<{iri}>"),
    }


def _class_to_show(catalog: Catalog) -> str | None:
    """A class whose example is accepted, and without a warning if there is one such."""
    layouts = ((concept.iri, catalog.layout(concept.iri)) for concept in catalog.parents_first())
    simple = (iri for iri, each in layouts if each.kind != "relator" and len(each.id_spaces) == 1)
    accepted: list[str] = []
    with PinStore(catalog) as store:
        for iri in islice(simple, _MOST_TRIED):
            with suppress(RefusedError):
                if not store.pin_graph([_example(catalog, iri)], dry_run=True).warnings:
                    return iri
                accepted.append(iri)
    return next(iter(accepted), None)


def _example(catalog: Catalog, iri: str) -> dict[str, object]:
    fields, name = catalog.layout(iri).fields, local_name(iri)
    return {
        "type": name if catalog.classes_named(name) == [iri] else iri,
        "id": "example",
        "properties": {key: _sample(field) for key, field in fields.items() if field.min_count},
    }


def _sample(field: Field) -> str:
    for choice in field.choices() or ():
        return choice.lexical if isinstance(choice, Literal) else choice
    return _SAMPLES.get(field.datatype or "", "example")


def _json_line(record: dict[str, object]) -> str:
    return orjson.dumps(record).decode() + "\n"
