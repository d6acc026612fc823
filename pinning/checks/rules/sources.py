"""What a record says that it is derived from must exist, if it is one of the store's own."""

from collections.abc import Iterator

from ...ledger.identity import identity_hash, version_named
from ..directory import complaint_about_absent
from ..objections import Objection
from .rule import Proposal, WriteRule


class DerivationSources(WriteRule):
    def objections(self, proposal: Proposal) -> Iterator[Objection]:
        cited = [(w, iri) for r in proposal.revisions for w in r.writes for iri in w.derived_from]
        versions = (name.identity_hash for _, iri in cited if (name := version_named(iri)))
        proposal.directory.load([*(identity_hash(iri) for _, iri in cited), *versions])
        for write, iri in cited:
            if write.operation == "assert" and (complaint := self._complaint(iri, proposal)):
                problem, hint = complaint
                problem = f"derived_from: {problem}"
                yield Objection(write, "not-pinned", problem, hint, "derived_from")

    def _complaint(self, iri: str, proposal: Proposal) -> tuple[str, str | None] | None:
        """The problem and its hint. An element that has been retracted is still a source."""
        is_ours = iri.startswith(f"{self.catalog.namespace}:")
        if is_ours and (name := version_named(iri)):
            known = proposal.directory.by_hash(name.identity_hash)
            if known and name.version <= known.version_count:
                return None
            return f"there is no version {iri}.", None
        known = proposal.directory.get(iri)
        if known.status == "rejected" if known else is_ours:
            absence = "rejected" if known else "unpinned"
            return complaint_about_absent(proposal.world.name(iri), absence)
        return None
