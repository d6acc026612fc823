"""From a citation to the run, the file and the line that it names."""

from collections.abc import Iterator
from typing import NamedTuple

from ..ledger.citations import Citation, citations_of
from ..ledger.commits import ProvenanceStamp, Source
from ..ledger.elements import Origin
from ..ledger.entries import Entry
from .ledger import Ledger


class CitedRow(NamedTuple):
    commit: int
    provenance: ProvenanceStamp
    feed: str | None
    source: Source | None
    line: int | None
    names: tuple[str, ...] | None = None
    """If it gave only some of a version's values, the IRIs of their properties."""

    @property
    def file(self) -> str | None:
        return self.source and self.source.iri

    @property
    def sources(self) -> tuple[Source, ...]:
        """The run's sources, without the other files that it read."""
        sources = self.provenance.sources
        if self.source is None:
            return sources
        return tuple(each for each in sources if each == self.source or not each.sha256)


def cited_row(ledger: Ledger, citation: Citation, origin: str | None = None) -> CitedRow:
    """A merged version cites the run that pinned it in the store of its `origin`."""
    commit = ledger.commit(citation.commit)
    provenance = Origin.model_validate_json(origin).provenance if origin else commit.provenance
    sources = provenance.sources
    if citation.source is not None:
        source = sources[citation.source] if citation.source < len(sources) else None
    else:
        # Where the row's line is not known, its file still is if the run read only one.
        files = [each for each in sources if each.sha256 and each.iri.startswith("file:")]
        source = files[0] if len(files) == 1 and citation.line is None else None
    feed = commit.extract and commit.extract.feed
    return CitedRow(commit.commit, provenance, feed, source, citation.line, citation.names)


def rows_cited_by(ledger: Ledger, entry: Entry) -> Iterator[CitedRow]:
    return (cited_row(ledger, citation, entry.origin) for citation in citations_of(entry))
