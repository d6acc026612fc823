"""Commits and versions in PROV-O."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache

from ...ontology.instants import instant_text
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS, XSD
from ...pinning.ledger.commits import ProvenanceStamp
from ...pinning.ledger.elements import Origin
from ...pinning.ledger.entries import Entry, History, time_text
from ...pinning.ledger.identity import VersionName
from ...pinning.ledger.timeline import Timeline
from ...pinning.matching.source_ids import source_id_changes
from ...pinning.read.citing import rows_cited_by
from ...pinning.read.fates import Fates
from ...pinning.read.ledger import Ledger
from ...pinning.read.lineage import agent_iri
from ...pinning.read.migrations import is_by_migration
from .scope import Scope

_OF_ROWS = PIN.fromRow, PIN.readIn, PIN.file, PIN.line, PIN.gave
_OF_SUPERSESSIONS = PIN.supersededBy, PIN.supersededAt, PIN.changedBy


class Provenance:
    """It gives all that the scope holds, and spares itself the work of much that it does not."""

    def __init__(self, ledger: Ledger, scope: Scope) -> None:
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._agents: set[str] = set()
        self._delegations: set[tuple[str, str]] = set()
        self._scope = scope
        self._has_rows = scope.has(*_OF_ROWS)
        self._properties = [
            (iri, values)
            for iri, values in self._properties_of_versions().items()
            if scope.has(iri) or (iri == RDF.type and scope.has(PROV.Entity))
        ]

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

    def of_history(self, history: History) -> Iterator[Triple]:
        for entry in history:
            yield from self._of_version(entry)
        if len(history) > 1 and self._scope.has(*_OF_SUPERSESSIONS):
            yield from self._supersessions(history)

    def _properties_of_versions(self) -> dict[str, Callable[[Entry], Iterable[Term | None]]]:
        ledger, namespace = self._ledger, self._namespace

        @cache
        def agent_of(commit: int) -> str:
            self._agents.add(agent := ledger.commit(commit).provenance.agent)
            return agent_iri(namespace, agent)

        return {
            RDF.type: lambda _: [PROV.Entity],
            PROV.specializationOf: lambda e: [e.element.ontology_iri],
            PROV.wasGeneratedBy: lambda e: [_commit_iri(namespace, e.commit)],
            PROV.wasAttributedTo: lambda e: [agent_of(e.commit)],
            PROV.generatedAtTime: lambda e: [_micros_literal(e.recorded_at)],
            PROV.wasRevisionOf: lambda e: (
                [VersionName(namespace, e.identity_hash, e.version - 1).iri]
                if e.version > 1
                else []
            ),
            PROV.wasDerivedFrom: lambda e: e.derived_from,
            PIN.migratedFrom: lambda e: (
                e.derived_from if e.operation == "assert" and is_by_migration(ledger, e) else []
            ),
            PIN.version: lambda e: [_integer(e.version)],
            PIN.operation: lambda e: [Literal(e.operation)],
            PIN.validFrom: lambda e: [_micros_literal(e.valid_from)],
            PIN.validTo: lambda e: [_micros_literal(e.valid_to)],
            PIN.identityHash: lambda e: [Literal(e.identity_hash)],
            PIN.contentHash: lambda e: [Literal(e.content_hash)],
            PIN.payload: lambda e: (
                [Literal(text)]
                if e.operation == "assert" and (text := e.content.payload.text)
                else []
            ),
        }

    def _of_version(self, entry: Entry) -> Iterator[Triple]:
        namespace, version = self._namespace, self.version_iri(entry)
        for predicate, values in self._properties:
            for value in filter(None, values(entry)):
                yield version, predicate, value
        for number, row in enumerate(
            rows_cited_by(self._ledger, entry) if self._has_rows else (), 1
        ):
            yield version, PIN.fromRow, (iri := f"{version}/row/{number}")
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
                version,
                (PIN.erasedAt, time_literal(erasure.erased_at)),
                (PIN.erasedBy, agent_iri(namespace, erasure.agent)),
                (PIN.erasedIn, _commit_iri(namespace, erasure.commit)),
                (PIN.erasureReason, Literal(erasure.reason)),
            )
        if entry.origin:
            origin = Origin.model_validate_json(entry.origin)
            self._note_agents(origin.provenance)
            yield from _origin(version, origin, namespace)

    def source_ids(self, old: int, new: int) -> tuple[list[Triple], list[Triple]]:
        """The triples that go and those that come, from one commit's number to another's."""
        is_held = self._scope.has(PIN.sourceId)
        changes: tuple[list[Triple], list[Triple]] = [], []
        for iri, own_id, is_gained in source_id_changes(self._ledger, old, new) if is_held else ():
            changes[is_gained].append((iri, PIN.sourceId, Literal(own_id)))
        return changes

    def _supersessions(self, history: History) -> set[Triple]:
        timeline = Timeline[Entry]()
        triples: set[Triple] = set()
        superseded: set[int] = set()
        for entry in history:
            for covered in timeline.lay(entry):
                iri = self.version_iri(covered)
                triples.add((iri, PIN.supersededBy, self.version_iri(entry)))
                time = _micros_literal(entry.recorded_at)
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

    def agent_iris(self) -> set[str]:
        return {agent_iri(self._namespace, agent) for agent in self._agents}

    def _note_agents(self, stamp: ProvenanceStamp) -> None:
        self._agents.add(stamp.agent)
        if stamp.on_behalf_of:
            self._agents.add(stamp.on_behalf_of)
            self._delegations.add((stamp.agent, stamp.on_behalf_of))


def time_literal(time: datetime | None) -> Literal | None:
    return Literal(instant_text(time), XSD.dateTime) if time else None


def _micros_literal(micros: int) -> Literal | None:
    return Literal(text, XSD.dateTime) if (text := time_text(micros)) else None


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
