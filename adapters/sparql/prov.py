"""Commits and versions in PROV-O."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from ...ontology.instants import instant_text
from ...ontology.terms import Literal, Term, Triple
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS, XSD
from ...pinning.ledger.commits import ProvenanceStamp
from ...pinning.ledger.elements import Origin
from ...pinning.ledger.entries import Entry, History, time_text
from ...pinning.ledger.identity import VersionName
from ...pinning.ledger.timeline import Timeline
from ...pinning.read.citing import rows_cited_by
from ...pinning.read.fates import Fates
from ...pinning.read.ledger import Ledger
from ...pinning.read.lineage import agent_iri
from ...pinning.read.migrations import is_by_migration
from ..files.records.rdf_text import term_text
from ..read_model.sheets import Sheet
from .scope import Scope

_OF_ROWS = PIN.fromRow, PIN.readIn, PIN.file, PIN.line, PIN.gave
_OF_SUPERSESSIONS = PIN.supersededBy, PIN.supersededAt, PIN.changedBy
_COMMITS_REMEMBERED = 4096


class _Outline(NamedTuple):
    """What a sheet tells of a version."""

    key: str
    iri: str
    number: int
    start: int
    end: int
    operation: str


class Provenance:
    """It gives all that the scope holds, and spares itself the work of much that it does not."""

    def __init__(self, ledger: Ledger, scope: Scope) -> None:
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._scope = scope
        self._has_rows = scope.has(*_OF_ROWS)
        self._of_outline = [each for each in self._of_outlines().items() if scope.has(each[0])]
        self._of_entry = [each for each in self._of_entries().items() if scope.has(each[0])]
        self.fits_sheets = not (self._of_entry or self._has_rows)
        """True if a sheet has all that the scope holds of an ordinary version."""
        self.has_supersessions = scope.has_provenance and scope.has(*_OF_SUPERSESSIONS)
        self._common = lru_cache(_COMMITS_REMEMBERED)(self._common_to_versions)

    def version_iri(self, entry: Entry) -> str:
        return VersionName(self._namespace, entry.identity_hash, entry.version).iri

    def of_commit(self, number: int) -> Iterator[Triple]:
        commit, namespace = self._ledger.commit(number), self._namespace
        iri, extract = _commit_iri(namespace, number), commit.extract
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

    def _common_to_versions(self, number: int) -> list[tuple[str, Term]]:
        """The properties and values that all the versions of a commit have."""
        commit, namespace = self._ledger.commit(number), self._namespace
        triples = _about(
            "",
            (RDF.type, PROV.Entity),
            (PROV.wasGeneratedBy, _commit_iri(namespace, number)),
            (PROV.wasAttributedTo, agent_iri(namespace, commit.provenance.agent)),
            (PROV.generatedAtTime, time_literal(commit.recorded_at)),
        )
        return [(predicate, value) for _, predicate, value in self._scope.held(triples)]

    def _of_outlines(self) -> dict[str, Callable[[_Outline], Term | None]]:
        return {
            PROV.specializationOf: lambda v: v.iri,
            PROV.wasRevisionOf: lambda v: (
                VersionName(self._namespace, v.key, v.number - 1).iri if v.number > 1 else None
            ),
            PIN.version: lambda v: _integer(v.number),
            PIN.operation: lambda v: Literal(v.operation),
            PIN.validFrom: lambda v: _micros_literal(v.start),
            PIN.validTo: lambda v: _micros_literal(v.end),
            PIN.identityHash: lambda v: Literal(v.key),
        }

    def _of_entries(self) -> dict[str, Callable[[Entry], Iterable[Term]]]:
        ledger = self._ledger
        return {
            PROV.wasDerivedFrom: lambda e: e.derived_from,
            PIN.migratedFrom: lambda e: (
                e.derived_from if e.operation == "assert" and is_by_migration(ledger, e) else []
            ),
            PIN.contentHash: lambda e: [Literal(e.content_hash)],
            PIN.payload: lambda e: (
                [Literal(text)]
                if e.operation == "assert" and (text := e.content.payload.text)
                else []
            ),
        }

    def texts(self, sheet: Sheet, commit: int) -> list[str]:
        """What `of_version` gives for each version in an ordinary sheet, as N-Quads."""
        nodes = version_nodes(self._namespace, sheet)
        ends = ["", *(f"<{iri}> {term_text(value)} .\n" for iri, value in self._common(commit))]
        texts = [node.join(ends) for node in nodes]
        for iri, value_of in self._of_outline:
            outlines = map(_Outline, *sheet[1:6], repeat(sheet.form.operation))
            for number, value in enumerate(map(value_of, outlines)):
                if value:
                    texts[number] += f"{nodes[number]}<{iri}> {term_text(value)} .\n"
        return texts

    def of_version(self, entry: Entry) -> Iterator[Triple]:
        namespace, version = self._namespace, self.version_iri(entry)
        for predicate, value in self._common(entry.commit):
            yield version, predicate, value
        key, number, _, _, _, operation, start, end, element = entry[:9]
        outline = _Outline(key, element.ontology_iri, number, start, end, operation)
        yield from _about(version, *((iri, value(outline)) for iri, value in self._of_outline))
        for predicate, values in self._of_entry:
            for value in values(entry):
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
            yield from _about(
                version,
                (PIN.erasedAt, time_literal(erasure.erased_at)),
                (PIN.erasedBy, agent_iri(namespace, erasure.agent)),
                (PIN.erasedIn, _commit_iri(namespace, erasure.commit)),
                (PIN.erasureReason, Literal(erasure.reason)),
            )
        if entry.origin:
            yield from _origin(version, Origin.model_validate_json(entry.origin), namespace)

    def of_history(self, history: History) -> Iterator[Triple]:
        for entry in history:
            yield from self.of_version(entry)
        yield from self.of_supersessions(history)
        yield from self.agents_of_versions(history)

    def source_ids(self, old: int, new: int) -> Iterator[Triple]:
        """The triples that are gained from one commit's number to another's."""
        if self._scope.has_provenance and self._scope.has(PIN.sourceId):
            from ...pinning.matching.source_ids import source_id_changes  # It is slow to import.

            for iri, own_id, is_gained in source_id_changes(self._ledger, old, new):
                if is_gained:
                    yield iri, PIN.sourceId, Literal(own_id)

    def of_supersessions(self, history: History) -> set[Triple]:
        if len(history) < 2 or not self.has_supersessions:
            return set()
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

    def agents_of_commit(self, number: int) -> Iterator[Triple]:
        """Agents are kept apart, since many commits and versions describe the same one."""
        return self._agents(self._ledger.commit(number).provenance)

    def agents_of_versions(self, history: History) -> Iterator[Triple]:
        """Those who erased a version, or first recorded it in another store."""
        for entry in history:
            if erasure := self._ledger.erasure_of(entry):
                yield from self._agent(erasure.agent)
            if entry.origin:
                yield from self._agents(Origin.model_validate_json(entry.origin).provenance)

    def _agents(self, stamp: ProvenanceStamp) -> Iterator[Triple]:
        yield from self._agent(stamp.agent)
        if stamp.on_behalf_of:
            yield from self._agent(stamp.on_behalf_of)
            agent, principal = (
                agent_iri(self._namespace, name) for name in (stamp.agent, stamp.on_behalf_of)
            )
            yield agent, PROV.actedOnBehalfOf, principal

    def _agent(self, name: str) -> Iterator[Triple]:
        iri = agent_iri(self._namespace, name)
        return _about(iri, (RDF.type, PROV.Agent), (RDFS.label, Literal(name)))


def version_nodes(namespace: str, sheet: Sheet) -> list[str]:
    """As N-Quads write them, each with a space after it."""
    base = VersionName(namespace, "", 0).iri.removesuffix("/0")
    names = zip(sheet.identity_hashes, sheet.versions, strict=True)
    return [f"<{base}{key}/{number}> " for key, number in names]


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
