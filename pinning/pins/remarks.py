"""A run's remarks on its records, gathered into a few warnings however many there are."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ...ontology.errors import BadValueError, Fault, fault_of
from ..ledger.display import display_name, is_named_by_digest
from ..ledger.entries import Revision
from ..ledger.live import alias_of
from ..ledger.records import Claim
from ..ledger.timeline import Timeline, is_unpinned
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .disagreements import DIFFERS, REMOVES
from .element import Remark

SECOND_RELATOR = "second-relator"
OVERRULED = "overruled"
"""A result gives the count of these, so they are no warnings."""

_EXAMPLES = 5
_SUMMARIES = {
    DIFFERS: (
        "for {}, the store's valid time is not the record's, because `pin` only adds.",
        "If the input is all that its source knows, load it with `sync`.",
    ),
    REMOVES: (
        "this run removes values from {}, because a record replaces all that was said.",
        "To set only what a record names, use --patch. `ontopin revert` takes a run back.",
    ),
    SECOND_RELATOR: (
        "for {}, a relator's id is given with other participants, which makes a second relator.",
        "If it takes the place of the first, see that the first ends.",
    ),
}


class Remarks:
    def __init__(self, ledger: Ledger, stage: Stage) -> None:
        self._ledger = ledger
        self._stage = stage

    def note(
        self,
        remarks: Sequence[Remark],
        batch: Mapping[str, Sequence[Claim]],
        revisions: Sequence[Revision],
    ) -> None:
        found = [*remarks, *self._second_relators(batch, revisions)]
        self._stage.remark([(remark.claim.identity_hash, self._fault(remark)) for remark in found])

    def forget(self, identity_hashes: Collection[str]) -> None:
        self._stage.forget_remarks(identity_hashes)

    def count(self, code: str) -> int:
        """Of the elements that have a remark with this code."""
        return self._stage.remark_count(code)

    def warnings(self) -> Iterator[Fault]:
        for count, examples in self._stage.remarks(_EXAMPLES):
            if examples[0].code == OVERRULED:
                continue
            yield from examples
            code, elements = examples[0].code, f"{count:,} element{'' if count == 1 else 's'}"
            if code in _SUMMARIES:
                problem, hint = _SUMMARIES[code]
                yield fault_of(problem.format(elements), hint, code)
            elif count > len(examples):
                yield fault_of(f"the same holds for {elements} in all.", None, code)

    def _fault(self, remark: Remark) -> Fault:
        name = claimed_name(remark.claim, self._ledger)
        error = BadValueError(f"{name}: {remark.problem}", hint=remark.hint, code=remark.code)
        return remark.claim.incoming.fault(error)

    def _second_relators(
        self, batch: Mapping[str, Sequence[Claim]], revisions: Sequence[Revision]
    ) -> Iterator[Remark]:
        """A relator's participants are a part of its identity, which its id can make one forget."""
        new = {
            revision.identity_hash: alias
            for revision in revisions
            if revision.writes and (alias := alias_of(revision.writes[0].element))
            if is_unpinned(revision.history)
        }
        if not new:
            return
        stored = self._ledger.with_aliases(set(new.values())).values()
        taken = {alias_of(h[-1].element) for h in stored if Timeline(h).last_starting_before()}
        taken |= self._stage.shared_aliases(set(new.values()))
        for key, alias in new.items():
            if alias in taken and batch.get(key):
                problem = "another relator has this id and other participants."
                yield Remark(SECOND_RELATOR, problem, batch[key][0])


def claimed_name(claim: Claim, ledger: Ledger) -> str:
    """An end or a retraction lists no participants, so a relator's name is looked up."""
    namespace = ledger.catalog.namespace
    if claim.operation != "assert" and is_named_by_digest(claim.element.ontology_iri, namespace):
        return display_name(next(iter(ledger.history(claim.identity_hash)), claim), namespace)
    return display_name(claim, namespace)
