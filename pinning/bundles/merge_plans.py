"""What one of a bundle's commits adds to a store whose history has diverged from the bundle's."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ...ontology.instants import instant_text, to_micros
from ..erasure.planning import with_their_erasures
from ..erasure.secret import values_of_version
from ..erasure.statements import with_statements_erased
from ..feeds.folding import Folder
from ..feeds.keeping import kept
from ..feeds.sources import has_sources
from ..ledger.canonical import canonical_json
from ..ledger.citations import citations_of, citations_text
from ..ledger.commits import Commit, Frozen
from ..ledger.elements import Origin
from ..ledger.entries import Entry, History, Revision, Write
from ..ledger.erasures import without_text
from ..ledger.identity import version_named
from ..ledger.marks import ERASED, Mark, erasures
from ..ledger.secrets import keys_with_secret, secret_marks, secrets_in
from ..read.ledger import Ledger
from .bundles import Bundle
from .merging import Birth, Clash, Merge, Reason, TracedEntry
from .their_ledger import TheirLedger

_OUTCOMES: Mapping[Reason, str] = {
    "later": "gives way to version {}, which was recorded later",
    "retracted": "is left out, because version {} retracted the element",
    "kind": "is left out, because version {} is of another Kind",
    "erased": "is left out, because version {} was erased",
    "overridden": "overrides version {}, which its author had not seen",
}


class ImportConflict(Frozen):
    """The bundle's entry from `origin` and this store's `version` disagree."""

    element: str
    reason: Reason
    version: int
    origin: Origin

    def __str__(self) -> str:
        agent, time = self.origin.provenance.agent, instant_text(self.origin.recorded_at)
        outcome = _OUTCOMES[self.reason].format(self.version)
        return f"{self.element}: what {agent} recorded at {time} {outcome}"


class CommitPlan(NamedTuple):
    revisions: list[Revision]
    added: int
    conflicts: list[ImportConflict]


class MergePlanner:
    def __init__(self, ledger: Ledger, theirs: TheirLedger, bundle: Bundle, numbers: range) -> None:
        """`numbers` are those of the commits that the bundle holds."""
        self._ledger = ledger
        self._theirs = theirs
        self._bundle = bundle
        self._numbers = numbers
        self._origin = lru_cache(maxsize=4096)(Origin.model_validate_json)
        self.has_added_to_fed = False
        """Whether any plan so far has added a version of an element that their feeds speak of."""

    def plan(self, commit: Commit) -> CommitPlan:
        entries = self._bundle.entries(commit.commit)
        sources = filter(None, (version_named(iri) for e in entries for iri in e.derived_from))
        their_marks = self._bundle.marks(commit.commit)
        erased = erased_elements(their_marks)
        keys = {*erased, *(each.identity_hash for each in (*entries, *sources))}
        ours = self._ledger.histories(keys)
        theirs, merges = self._merges(keys, ours)
        fed = {
            key for key, said in self._theirs.marks_as_written(keys).items() if has_sources(said)
        }

        marks = self._ledger.marks_as_written(keys)
        catalog = self._bundle.catalog(commit.schema_version)
        added = 0
        conflicts: list[ImportConflict] = []
        for entry in entries:
            merge = merges[entry.identity_hash]
            length = len(merge.ours)
            birth = theirs[entry.identity_hash][entry.version - 1].birth
            origin = entry.origin or self._origin_text(commit, entry.version)
            secrets = secrets_in(marks.get(entry.identity_hash, ()))
            has_secret = keys_with_secret(entry.content, secrets, catalog, self._ledger.catalog)
            clash = merge.add(TracedEntry(entry._replace(origin=origin), birth), bool(has_secret))
            # Between the feeds of both stores the fold decides, and not the time of recording.
            is_folded = commit.extract and has_sources(marks.get(entry.identity_hash, []))
            if clash and not (is_folded and clash.reason in ("later", "overridden")):
                conflicts.append(self._conflict(clash, origin))
            added += len(merge.ours) > length
            self.has_added_to_fed |= len(merge.ours) > length and entry.identity_hash in fed

        def writes(key: str) -> Iterator[Write]:
            for e, _ in merges[key].ours[len(ours.get(key, ())) :]:
                used = tuple(
                    sorted({self._our_version_iri(i, theirs, merges) for i in e.derived_from})
                )
                # A citation of another commit would name the wrong one in this store.
                cited = (c._replace(commit=0) for c in citations_of(e) if c.commit == e.commit)
                write = Write(e.operation, e.valid_from, e.valid_to, e.element, e.content, used)
                yield write._replace(origin=e.origin, citations=citations_text(cited))

        folder = Folder(self._ledger, catalog=catalog)

        def revision(key: str) -> Revision:
            planned = Revision(ours.get(key, []), list(writes(key)), key)
            if key not in fed:
                planned = kept(planned, marks.get(key, []), folder, "until-news")
            if not (reasons := self._bundle.erasures(key)):
                return planned
            merged, their = ([t.entry for t in each] for each in (merges[key].ours, theirs[key]))
            stored, is_due = marks.get(key, []), key in erased
            secret = secrets_in(mark for mark in their_marks if mark.identity_hash == key)

            def has_secret(entry: Entry) -> bool:
                is_stored = entry.version <= len(planned.history)
                return is_stored and not secret.isdisjoint(values_of_version(entry, self._ledger))

            planned = with_their_erasures(planned, merged, their, reasons, is_due, has_secret)
            if not erasures(planned.marks):
                return planned
            new_marks = *planned.marks, *secret_marks(key, secret - secrets_in(stored))
            reason = reasons[max(reasons)]
            return with_statements_erased(
                planned._replace(marks=new_marks), stored, secret or None, reason
            )

        return CommitPlan([revision(key) for key in sorted(keys)], added, conflicts)

    def _merges(
        self, keys: Collection[str], ours: Mapping[str, History]
    ) -> tuple[dict[str, list[TracedEntry]], dict[str, Merge]]:
        """Their histories of these elements, and a merge of each into ours."""
        histories, catalog = self._theirs.histories(keys), self._ledger.catalog
        theirs = {key: self._traced(histories.get(key, []), is_theirs=True) for key in keys}
        return theirs, {k: Merge(self._traced(ours.get(k, [])), theirs[k], catalog) for k in keys}

    def our_iri(self, iri: str) -> str:
        keys = [name.identity_hash] if (name := version_named(iri)) else []
        return self._our_version_iri(iri, *self._merges(keys, self._ledger.histories(keys)))

    def _our_version_iri(
        self, iri: str, theirs: Mapping[str, Sequence[TracedEntry]], merges: Mapping[str, Merge]
    ) -> str:
        """Translate a `derived_from` IRI to our copy, else an equal version, else the element."""
        name = version_named(iri)
        if not name or name.namespace != self._ledger.catalog.namespace:
            return iri
        if name.version > len(theirs[name.identity_hash]):
            return iri
        used, birth = theirs[name.identity_hash][name.version - 1]
        merge, said = merges[name.identity_hash], (used.operation, without_text(used.content))
        latest_first = (traced.entry for traced in reversed(merge.ours))
        for ours in chain(reversed(merge.pieces(birth)), latest_first):
            if (ours.operation, without_text(ours.content)) == said:
                return name._replace(version=ours.version).iri
        return used.element.ontology_iri

    def _traced(self, history: History, is_theirs: bool = False) -> list[TracedEntry]:
        def birth(entry: Entry) -> Birth:
            if entry.origin:
                origin = self._origin(entry.origin)
                return Birth(to_micros(origin.recorded_at), origin.commit_hash, origin.version)
            is_in_bundle = is_theirs and entry.commit in self._numbers
            commit = (self._bundle.commit if is_in_bundle else self._ledger.commit)(entry.commit)
            return Birth(entry.recorded_at, commit.commit_hash, entry.version)

        return [TracedEntry(entry, birth(entry)) for entry in history]

    def _origin_text(self, commit: Commit, version: int) -> str:
        first = self._bundle.commit(1) if 1 in self._numbers else self._ledger.commit(1)
        origin = {
            "store": first.commit_hash,
            "commit": commit.commit,
            "commit_hash": commit.commit_hash,
            "version": version,
            "recorded_at": instant_text(commit.recorded_at),
            "provenance": commit.provenance.model_dump(),
        }
        return canonical_json(origin).decode()

    def _conflict(self, clash: Clash, origin: str) -> ImportConflict:
        return ImportConflict(
            element=clash.ours.element.ontology_iri,
            reason=clash.reason,
            version=clash.ours.version,
            origin=self._origin(origin),
        )


def erased_elements(marks: Sequence[Mark]) -> Counter[str]:
    """How many versions of each element these marks erase."""
    return Counter(mark.identity_hash for mark in marks if mark.topic.startswith(ERASED))
