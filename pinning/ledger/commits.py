"""Commits: who wrote what, when and from where, chained by hash."""

from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from ...ontology.instants import from_micros, instant_text, to_micros
from ...ontology.names import is_iri, quoted
from .canonical import json_hash
from .entries import Entry, time_text
from .marks import Mark

CLOCK_TOLERANCE = 5 * 60 * 10**6
MIGRATE = "migrate"
"""The activity of a migration's commits."""
BUNDLE_SOURCE = "urn:ontopin:bundle:"
"""Starts the IRI of the bundle that a commit was merged from."""


class Frozen(BaseModel):
    # Building is put off so that a command pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _checked_iri(text: str) -> str:
    if not is_iri(text):
        raise ValueError(f"{quoted(text)} is not an IRI, like https://example.org/hr or urn:hr")
    return text


class Source(Frozen):
    """Something that a commit used, with the hash of its bytes if they were read."""

    iri: Annotated[str, AfterValidator(_checked_iri)]
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None


class ProvenanceStamp(Frozen):
    """Who said so, in the course of what, and on what grounds."""

    agent: Annotated[str, Field(min_length=1, max_length=1000)]
    activity: Annotated[str, Field(min_length=1, max_length=1000)]
    sources: tuple[Source, ...] = ()
    on_behalf_of: Annotated[str, Field(min_length=1, max_length=1000)] | None = Field(
        default=None, exclude_if=lambda name: name is None
    )
    """For whom the agent, which is then a token's name, said that it was acting."""

    def with_sources(self, *, first: Iterable[Source] = (), last: Iterable[Source] = ()) -> Self:
        sources = tuple(dict.fromkeys([*first, *self.sources, *last]))
        return self.model_copy(update={"sources": sources})


class Extract(Frozen):
    """All that a feed knew as of a time."""

    feed: str
    as_of: AwareDatetime


class Commit(Frozen):
    """One link of the ledger's chain. `commit` is its number, which `log` and `follow` resume from.

    A run is one or more commits. For example, a sync that takes commits 4 to 6 gives each of them
    `run=4`, and only commit 6 `finishes_run`.
    """

    commit: int
    recorded_at: AwareDatetime
    provenance: ProvenanceStamp
    schema_version: str
    entry_count: int
    entries_hash: str
    previous_hash: str | None
    commit_hash: str
    run: int = Field(default_factory=lambda fields: fields.get("commit", 0))
    """The number of the first commit of its run."""
    finishes_run: bool = True
    """A run that has no such commit was cut short by the release that wrote format 2."""
    extract: Extract | None = None
    reverts: int | None = None
    """The run that this one takes back."""
    mark_count: int = 0
    marks_hash: str | None = None

    @property
    def is_plain(self) -> bool:
        """True if format 1 can hold it: it is a whole run, and has nothing but entries."""
        extras = self.extract, self.reverts, self.marks_hash, self.mark_count or None
        return self.run == self.commit and self.finishes_run and extras == (None,) * 4

    def sealed(self) -> Self:
        """This commit, with the hash that its other fields give."""
        fields: dict[str, object] = {
            "activity": self.provenance.activity,
            "agent": self.provenance.agent,
            "commit": self.commit,
            "entries_hash": self.entries_hash,
            "entry_count": self.entry_count,
            "previous_hash": self.previous_hash,
            "recorded_at": instant_text(self.recorded_at),
            "schema_version": self.schema_version,
            "sources": [(source.iri, source.sha256) for source in self.provenance.sources],
        }
        if self.provenance.on_behalf_of is not None:
            fields["on_behalf_of"] = self.provenance.on_behalf_of
        if not self.is_plain:
            fields |= {
                "extract": self.extract and (self.extract.feed, instant_text(self.extract.as_of)),
                "finishes_run": self.finishes_run,
                "mark_count": self.mark_count,
                "marks_hash": self.marks_hash,
                "reverts": self.reverts,
                "run": self.run,
            }
        return self.model_copy(update={"commit_hash": json_hash(fields)})


class Heading(NamedTuple):
    """The fields of a commit that its writer chooses. The others follow from its contents."""

    recorded_at: int
    provenance: ProvenanceStamp
    run: int | None = None
    """`None` if the commit starts a run."""
    finishes_run: bool = True
    extract: Extract | None = None
    reverts: int | None = None


def marks_hash(marks: Iterable[Mark]) -> str | None:
    ordered = sorted(marks, key=lambda mark: mark.key)
    rows = [(m.identity_hash, m.topic, time_text(m.at), m.value) for m in ordered]
    return json_hash(rows) if rows else None


def entries_hash(entries: Iterable[Entry]) -> str:
    """Payloads count only through `content_hash`, so erasing one would not break the chain."""
    return json_hash(
        [
            (
                e.identity_hash,
                e.version,
                e.content_hash,
                *e.element,
                e.derived_from,
                e.origin,
                e.rule_version,
                *([e.citations] if e.citations else ()),
            )
            for e in sorted(entries, key=lambda entry: entry.key)
        ]
    )


def is_merge(commit: Commit) -> bool:
    return any(source.iri.startswith(BUNDLE_SOURCE) for source in commit.provenance.sources)


def next_number(head: Commit | None) -> int:
    return head.commit + 1 if head else 1


def next_time(head: Commit | None, clock_time: int) -> int:
    """A time later than the last commit, even if the clock stands still or goes back."""
    return max(clock_time, to_micros(head.recorded_at) + 1) if head else clock_time


def is_ahead(head: Commit, clock_time: int) -> bool:
    """Whether the commit is dated so far ahead that some clock must be wrong."""
    return to_micros(head.recorded_at) - clock_time > CLOCK_TOLERANCE


def clock_warning(head: Commit) -> str:
    return (
        f"commit {head.commit} is dated {instant_text(head.recorded_at)}, ahead of this machine's "
        'clock, which is what "now" follows. Check the clocks of all machines that write.'
    )


def commit_after(
    head: Commit | None,
    heading: Heading,
    schema_version: str,
    entries: Sequence[Entry],
    marks: Sequence[Mark],
) -> Commit:
    return Commit(
        commit=next_number(head),
        recorded_at=from_micros(heading.recorded_at),
        provenance=heading.provenance,
        schema_version=schema_version,
        entry_count=len(entries),
        entries_hash=entries_hash(entries),
        previous_hash=head.commit_hash if head else None,
        commit_hash="",
        run=heading.run or next_number(head),
        finishes_run=heading.finishes_run,
        extract=heading.extract,
        reverts=heading.reverts,
        mark_count=len(marks),
        marks_hash=marks_hash(marks),
    ).sealed()
