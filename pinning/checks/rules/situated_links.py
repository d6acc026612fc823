"""A link that a situation stands for must fit the domain and the range of its property."""

from collections.abc import Iterator

from ....ontology.names import with_article
from ...ledger.spans import Interval
from ..findings import Finding
from ..lives import Life, StateForm
from ..world import Fact, World
from .rule import GraphRule, Reads, any_of, name_in


class SituatedLinks(GraphRule):
    """Only an end that could never be in its class is at fault."""

    def reads(self) -> Reads:
        return Reads(targets=True)

    def applies_to(self, form: StateForm) -> bool:
        return form.may_stand_for_values

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for fact in world.facts(life):
            if isinstance(fact.value, str):
                yield from self._misfits("domain", life, life, fact, world)
                yield from self._misfits("range", life, world.life(fact.value), fact, world)

    def _misfits(
        self, rule: str, life: Life, end: Life, fact: Fact, world: World
    ) -> Iterator[Finding]:
        wanted = {
            prop.domains if (rule == "domain") != entailed.inverse else prop.ranges
            for entailed in self.catalog.entailment.consequences(fact.property)
            if (prop := self.catalog.properties.get(entailed.property))
        }
        for state in end.during(fact.start, fact.end):
            unmet = (c for c in sorted(wanted) if c and not self.could_be_any(state.layout, c))
            if classes := next(unmet, None):
                problem = (
                    f'a situation gives it "{name_in(life.states[-1].layout, fact.property)}", but '
                    f"{world.name(end.iri)} is {with_article(state.layout.name)}, "
                    f"and not {any_of(classes)}."
                )
                when = max(fact.start, state.start), min(fact.end, state.end)
                others = tuple(filter(None, (str(fact.value), fact.situation)))
                yield Finding(rule, life.iri, *when, problem, fact.property, others)
