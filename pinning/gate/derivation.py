"""Pointing `derived_from` at the version that was used, so that a later correction shows."""

from collections.abc import Sequence

from ..ledger.entries import Entry, Revision, Write
from ..ledger.identity import VersionName, identity_hash
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger


def at_versions(
    revisions: list[Revision], in_flight: Sequence[Revision], ledger: Ledger, now: int
) -> list[Revision]:
    """Replace each source's IRI by that of the version that holds now, or else of its last one.

    The versions of this commit count, and so do those of `in_flight`, which is the commit before
    and may not be stored yet. An element that derives from itself uses its previous version. An
    IRI that names no element stays as it is.
    """
    sources = {iri for r in revisions for write in r.writes for iri in write.derived_from}
    if not sources:
        return revisions
    keys = {iri: identity_hash(iri) for iri in sources}
    spans: dict[str, Sequence[Entry | Write]] = {
        r.identity_hash: [*r.history, *r.writes] for r in (*in_flight, *revisions)
    }
    spans.update(ledger.histories({key for key in keys.values() if key not in spans}))

    def version(iri: str, history: Sequence[Entry | Write]) -> str:
        timeline = Timeline(history)
        stretch = timeline.at(now) or timeline.last_starting_before()
        asserts = [n for n, span in enumerate(history, 1) if span.operation == "assert"]
        held = [n for n in asserts if stretch and history[n - 1] is stretch.entry] or asserts
        return VersionName(ledger.catalog.namespace, keys[iri], held[-1]).iri if held else iri

    versions = {iri: version(iri, spans.get(key, ())) for iri, key in keys.items()}

    def pointed(write: Write, revision: Revision) -> Write:
        if write.operation == "retract":
            return write  # It names the element's successor.
        own = write.element.ontology_iri
        used = {
            version(own, revision.history) if iri == own else versions[iri]
            for iri in write.derived_from
        }
        return write._replace(derived_from=tuple(sorted(used)))

    return [r._replace(writes=[pointed(write, r) for write in r.writes]) for r in revisions]
