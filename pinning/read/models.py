"""The models that the ledger keeps, and which of them each commit was written under.

A commit names its catalog by `schema_version`. A catalog leaves out the model's *source*, which is
its triples and prefixes. So a run whose source is new to the store begins with two marks. One holds
the source under its hash, and the other says that the catalog has that source from then on.
"""

import zlib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError
from ...ontology.graph import Graph
from ...ontology.terms import is_blank
from ...ontology.vocabulary import OWL, PREFIXES, RDF, is_built_in
from ..ledger.commits import MIGRATE, Commit, Frozen, next_number
from ..ledger.entries import PAST
from ..ledger.identity import identity_hash
from ..ledger.marks import MODEL, MODEL_SOURCE, Mark
from .ledger import Ledger

_MAX_SOURCE_BYTES = 2**30


class OntologyVersion(Frozen):
    """What one ontology in a model's files says as its `owl:versionIRI` and `owl:versionInfo`."""

    ontology: str | None
    version_iri: str | None
    version_info: str | None

    def __str__(self) -> str:
        return " ".join(filter(None, (self.version_info, self.version_iri)))


class LoggedCommit(Commit):
    """A commit as `log` gives it, with what it says of its model."""

    changes_model: bool
    """True if the commit before it had another model."""
    ontology_versions: tuple[OntologyVersion, ...]


class _Note(Frozen):
    """The value of a `MODEL` mark."""

    source: str
    versions: tuple[OntologyVersion, ...]


class StoredModel(NamedTuple):
    """Names one model. Two that are equal give the same answers."""

    schema_version: str
    source_hash: str | None
    """`None` if an earlier release wrote the commit, and kept only the catalog."""
    versions: tuple[OntologyVersion, ...] = ()

    def is_that_of(self, catalog: Catalog) -> bool:
        return self[:2] == (catalog.schema_version, catalog.source_hash)

    def differs_from(self, other: "StoredModel") -> bool:
        """A source that was not kept is not known to differ from any."""
        sources = {self.source_hash, other.source_hash} - {None}
        return self.schema_version != other.schema_version or len(sources) > 1


class ModelHistory:
    """Says which model a commit has, for the commits that the ledger showed when this was made."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._key = identity_hash(f"{ledger.catalog.namespace}:model")
        self._notes: defaultdict[str, list[tuple[int, _Note]]] = defaultdict(list)
        for mark in ledger.marks_as_written([self._key]).get(self._key, ()):
            if mark.topic.startswith(MODEL):
                self._notes[mark.topic.removeprefix(MODEL)].append((mark.commit, _note_in(mark)))

    def of(self, commit: Commit) -> StoredModel:
        while earlier := self._commit_gone_back_to(commit):
            commit = earlier
        for number, note in reversed(self._notes.get(commit.schema_version, [])):
            if number <= commit.commit:
                return StoredModel(commit.schema_version, note.source, note.versions)
        return StoredModel(commit.schema_version, None)

    def _commit_gone_back_to(self, commit: Commit) -> Commit | None:
        """For the revert of a migration, the commit whose model it leaves in force.

        Its own catalog is that of the versions that it puts back, which may be far older. It takes
        back the model only if the migration brought one.
        """
        read = self._ledger.commit
        if not commit.reverts or (reverted := read(commit.reverts)).provenance.activity != MIGRATE:
            return None
        before = read(max(reverted.commit - 1, 1))
        return before if before.schema_version != reverted.schema_version else read(commit.run - 1)

    def missing_marks(self) -> list[Mark]:
        """The marks that the next commit needs, if it is written under the ledger's own model."""
        catalog = self._ledger.catalog
        notes = self._notes.get(catalog.schema_version)
        if not catalog.has_triples or (notes and notes[-1][1].source == catalog.source_hash):
            return []
        note, source = _marked_values(catalog)
        marks = [Mark(self._key, MODEL + catalog.schema_version, PAST, note)]
        stored = {note.source for notes in self._notes.values() for _, note in notes}
        if catalog.source_hash not in stored:
            key = _source_key(catalog.namespace, catalog.source_hash)
            marks.append(Mark(key, MODEL_SOURCE, PAST, source))
        return marks


def logged(ledger: Ledger, after: int) -> Iterator[LoggedCommit]:
    """The commits after this one, including those that are published meanwhile."""
    history, reach, previous = None, 0, None
    for commit in ledger.commits(max(after - 1, 0)):
        if history is None or commit.commit > reach:
            reach, history = next_number(ledger.head_last_seen()) - 1, ModelHistory(ledger)
        model = history.of(commit)
        if commit.commit > after:
            yield LoggedCommit.model_construct(
                **dict(commit),
                changes_model=previous is not None and model.differs_from(previous),
                ontology_versions=model.versions,
            )
        previous = model


def is_changed_by_files(ledger: Ledger, head: Commit) -> bool:
    """Whether a commit under the ledger's own model would change the store's, if only in words."""
    catalog = ledger.catalog
    ours = StoredModel(catalog.schema_version, catalog.source_hash if catalog.has_triples else None)
    return ours.differs_from(ModelHistory(ledger).of(head))


def catalog_of_model(ledger: Ledger, model: StoredModel) -> Catalog:
    """The stored model, with its triples and prefixes if they were kept."""
    if model.is_that_of(ledger.catalog):
        return ledger.catalog
    document = ledger.catalog_version(model.schema_version).document
    if model.source_hash is None:
        return Catalog.from_document(document, PREFIXES)
    key = _source_key(ledger.catalog.namespace, model.source_hash)
    try:
        packed = b64decode(ledger.marks_as_written([key])[key][0].value or "")
        source = orjson.loads(zlib.decompressobj().decompress(packed, _MAX_SOURCE_BYTES))
        catalog = Catalog.from_document(
            document, source["prefixes"], orjson.dumps(source["triples"])
        )
    except (LookupError, TypeError, ValueError, zlib.error) as error:
        raise _damaged() from error
    if not model.is_that_of(catalog):
        raise _damaged()
    return catalog


def versions_in(catalog: Catalog) -> tuple[OntologyVersion, ...]:
    """A class may have an `owl:versionInfo` too, which is no version of the model."""
    graph = Graph(catalog.triples())
    ontologies = {*graph.subjects(RDF.type, OWL.Ontology), *graph.subjects(OWL.versionIRI)}
    found = (
        OntologyVersion(
            ontology=None if is_blank(iri) else iri,
            version_iri=next(iter(graph.iris(iri, OWL.versionIRI)), None),
            version_info=graph.text(iri, OWL.versionInfo),
        )
        for iri in sorted(ontologies)
        if not is_built_in(iri)
    )
    return tuple(version for version in found if str(version))


@lru_cache(maxsize=4)
def _marked_values(catalog: Catalog) -> tuple[str, str]:
    """The source is compressed, so that even a very large one fits in a commit."""
    note = _Note(source=catalog.source_hash, versions=versions_in(catalog))
    return note.model_dump_json(), b64encode(zlib.compress(catalog.source_document())).decode()


def _source_key(namespace: str, source_hash: str) -> str:
    return identity_hash(f"{namespace}:model:{source_hash}")


def _note_in(mark: Mark) -> _Note:
    try:
        return _Note.model_validate_json(mark.value or "")
    except ValueError as error:
        raise _damaged() from error


def _damaged() -> BackendError:
    return BackendError(
        "a model that the store kept is missing or was edited.",
        hint="Run `ontopin verify`.",
        code="damaged",
    )
