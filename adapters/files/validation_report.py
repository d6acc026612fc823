"""Violations as a SHACL validation report, in Turtle."""

from collections.abc import Iterable, Iterator
from typing import IO

import pyoxigraph as ox

from ...ontology.instants import instant_text
from ...ontology.vocabulary import PIN, PREFIXES, RDF, SH, XSD
from ...pinning.checks.validating import Violation

_SEVERITIES = {"error": SH.Violation, "warning": SH.Warning, "info": SH.Info}


def write_report(violations: Iterable[Violation], output: IO[bytes]) -> None:
    """Stream the report. A rule that is not SHACL's gets a component in ontopin's namespace."""
    prefixes = {name: PREFIXES[name] for name in ("sh", "pin", "xsd")}
    ox.serialize(_report(violations), output, ox.RdfFormat.TURTLE, prefixes=prefixes)


def _report(violations: Iterable[Violation]) -> Iterator[ox.Triple]:
    report = ox.BlankNode("report")
    count = 0
    for count, violation in enumerate(violations, 1):
        result = ox.BlankNode(f"result{count}")
        yield ox.Triple(report, ox.NamedNode(SH.result), result)
        for predicate, value in _result(violation):
            yield ox.Triple(result, ox.NamedNode(predicate), value)
    yield ox.Triple(report, ox.NamedNode(RDF.type), ox.NamedNode(SH.ValidationReport))
    yield ox.Triple(report, ox.NamedNode(SH.conforms), ox.Literal(count == 0))


def _result(violation: Violation) -> Iterator[tuple[str, ox.NamedNode | ox.Literal]]:
    component = violation.component and SH[f"{violation.component}ConstraintComponent"]
    yield RDF.type, ox.NamedNode(SH.ValidationResult)
    yield SH.focusNode, ox.NamedNode(violation.element)
    yield SH.resultSeverity, ox.NamedNode(_SEVERITIES[violation.severity])
    yield SH.sourceConstraintComponent, ox.NamedNode(component or PIN[violation.rule])
    yield SH.resultMessage, ox.Literal(violation.message)
    if violation.property:
        yield SH.resultPath, ox.NamedNode(violation.property)
    for other in violation.others:
        yield PIN.involves, ox.NamedNode(other)
    for predicate, time in (PIN.validFrom, violation.valid_from), (PIN.validTo, violation.valid_to):
        if time:
            yield predicate, ox.Literal(instant_text(time), datatype=ox.NamedNode(XSD.dateTime))
