"""Commits and versions in PROV-O."""

from collections.abc import Iterator
from datetime import datetime

from ...ontology.instants import from_micros, instant_text
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS, XSD
from ...pinning.ledger.commits import ProvenanceStamp
from ...pinning.ledger.elements import Origin
from ...pinning.ledger.entries import Entry, History, moment
from ...pinning.ledger.identity import VersionName
from ...pinning.ledger.timeline import Timeline
from ...pinning.matching.source_ids import source_id_changes
from ...pinning.read.citing import rows_cited_by
from ...pinning.read.fates import Fates
from ...pinning.read.ledger import Ledger
from ...pinning.read.lineage import agent_iri
from ...pinning.read.migrations import is_by_migration


class Provenance:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._agents: set[str] = set()
        self._delegations: set[tuple[str, str]] = set()

    def version_iri(self, entry: Entry) -> str:
        return VersionName(self._namespace, entry.identity_hash, entry.version).iri

    def of_commit(self, number: int) -> Iterator[Triple]:
        commit, namespace = self._ledger.commit(number), self._namespace
        iri, extract = _commit_iri(namespace, number), commit.extract
        self._note_agents(commit.provenance)
        yield from _activity(iri, commit.provenance, commit.recorded_at, namespace)
        yield from _about(
            iri,
            (RDF.type, PIN.Commit),
            (PIN.commit, _integer(number)),
            (PIN.commitHash, Literal(commit.commit_hash)),
            (PIN.schemaVersion, Literal(commit.schema_version)),
            (PIN.versionCount, _integer(commit.entry_count)),
            (PIN.run, _commit_iri(namespace, commit.run)),
            (PIN.finishesRun, Literal(str(commit.finishes_run).lower(), XSD.boolean)),
            (PIN.reverts, _commit_iri(namespace, commit.reverts) if commit.reverts else None),
            (PIN.feed, Literal(extract.feed) if extract else None),
            (PIN.asOf, time_literal(extract.as_of) if extract else None),
        )

    def of_version(self, entry: Entry) -> Iterator[Triple]:
        namespace, payload = self._namespace, entry.content.payload
        name = VersionName(namespace, entry.identity_hash, entry.version)
        previous = name._replace(version=name.version - 1).iri if name.version > 1 else None
        has_text = entry.operation == "assert" and not payload.is_erased
        agent = self._ledger.commit(entry.commit).provenance.agent
        is_rewritten = entry.operation == "assert" and is_by_migration(self._ledger, entry)
        yield from _about(
            name.iri,
            (RDF.type, PROV.Entity),
            (PROV.specializationOf, entry.element.ontology_iri),
            (PROV.wasGeneratedBy, _commit_iri(namespace, entry.commit)),
            (PROV.wasAttributedTo, agent_iri(namespace, agent)),
            (PROV.generatedAtTime, time_literal(from_micros(entry.recorded_at))),
            (PROV.wasRevisionOf, previous),
            *((PROV.wasDerivedFrom, iri) for iri in entry.derived_from),
            *((PIN.migratedFrom, iri) for iri in entry.derived_from if is_rewritten),
            (PIN.version, _integer(entry.version)),
            (PIN.operation, Literal(entry.operation)),
            (PIN.validFrom, time_literal(moment(entry.valid_from))),
            (PIN.validTo, time_literal(moment(entry.valid_to))),
            (PIN.identityHash, Literal(entry.identity_hash)),
            (PIN.contentHash, Literal(entry.content_hash)),
            (PIN.payload, Literal(payload.text) if has_text else None),
        )
        for number, row in enumerate(rows_cited_by(self._ledger, entry), 1):
            yield name.iri, PIN.fromRow, (iri := f"{name.iri}/row/{number}")
            yield from _about(
                iri,
                (PIN.readIn, _commit_iri(namespace, row.commit)),
                (PIN.file, row.file),
                (PIN.line, None if row.line is None else _integer(row.line)),
                *((PIN.gave, each) for each in row.names or () if not each.startswith("@")),
            )
        if erasure := self._ledger.erasure_of(entry):
            self._agents.add(erasure.agent)
            yield from _about(
                name.iri,
                (PIN.erasedAt, time_literal(erasure.erased_at)),
                (PIN.erasedBy, agent_iri(namespace, erasure.agent)),
                (PIN.erasedIn, _commit_iri(namespace, erasure.commit)),
                (PIN.erasureReason, Literal(erasure.reason)),
            )
        if entry.origin:
            origin = Origin.model_validate_json(entry.origin)
            self._note_agents(origin.provenance)
            yield from _origin(name.iri, origin, namespace)

    def source_ids(self, old: int, new: int) -> tuple[list[Triple], list[Triple]]:
        """The triples that go and those that come, from one commit's number to another's."""
        changes: tuple[list[Triple], list[Triple]] = [], []
        for iri, own_id, is_gained in source_id_changes(self._ledger, old, new):
            changes[is_gained].append((iri, PIN.sourceId, Literal(own_id)))
        return changes

    def supersessions(self, history: History) -> set[Triple]:
        timeline = Timeline[Entry]()
        triples: set[Triple] = set()
        superseded: set[int] = set()
        for entry in history:
            for covered in timeline.lay(entry):
                iri = self.version_iri(covered)
                triples.add((iri, PIN.supersededBy, self.version_iri(entry)))
                time = time_literal(moment(entry.recorded_at))
                if time and covered.version not in superseded:
                    superseded.add(covered.version)
                    triples.add((iri, PIN.supersededAt, time))
        fates = Fates(self._ledger, history if superseded else [])
        for entry in (history[version - 1] for version in superseded):
            if change := next(fates.changes(entry), None):
                triples.add(
                    (self.version_iri(entry), PIN.changedBy, self.version_iri(change.first))
                )
        return triples

    def of_agents_named(self) -> Iterator[Triple]:
        """The agents named so far. They are written separately, since many commits share one."""
        for agent in self._agents:
            iri = agent_iri(self._namespace, agent)
            yield from _about(iri, (RDF.type, PROV.Agent), (RDFS.label, Literal(agent)))
        for names in self._delegations:
            agent, principal = (agent_iri(self._namespace, name) for name in names)
            yield agent, PROV.actedOnBehalfOf, principal

    def _note_agents(self, stamp: ProvenanceStamp) -> None:
        self._agents.add(stamp.agent)
        if stamp.on_behalf_of:
            self._agents.add(stamp.on_behalf_of)
            self._delegations.add((stamp.agent, stamp.on_behalf_of))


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
    if stamp.on_behalf_of:
        # One agent acts for many, so only the delegation tells for whom it did this.
        delegation = f"{iri}/delegation"
        yield agent_iri(namespace, stamp.agent), PROV.qualifiedDelegation, delegation
        yield from _about(
            delegation,
            (RDF.type, PROV.Delegation),
            (PROV.agent, agent_iri(namespace, stamp.on_behalf_of)),
            (PROV.hadActivity, iri),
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
