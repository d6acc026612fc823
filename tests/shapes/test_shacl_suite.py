"""The W3C's SHACL Core tests, run through the compiled and the delegated validators."""

from contextlib import suppress

import pytest

from ontopin.ontology.graph import Graph
from ontopin.ontology.literals import canonical
from ontopin.ontology.names import local_name
from ontopin.ontology.terms import Literal, Node, is_blank
from ontopin.ontology.vocabulary import OWL, RDF, RDFS, SH
from ontopin.shapes.compiled import CompiledValidator
from ontopin.shapes.delegated import DelegatedValidator
from ontopin.shapes.loading import catalog_of
from ontopin.shapes.splitting import severity_of
from support import SHARED, needs_shared

pytestmark = needs_shared

SUITE = SHARED / "suites" / "shacl-core"
TEST = "http://www.w3.org/ns/shacl-test#"
RESULT = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#result"
CASES = sorted(p for p in SUITE.glob("*/*.ttl") if "sht:Validate" in p.read_text(encoding="utf-8"))
KNOWN_TO_DIFFER = {
    "property/uniqueLang-002": 'literals are made canonical, so "1"^^xsd:boolean counts as true',
}
HOLDER = "urn:holder"


class Case:
    """The subjects of a test's data as elements, with blank nodes nested in them."""

    def __init__(self, path):
        self.manifest = read(path)
        self.data, shapes = (self.graph(path, role) for role in ("dataGraph", "shapesGraph"))
        # Only shapes that target a class are compiled, so each named target gets a class.
        # A literal cannot be an element, so one made-up element holds those that are targets.
        self.marks = {}
        model = Graph()
        for subject, predicate, value in shapes:
            if predicate != SH.targetNode:
                model.add(subject, predicate, value)
            elif isinstance(value, Literal):
                model.add(subject, SH.targetObjectsOf, f"urn:holds:{local_name(subject)}")
                self.data.add(HOLDER, f"urn:holds:{local_name(subject)}", value)
            else:
                mark = self.marks.setdefault(value, f"urn:mark:{len(self.marks)}")
                model.add(subject, SH.targetClass, mark)
                model.add(mark, RDF.type, OWL.Class)
        for subject in filter(is_blank, self.data.subjects(RDF.type)):
            self.data.add(HOLDER, "urn:holds:blank", subject)
        for subject in self.data.subjects(RDFS.subClassOf):
            for parent in self.data.iris(subject, RDFS.subClassOf):
                model.add(subject, RDFS.subClassOf, parent)
        self.catalog = catalog_of(model, "urn:test")

    def graph(self, path, role):
        (action,) = self.manifest.subjects(TEST + role)
        name = self.manifest.iris(action, TEST + role)[0].removeprefix("file:///")
        return read(path.with_name(name) if name else path)

    def everything(self):
        return sorted({s for s, _, _ in self.data if not is_blank(s)} | self.marks.keys())

    def holders(self, _predicate, _value):
        return self.everything()

    def roles(self, _iri):
        return ()

    def describe(self, subject):
        about = self.data.about(subject)
        values = {
            p: list({self.value(v): None for v in about[p] if not is_blank(v)}) for p in about
        }
        for predicate in about:
            values[predicate] += [self.describe(v) for v in about[predicate] if is_blank(v)]
        return Node(tuple(values.pop(RDF.type, ())), values)

    def value(self, term):
        with suppress(ValueError):
            return canonical(term) if isinstance(term, Literal) else term
        return term

    def name(self, focus):
        return "blank" if is_blank(focus) else self.value(focus)

    def found(self):
        catalog, ancestry = self.catalog, self.catalog.taxonomy.ancestry_of_all
        delegated = DelegatedValidator(catalog)
        view = delegated.view(self)
        for iri in self.everything():
            node = self.describe(iri)
            marked = Node((*node.types, *filter(None, [self.marks.get(iri)])), node.values)
            validator = CompiledValidator(catalog.layout(*marked.types), catalog.taxonomy)
            violations = validator.check(node) + delegated.check(iri, marked, view)
            for path, values in node.values.items():
                for target in (value for value in values if isinstance(value, str)):
                    is_in = ancestry(self.describe(target).types).__contains__
                    violations += validator.check_link(path, target, is_in)
            yield from ((self.name(v.focus or iri), v.component, v.severity) for v in violations)

    def expected(self):
        report = self.manifest
        (entry,) = report.subjects(RESULT)
        for result in report.nodes(report.nodes(entry, RESULT)[0], SH.result):
            (focus,) = report.about(result)[SH.focusNode]
            component = local_name(report.iris(result, SH.sourceConstraintComponent)[0])
            severity = severity_of(report, result, SH.resultSeverity)
            yield self.name(focus), component.removesuffix("ConstraintComponent"), severity


def read(path):
    graph = Graph()
    graph.read(path)
    return graph


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_w3c_case(path, request):
    if reason := KNOWN_TO_DIFFER.get(f"{path.parent.name}/{path.stem}"):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    case = Case(path)
    assert set(case.found()) == set(case.expected())
