"""The leaf of each version. Signed roots rest on these rules, so they may never change.

A leaf has all that a proof shows of a version, and nothing that erasure removes. Its salt keeps
whoever holds a neighbour's proof from testing guesses against its hash. The salts come from a
*seed* that follows the chain of commits, so that the ledger gives them and no proof does.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import orjson

from ...ontology.instants import instant_text
from ..ledger.canonical import canonical_json, json_hash
from ..ledger.citations import Citation, citations_of
from ..ledger.commits import Commit, ProvenanceStamp, Source
from ..ledger.entries import Entry, time_text
from .merkle import leaf_hash


class Saying(NamedTuple):
    """The run that read a row. For a merged version, it is the run in the other store."""

    recorded_at: str
    provenance: ProvenanceStamp
    feed: str | None = None

    @classmethod
    def of(cls, commit: Commit, origin: str | None) -> Self:
        if origin:
            first = orjson.loads(origin)
            return cls(first["recorded_at"], ProvenanceStamp.model_validate(first["provenance"]))
        feed = commit.extract and commit.extract.feed
        return cls(instant_text(commit.recorded_at), commit.provenance, feed)

    def row(self, citation: Citation, namespace: str) -> dict[str, Any]:
        """The run's other files are left out, since their names may be those of other elements."""
        file, sources = self._file(citation), self.provenance.sources
        grounds = (source.iri for source in sources if not source.sha256)
        return {
            "activity": self.provenance.activity,
            "agent": self.provenance.agent,
            "feed": self.feed,
            "file": file and file.iri,
            "file_sha256": file and file.sha256,
            "line": citation.line,
            "on_behalf_of": self.provenance.on_behalf_of,
            "properties": citation.names,
            "recorded_at": self.recorded_at,
            "sources": [iri for iri in grounds if not iri.startswith(("file:", f"{namespace}:"))],
        }

    def _file(self, citation: Citation) -> Source | None:
        sources = self.provenance.sources
        if citation.source is not None:
            return next(iter(sources[citation.source :]), None)
        # Formats 1 and 2 cite no rows, but a run that read one file read it from that.
        files = [source for source in sources if source.sha256]
        return files[0] if len(files) == 1 and citation.line is None else None


class Leaves(NamedTuple):
    """Those of one commit."""

    commit: Commit
    seed: str
    namespace: str
    commit_numbered: Callable[[int], Commit]
    """Finds the earlier commits that its versions cite."""

    def hashes(self, entries: Sequence[Entry]) -> list[bytes]:
        in_order = sorted(entries, key=lambda entry: entry.key)
        return [leaf_hash(canonical_json(self.leaf(entry))) for entry in in_order]

    def leaf(self, entry: Entry) -> dict[str, Any]:
        """It leaves out `derived_from`, which names other elements and is none of its values."""
        commit, content = self.commit, entry.content
        return {
            "activity": commit.provenance.activity,
            "agent": commit.provenance.agent,
            "commit": commit.commit,
            "element": entry.element.ontology_iri,
            "id": entry.element.object_id,
            "operation": entry.operation,
            "recorded_at": time_text(entry.recorded_at),
            "roles": [[*binding] for binding in content.roles],
            "rows": [self._row(each, entry) for each in citations_of(entry) or [Citation()]],
            "salt": json_hash(["leaf", self.seed, *entry.key]),
            "schema_version": commit.schema_version,
            "state": content.state,
            "types": content.types,
            "valid_from": time_text(entry.valid_from),
            "valid_to": time_text(entry.valid_to),
            "values_hash": values_hash(self.values_salt(entry), content.payload.sha256),
            "version": entry.version,
        }

    def values_salt(self, entry: Entry) -> str:
        """Only a proof with the values shows it, so that erased ones cannot be guessed."""
        return json_hash(["values", self.seed, *entry.key])

    def _row(self, citation: Citation, entry: Entry) -> dict[str, Any]:
        is_own = citation.commit in (0, self.commit.commit)
        commit = self.commit if is_own else self.commit_numbered(citation.commit)
        return Saying.of(commit, entry.origin).row(citation, self.namespace)


def seed_after(seed: str | None, commit: Commit) -> str:
    """Through `commit_hash`, every leaf depends on all that its commit hashes. With `entries_hash`,
    the seed cannot be had from the head hashes that checkpoints show."""
    return json_hash([seed, commit.commit_hash, commit.entries_hash])


def values_hash(salt: str, payload_sha256: str) -> str:
    return json_hash([salt, payload_sha256])
