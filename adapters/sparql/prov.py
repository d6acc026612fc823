"""Commits and versions in PROV-O."""

from collections.abc import Iterator
from datetime import datetime

from ...ontology.instants import from_micros, instant_text
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS, XSD
from ...pinning.model.commits import Commit, ProvenanceStamp
from ...pinning.model.elements import Origin
from ...pinning.model.entries import Entry, moment
from ...pinning.model.identity import VersionName
from ...pinning.read.lineage import agent_iri


def commit_triples(commit: Commit, namespace: str) -> Iterator[Triple]:
    iri = _commit_iri(namespace, commit.commit)
    yield from _activity(iri, commit.provenance, commit.recorded_at, namespace)
    yield from _about(
        iri,
        (RDF.type, PIN.Commit),
        (PIN.commit, _integer(commit.commit)),
        (PIN.commitHash, Literal(commit.commit_hash)),
        (PIN.schemaVersion, Literal(commit.schema_version)),
    )


def version_triples(entry: Entry, commit: Commit, namespace: str) -> Iterator[Triple]:
    name = VersionName(namespace, entry.identity_hash, entry.version)
    previous = name._replace(version=name.version - 1).iri if name.version > 1 else None
    is_assertion = entry.operation == "assert"
    yield from _about(
        name.iri,
        (RDF.type, PROV.Entity),
        (PROV.specializationOf, entry.element.ontology_iri),
        (PROV.wasGeneratedBy, _commit_iri(namespace, entry.commit)),
        (PROV.wasAttributedTo, agent_iri(namespace, commit.provenance.agent)),
        (PROV.generatedAtTime, time_literal(from_micros(entry.recorded_at))),
        (PROV.wasRevisionOf, previous),
        *((PROV.wasDerivedFrom, iri) for iri in entry.derived_from),
        (PIN.version, _integer(entry.version)),
        (PIN.operation, Literal(entry.operation)),
        (PIN.validFrom, time_literal(moment(entry.valid_from))),
        (PIN.validTo, time_literal(moment(entry.valid_to))),
        (PIN.identityHash, Literal(entry.identity_hash)),
        (PIN.contentHash, Literal(entry.content_hash)),
        (PIN.payload, Literal(entry.content.payload.text) if is_assertion else None),
    )
    if entry.origin:
        yield from _origin(name.iri, Origin.model_validate_json(entry.origin), namespace)


def agent_triples(agent: str, namespace: str) -> Iterator[Triple]:
    """Apart from the rest, since many commits share them."""
    return _about(agent_iri(namespace, agent), (RDF.type, PROV.Agent), (RDFS.label, Literal(agent)))


def time_literal(time: datetime | None) -> Literal | None:
    return Literal(instant_text(time), XSD.dateTime) if time else None


def _origin(version: str, origin: Origin, namespace: str) -> Iterator[Triple]:
    first, activity = f"{version}/origin", f"{version}/origin/commit"
    yield version, PROV.hadPrimarySource, first
    yield from _about(
        first,
        (RDF.type, PIN.Origin),
        (PIN.store, Literal(origin.store)),
        (PIN.originalVersion, _integer(origin.version)),
        (PROV.wasGeneratedBy, activity),
        (PROV.wasAttributedTo, agent_iri(namespace, origin.provenance.agent)),
        (PROV.generatedAtTime, time_literal(origin.recorded_at)),
    )
    yield from _activity(activity, origin.provenance, origin.recorded_at, namespace)
    yield activity, PIN.originalCommit, _integer(origin.commit)
    yield activity, PIN.commitHash, Literal(origin.commit_hash)


def _activity(iri: str, stamp: ProvenanceStamp, time: datetime, namespace: str) -> Iterator[Triple]:
    yield from _about(
        iri,
        (RDF.type, PROV.Activity),
        (PIN.activity, Literal(stamp.activity)),
        (PROV.wasAssociatedWith, agent_iri(namespace, stamp.agent)),
        (PROV.endedAtTime, time_literal(time)),
    )
    for number, source in enumerate(stamp.sources, 1):
        yield iri, PROV.used, source.iri
        if source.sha256:
            # The hash belongs to the usage: one file has other bytes on another day.
            usage = f"{iri}/usage/{number}"
            yield iri, PROV.qualifiedUsage, usage
            yield usage, RDF.type, PROV.Usage
            yield usage, PROV.entity, source.iri
            yield usage, PIN.sha256, Literal(source.sha256)


def _about(subject: str, *pairs: tuple[str, Term | None]) -> Iterator[Triple]:
    return ((subject, predicate, value) for predicate, value in pairs if value)


def _commit_iri(namespace: str, number: int) -> str:
    return f"{namespace}:commit:{number}"


def _integer(number: int) -> Literal:
    return Literal(str(number), XSD.integer)
