"""Converts stored values to the datatypes that the model now declares."""

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, explained
from ...ontology.fields import Field
from ...ontology.literals import reader
from ...ontology.names import local_name, quoted
from ...ontology.terms import Literal, Node, Value


class Conversion:
    """Turns "7" into 7 if a property is now an integer. A value that fails stays as it is."""

    def __init__(self, catalog: Catalog) -> None:
        self.converted: list[Field] = []
        self.failed: list[tuple[Field, BadValueError]] = []
        self._catalog = catalog

    def of(self, node: Node) -> Node:
        """Convert all the values of a node, which must already use today's names."""
        fields = self._catalog.layout(*node.types).by_iri
        values = {
            iri: _distinct([self.value(value, fields.get(iri)) for value in found])
            for iri, found in node.values.items()
        }
        return Node(node.types, values)

    def value(self, value: Value, field: Field | None) -> Value:
        if field and _needs_converting(value, field):
            self.converted.append(field)
            try:
                return _converted(value, field)
            except ValueError as error:
                self.failed.append((field, explained(error)))
        return self.of(value) if isinstance(value, Node) else value


def _needs_converting(value: Value, field: Field) -> bool:
    if field.is_link:
        return isinstance(value, Literal)
    if field.datatype is None or field.advisory_datatype:
        return False
    return not isinstance(value, Literal) or not (
        value.language or value.datatype == field.datatype
    )


def _converted(value: Value, field: Field) -> Literal:
    if not isinstance(value, Literal):
        raise ValueError(f"it holds a link or an object, not a {local_name(field.datatype or '')}.")
    if field.datatype is None:
        raise ValueError(f"{quoted(value.lexical)} is a value, where a link is now wanted.")
    return Literal(reader(field.datatype)(value.lexical, None), field.datatype)


def _distinct(values: list[Value]) -> list[Value]:
    """Drop the repeats that converting makes: the texts "7" and "07" become one number."""
    return values if len(values) < 2 else list({repr(value): value for value in values}.values())
