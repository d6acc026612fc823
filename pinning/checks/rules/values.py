"""What one state must satisfy by itself: its shapes, and its properties' domains and ranges."""

from collections.abc import Iterator
from functools import cache, partial

from ....ontology.concepts import ValueSet
from ....ontology.layout import Layout
from ....ontology.literals import DATATYPES
from ....ontology.names import local_name, suggestion, with_article
from ....ontology.terms import Literal, Node, Value
from ....ontology.vocabulary import GUFO, XSD, is_built_in
from ....shapes.ranges import range_complaint
from ....shapes.value_tests import shown
from ...ledger.payload import describe
from ...ledger.points import BEGIN_POINTS, END_POINTS, stated_points
from ...ledger.spans import Interval, outside, union
from ..content import Validators, nested_in, participants_of
from ..findings import Finding
from ..lives import Life, State, StateForm
from ..objections import Objection
from ..world import World
from .rule import GraphRule, Proposal, Reads, WriteRule, any_of, name_in


class OwnShapes(GraphRule, WriteRule):
    """A new record that fails these is refused. A stored one may be older than the model."""

    can_be_broken_by_a_write = False

    def reads(self) -> Reads:
        return Reads()

    def applies_to(self, form: StateForm) -> bool:
        return True

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            if not (state.planned or state.entry.content.payload.is_erased):
                yield from self._of_state(life.iri, state)

    def objections(self, proposal: Proposal) -> Iterator[Objection]:
        for write in (write for revision in proposal.revisions for write in revision.writes):
            content = write.content
            if write.operation == "assert" and not (
                write.is_validated or content.payload.is_erased
            ):
                node = describe(content, proposal.world.written_under)
                for flaw in self.validators.flaws(node, participants_of(content)):
                    yield Objection(write, flaw.code, flaw.message, None, flaw.field, flaw.blocks)

    def _of_state(self, iri: str, state: State) -> Iterator[Finding]:
        layout = state.layout
        participants = participants_of(state.entry.content)
        known = {name: iris for name, iris in participants.items() if name in layout.roles}
        for flaw in self.validators.flaws(state.node, known):
            finding = Finding(flaw.code, iri, state.start, state.end, flaw.message, flaw.path)
            yield finding._replace(severity=flaw.severity, component=flaw.component)


class Classes(GraphRule):
    """Disjoint classes, and those whose instances are listed."""

    def reads(self) -> Reads:
        return Reads()

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._disjoint(form.layout) or self._enumerations(form.layout))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            when = life.iri, state.start, state.end
            if pair := self._disjoint(state.layout):
                both = " and ".join(with_article(local_name(iri)) for iri in pair)
                yield Finding("disjoint", *when, f"nothing is both {both} at one time.")
            for iri, members in self._enumerations(state.layout).items():
                if life.iri not in members:
                    problem = f"it is not one of the instances that {local_name(iri)} lists."
                    yield Finding("one-of", *when, problem)

    def _disjoint(self, layout: Layout) -> tuple[str, str] | None:
        """A class that contradicts itself is left to `ontopin check`."""
        pair = self.taxonomy.disjoint_pair(layout.classes)
        if pair and any({*pair} <= self.taxonomy.entailed([iri]) for iri in layout.types):
            return None
        return pair

    def _enumerations(self, layout: Layout) -> dict[str, tuple[object, ...]]:
        concepts = (self.catalog.concepts.get(iri) for iri in sorted(layout.classes))
        return {c.iri: c.one_of for c in concepts if c and c.one_of is not None}


class Properties(GraphRule):
    """Domains, and the ranges of all but links. A property may be given by name or by IRI."""

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._unmet_domains = cache(self._find_unmet_domains)
        self._ranges = cache(self._find_ranges)

    def reads(self) -> Reads:
        """The range of a property is the domain of its inverse."""
        properties = self.catalog.properties.values()
        domains = (iri for prop in properties for iri in prop.domains)
        ranges = (iri for p in properties if p.inverses or p.symmetric for iri in p.ranges)
        return Reads(own_classes={*domains, *ranges})

    def applies_to(self, form: StateForm) -> bool:
        layout = form.layout
        return not form.is_flat or any(
            self._is_misspelt(iri)
            or self._unmet_domains(layout, iri)
            or self._may_be_out_of_range(layout, iri)
            for iri in form.properties
        )

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            for node in state.node, *nested_in(state.node):
                layout = self.catalog.layout(*node.types)
                for iri, values in node.values.items():
                    for rule, problem, hint in self._faults(layout, iri, values):
                        yield Finding(
                            rule, life.iri, state.start, state.end, problem, iri, (), hint
                        )
                    if node.types:
                        holder = life if node is state.node else None
                        yield from self._outside_domain(life.iri, holder, state, layout, iri, world)

    def _faults(
        self, layout: Layout, iri: str, values: list[Value]
    ) -> Iterator[tuple[str, str, str | None]]:
        if self._is_misspelt(iri):
            known = (local_name(other) for other in self.catalog.properties if other in GUFO)
            hint = suggestion(local_name(iri), known).strip() or None
            yield "unknown-property", f'gUFO has no property "{local_name(iri)}".', hint
        for value in values:
            if complaint := self._complaint(layout, iri, value):
                name = name_in(layout, iri)
                yield "range", f'{layout.name} "{name}": {shown(value)} {complaint}.', None

    def _complaint(self, layout: Layout, iri: str, value: Value) -> str | None:
        prop = self.catalog.properties.get(iri)
        if prop and prop.takes == "links" and isinstance(value, Literal):
            return 'must be a link, written {"@id": ...}'
        if prop and prop.takes == "data" and not isinstance(value, Literal):
            return "must be a plain value"

        def is_in(wanted: str) -> bool:
            """`Links` judges the target of a link."""
            if not isinstance(value, Node):
                return True
            return self.taxonomy.could_be(self.catalog.layout(*value.types).ancestry, wanted)

        complaints = (range_complaint(value, sets, is_in) for sets in self._ranges(layout, iri))
        return next(filter(None, complaints), None)

    def _outside_domain(
        self,
        element: str,
        holder: Life | None,
        state: State,
        layout: Layout,
        iri: str,
        world: World,
    ) -> Iterator[Finding]:
        """`holder` is `None` for a nested value, which plays no Role."""
        for domains in self._unmet_domains(layout, iri):
            in_domain = union(
                span
                for domain in domains
                for span in (
                    world.in_class(holder, domain, state.start, state.end) if holder else ()
                )
            )
            problem = f'{layout.name} cannot have "{name_in(layout, iri)}", which is for '
            problem, may_fit = f"{problem}{any_of(domains)}.", self.could_be_any(layout, domains)
            for start, end in outside(in_domain, state.start, state.end):
                yield Finding("domain", element, start, end, problem, iri, is_incomplete=may_fit)

    def _is_misspelt(self, iri: str) -> bool:
        return iri in GUFO and iri not in self.catalog.properties

    def _find_unmet_domains(self, layout: Layout, iri: str) -> list[tuple[str, ...]]:
        stated: list[tuple[str, ...]] = []
        for consequence in self.catalog.entailment.consequences(iri):
            if prop := self.catalog.properties.get(consequence.property):
                stated.append(prop.ranges if consequence.inverse else prop.domains)
        unmet = [
            domains
            for domains in dict.fromkeys(stated)
            if domains
            and layout.classes.isdisjoint(domains)
            and not any(self.leaves_open(layout, domain) for domain in domains)
        ]
        return [d for d in unmet if not all(map(is_built_in, d))] or unmet[:1]

    def _may_be_out_of_range(self, layout: Layout, iri: str) -> bool:
        """Most bare values cannot be, since they are converted to their range when read."""
        field, prop = layout.by_iri.get(iri), self.catalog.properties.get(iri)
        if field is None or (prop and prop.takes == ("data" if field.is_link else "links")):
            return prop is not None
        ranges = self._ranges(layout, iri)
        if field.is_link:
            return any(s.one_of is not None or (s.iri or "") in XSD for r in ranges for s in r)
        read_as = None if field.advisory_datatype else field.datatype
        is_converted = read_as in DATATYPES
        return any(not is_converted or ValueSet(iri=read_as) not in sets for sets in ranges)

    def _find_ranges(self, layout: Layout, iri: str) -> list[tuple[ValueSet, ...]]:
        """A value must be in one set of each: of ranges, and of `owl:allValuesFrom`."""
        catalog = self.catalog
        above = [c.property for c in catalog.entailment.consequences(iri) if not c.inverse]
        properties = filter(None, map(catalog.properties.get, above))
        stated = [(prop.value_sets, prop.ranges) for prop in properties]
        stated += (
            (restriction.value_sets, restriction.classes)
            for concept in filter(None, map(catalog.concepts.get, sorted(layout.classes)))
            for restriction in concept.restrictions
            if restriction.only and not restriction.inverse and restriction.property in above
        )
        found = (sets or tuple(map(self._instances, names)) for sets, names in stated)
        return [sets for sets in dict.fromkeys(found) if sets]

    def _instances(self, iri: str) -> ValueSet:
        concept = self.catalog.concepts.get(iri)
        return ValueSet(iri=iri, one_of=concept.one_of if concept else None)


class BeginAndEnd(GraphRule):
    """Nothing ends before it begins."""

    def reads(self) -> Reads:
        return Reads()

    def applies_to(self, form: StateForm) -> bool:
        declared = filter(None, map(self.catalog.properties.get, form.properties))
        return any(prop.is_under(point) for prop in declared for point in END_POINTS)

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            points = partial(stated_points, self.catalog, state.node)
            begins = [first for first, _ in points(BEGIN_POINTS)]
            if begins and any(last < max(begins) for _, last in points(END_POINTS)):
                problem = f"{state.layout.name} ends before it begins."
                hint = "Mend its begin or end point."
                yield Finding("interval", life.iri, state.start, state.end, problem, hint=hint)
