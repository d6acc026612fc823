"""A derivation points at the version that was used, so later corrections can be told from it."""

from collections.abc import Mapping

from ..model.entries import Entry, History, Write
from ..model.identity import VersionName, identity_hash
from ..model.timeline import Timeline
from ..read.ledger import Ledger
from .committing import Revision


def at_versions(revisions: Mapping[str, Revision], ledger: Ledger, now: int) -> list[Revision]:
    """Name the version of each source that holds now, or else its last, once this commit is in.

    An element that derives from itself uses the version before. Other IRIs stay as they are.
    """
    sources = {iri for r in revisions.values() for write in r.writes for iri in write.derived_from}
    if not sources:
        return list(revisions.values())
    keys = {iri: identity_hash(iri) for iri in sources}
    stored = ledger.backend.histories(set(keys.values()) - revisions.keys())

    def version(iri: str, history: History, writes: list[Write]) -> str:
        spans: list[Entry | Write] = [*history, *writes]
        timeline = Timeline(spans)
        stretch = timeline.at(now) or timeline.last_starting_before()
        asserts = [n for n, span in enumerate(spans, 1) if span.operation == "assert"]
        held = [n for n in asserts if stretch and spans[n - 1] is stretch.entry] or asserts
        return VersionName(ledger.catalog.namespace, keys[iri], held[-1]).iri if held else iri

    versions: dict[str, str] = {}
    for iri, key in keys.items():
        history, writes = revisions.get(key) or (stored.get(key, []), ())
        versions[iri] = version(iri, history, list(writes))

    def pointed(write: Write, history: History) -> Write:
        own = write.element.ontology_iri
        used = {
            version(own, history, []) if iri == own else versions[iri] for iri in write.derived_from
        }
        return write._replace(derived_from=tuple(sorted(used)))

    return [
        Revision(h, [pointed(write, h) for write in writes]) for h, writes in revisions.values()
    ]
