"""What the gate asks: which of these planned entries may not be committed, and why."""

from collections.abc import Sequence

from ...ontology.catalog import Catalog
from ..ledger.entries import Revision
from ..ledger.identity import identity_hash
from ..read.ledger import Ledger
from .comparing import Charge, WorldComparison
from .directory import Directory, Sightings
from .findings import period
from .objections import Objection
from .rulebook import Rulebook
from .rules.rule import Proposal
from .strictness import Strictness
from .value_index import ValueIndex
from .world import Overlay, World


class Checker:
    """Runs the rules on the plans of one write. It caches what it reads, so make another when
    the store or the plans change."""

    def __init__(
        self,
        ledger: Ledger,
        rules: Rulebook,
        plans: Overlay,
        values: ValueIndex,
        now: int,
        *,
        written_under: Catalog,
        sightings: Sightings,
        strictness: Strictness = Strictness.DEFAULT,
        follows_moves: bool = False,
    ) -> None:
        """`written_under` is the catalog that the planned payloads must be read with.
        `follows_moves` is for a migration, in which an element may succeed another."""
        self._rules = rules
        self._values = values
        self._sightings = sightings
        self._strictness = strictness
        self._world = World(ledger, values, plans, written_under=written_under, sightings=sightings)
        before = World(ledger, values, sightings=sightings)
        self._comparison = WorldComparison(rules, plans, self._world, before, follows_moves)
        directory = Directory(
            ledger, lambda keys: {key: r.writes for key, r in plans.get(keys).items()}, sightings
        )
        self._proposal = Proposal((), self._world, before, ledger, directory, now, strictness)

    def check(self, revisions: Sequence[Revision]) -> list[Objection]:
        """The faults in the records themselves, and each way in which the graph would newly break
        its model. A record that is refused for itself is not also blamed for the graph."""
        only_marked = [revision for revision in revisions if not revision.writes]
        revisions = [revision for revision in revisions if revision.writes]
        self._values.catch_up(revisions)
        charges = self._without_knock_ons(list(self._comparison.charges(revisions)))
        proposal = self._proposal._replace(revisions=revisions, only_marked=only_marked)
        found = self._rules.objections(proposal)
        found += (own for finding, _ in charges if (own := finding.objection) and own.blocks)
        refused = {o.write.element for o in found if o.blocks and not o.is_waivable}
        return found + [self._objection(c) for c in charges if c.write.element not in refused]

    def _without_knock_ons(self, charges: list[Charge]) -> list[Charge]:
        """A faulty record stops the whole run, so what refers to it is not faulted for that."""
        others = {identity_hash(iri) for finding, _ in charges for iri in finding.others}
        faulty = {key for key, seen in self._sightings(others).items() if not seen.is_left_out}
        return [c for c in charges if faulty.isdisjoint(map(identity_hash, c.finding.others))]

    def _objection(self, charge: Charge) -> Objection:
        finding, write = charge
        is_refused = self._strictness.refuses(is_incomplete=finding.is_incomplete)
        blocks = is_refused and finding.severity == "violation"
        if finding.objection and not blocks:
            return finding.objection
        is_own = finding.element == write.element.ontology_iri
        layout = self._rules.catalog.layout(*write.content.types)
        name, when = self._world.name(finding.element), period(finding.start, finding.end)
        return Objection(
            write,
            finding.rule,
            f"{name}: {when}, {finding.problem}"
            if is_own
            else f"it puts {name} at fault {when}: {finding.problem}",
            finding.hint,
            layout.name_of(finding.path) if is_own and finding.path else None,
            blocks,
            is_waivable=True,
            is_met_by_cascade=finding.rule == "dependence" and write.operation != "assert",
        )
