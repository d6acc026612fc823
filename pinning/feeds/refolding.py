"""Folding an element again, and writing the difference as ordinary versions."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain

from ...ontology.errors import Fault, RefusedError, fault_of
from ...ontology.names import quoted
from ..checks.objections import Objection
from ..ledger.citations import Citation, citations_text
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, PAST, Entry, Revision, Write, time_text
from ..ledger.identity import identity_hash
from ..ledger.marks import FEED
from ..ledger.records import Claim
from ..ledger.spans import outside, union
from ..ledger.timeline import is_retracted
from ..pins.element import ElementPlan, asserting, derives_alike, ending, within
from ..read.migrations import is_displaced
from .facts import (
    DERIVED_FROM,
    EXISTS,
    TYPES,
    Facts,
    content_of,
    erased_in,
    properties_in,
    required_of,
)
from .fold import Disagreement, Fold
from .folding import Folder
from .migrated import Migrated
from .pieces import Piece
from .rewrites import cannot_return
from .sources import Sources
from .suspension import Planner, Returns, suspend
from .wording import label_of, values_of

_EXAMPLES = 5


class Refolder:
    """For one run, which takes the store from the folds of `before` to those of `after`."""

    def __init__(self, before: Folder, after: Folder, warn: Callable[[Fault], object]) -> None:
        self.before = before
        self.after = after
        self.returns = Returns(after.ledger)
        self._catalog = after.catalog
        self._warn = warn
        self._disagreeing: dict[str, list[tuple[str, str]]] = {}
        """For each element, the pairs of feeds. A rejected row's disagreement goes with it."""
        self._examples: dict[str, Fault] = {}

    def load(self, keys: Collection[str]) -> None:
        """These elements are about to be planned."""

    def sources(self, plan: ElementPlan) -> Sources:
        sources = self.before.sources(plan.identity_hash, plan.history, plan.marks)
        if (spans := self.returns.still_suspended.get(plan.identity_hash)) is not None:
            suspend(sources, spans)
        return sources

    def refold(
        self,
        plan: ElementPlan,
        sources: Sources,
        claims: Sequence[Claim] = (),
        revive: bool = False,
    ) -> Fold:
        """Add the versions that the sources now call for to a plan that has none yet.

        `claims` are the run's records of the element. A retraction stands unless `revive`.
        """
        sources.drop_stray_corrections()
        folded = self.after.fold(sources)
        self._disagreeing.pop(sources.key, None)
        self._examples.pop(sources.key, None)
        if folded.disagreements:
            self._note_new_disagreements(plan, sources, folded.disagreements)
        if (
            revive
            or not is_retracted(plan.history)
            or is_displaced(plan.history, self.after.ledger)
        ):
            difference = _Difference(plan, sources, claims, self.after)
            difference.write(folded.pieces)
            if difference.lacks_erased_values:
                problem = (
                    f"{self._name(sources)}: a source's erased values would hold again, so they "
                    "are left out, or it is left absent for that time."
                )
                self._warn(fault_of(problem, "Pin what held then, if you may.", "erased-version"))
        self.returns.note(plan)
        return folded

    def follow_returns(self, plan: Planner) -> Iterator[list[Revision]]:
        """Once every element is planned, plan again what was suspended and may now be back."""
        return self.returns.follow(self.before.each, plan)

    def refuse_disagreements(self) -> None:
        faults = [*self._examples.values()]
        for (one, other), count in Counter(chain(*self._disagreeing.values())).items():
            elements = f"{count:,} element{'' if count == 1 else 's'}"
            command = f"ontopin prefer {shlex.quote(one)} {shlex.quote(other)}"
            problem = f"the feeds {one} and {other} disagree about {elements}. Nothing was written."
            hint = (
                f"Say which to trust, naming it first: `{command}`. "
                "With --property NAME, that holds for one property."
            )
            faults.append(fault_of(problem, hint, "feeds-disagree"))
        if faults:
            raise RefusedError(faults)

    def with_feeds_named(self, objections: Sequence[Objection]) -> list[Objection]:
        """A version may break the model with values that no record of this run gave."""
        keys = [identity_hash(each.write.element.ontology_iri) for each in objections]
        marks = self.after.ledger.marks_as_written(set(keys))
        named: list[Objection] = []
        for key, objection in zip(keys, objections, strict=True):
            topics = {mark.topic for mark in marks.get(key, ()) if mark.topic.startswith(FEED)}
            if topics and not objection.write.is_validated and objection.write.citations:
                feeds = " and ".join(sorted(topic.removeprefix(FEED) for topic in topics))
                problem = f"{objection.problem} Its values include what {feeds} said earlier."
                objection = objection._replace(problem=problem)
            named.append(objection)
        return named

    def _note_new_disagreements(
        self, plan: ElementPlan, sources: Sources, found: Sequence[Disagreement]
    ) -> None:
        """One that is stored already, as a change of model can make it, blocks no write."""
        known: defaultdict[object, list[tuple[int, int]]] = defaultdict(list)
        as_stored = self.before.sources(plan.identity_hash, plan.history, plan.marks)
        for old in self.before.fold(as_stored).disagreements:
            known[old.name, old.one.feed, old.other.feed].append((old.start, old.end))
        firsts: dict[tuple[str, str], Disagreement] = {}
        for each in found:
            if outside(union(known[each.name, each.one.feed, each.other.feed]), *each[:2]):
                firsts.setdefault((each.one.feed or "", each.other.feed or ""), each)
        if firsts:
            self._disagreeing[sources.key] = list(firsts)
            if len(self._examples) < _EXAMPLES:
                self._examples[sources.key] = self._example(sources, next(iter(firsts.values())))

    def _example(self, sources: Sources, disagreement: Disagreement) -> Fault:
        start, _, name, *voices = disagreement
        label = label_of(name, voices[0].facts, self._catalog)
        said = (
            f"{voice.feed} says "
            + ", ".join(quoted(value) for value in values_of(name, voice.facts, self._catalog))
            for voice in voices
        )
        since = f" from {time_text(start)}" if start > PAST else ""
        problem = f'{self._name(sources)}: for "{label}"{since}, {" and ".join(said)}.'
        return fault_of(problem, None, "feeds-disagree", field=label)

    def _name(self, sources: Sources) -> str:
        subject = sources.subject()
        return display_name(subject, self._catalog.namespace) if subject else sources.key


class _Difference:
    """The least that makes an element's believed timeline the folded one."""

    def __init__(
        self, plan: ElementPlan, sources: Sources, claims: Sequence[Claim], folder: Folder
    ) -> None:
        self.lacks_erased_values = False
        self._plan = plan
        self._sources = sources
        self._claims = {claim.position: claim for claim in claims}
        self._position = claims[0].position if claims else None
        self._catalog = folder.catalog

    def write(self, pieces: Sequence[Piece]) -> None:
        plan = self._plan
        stretches = list(_joined(pieces))
        if not stretches and plan.timeline.last_starting_before():
            # Ended for all time, it is as good as new. A retraction would need --revive later.
            plan.force(ending(plan.history[-1], PAST, FUTURE, self._position))
        for gap in outside(union(piece[:2] for piece in stretches), PAST, FUTURE):
            plan.clear(*gap, self._position)
        for piece in stretches:
            if not self._is_believed(piece):
                self._assert(piece)
        if any(rewrite.result is None for rewrite in self._sources.rewrites):
            self._refuse_unmigrated(pieces)

    def _refuse_unmigrated(self, pieces: Sequence[Piece]) -> None:
        """A row that a migration could not convert may give only what is believed already."""
        sources, migrated = self._sources, Migrated(self._sources)
        for piece in (piece for piece in pieces if EXISTS in piece.facts):
            for name in piece.facts.keys() & piece.voices.keys() - {DERIVED_FROM}:
                migration = migrated.failed_in(piece.voices[name][0].row)
                if migration and not self._is_believed(piece, name) and (it := sources.subject()):
                    raise cannot_return(display_name(it, self._catalog.namespace), migration)

    def _is_believed(self, piece: Piece, name: str | None = None) -> bool:
        """With a `name`, only that fact counts."""
        held = within(self._plan.stored, piece.start, piece.end)
        return not outside(union(each[:2] for each in held), piece.start, piece.end) and all(
            isinstance(entry, Entry)
            and _says(self._sources.facts_of_version(entry), piece.facts, name)
            for _, _, entry in held
        )

    def _assert(self, piece: Piece) -> None:
        """Each stretch is written whole, so that its bounds do not depend on the order of loads."""
        erased = erased_in(piece.facts)
        write = self._write_for(piece)
        if not (erased or self._sources.texts.was_erased(write.content.payload)):
            self._plan.force(write)
            return
        readable = piece._replace(facts={n: v for n, v in piece.facts.items() if n not in erased})
        if erased and self._is_believed(readable):
            return
        self.lacks_erased_values = True
        is_required = required_of(self._catalog.layout(*piece.facts[TYPES])).intersection(erased)
        is_refused = is_required or self._sources.texts.was_erased(write.content.payload)
        if properties_in(readable.facts) and not is_refused:
            self._plan.force(write)
            return
        for held in within(self._plan.stored, piece.start, piece.end):
            if not held.entry.content.payload.is_erased:
                self._plan.clear(held.start, held.end, self._position)

    def _write_for(self, piece: Piece) -> Write:
        content = content_of(piece.facts, self._catalog)
        derived_from = piece.facts.get(DERIVED_FROM, ())
        rows = (voice.row for voices in piece.voices.values() for voice in voices)
        position = next((row.position for row in rows if row.position), self._position)
        claim = self._claims.get(position or 0)
        if claim and claim.content == content:
            write = asserting(claim, piece.start, piece.end)
        else:
            element = self._sources.element_of(content.types)
            write = Write("assert", piece.start, piece.end, element, content, position=position)
        return write._replace(derived_from=derived_from, citations=_citations(piece))


def _joined(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The pieces in which the element is present, with neighbours that say the same joined."""
    last: Piece | None = None
    for piece in pieces:
        if last and last.facts == piece.facts:
            last = last._replace(end=piece.end)
            continue
        if last:
            yield last
        last = piece if EXISTS in piece.facts else None
    if last:
        yield last


def _says(stored: Facts, wanted: Facts, name: str | None) -> bool:
    if name:
        return stored.get(name) == wanted[name]
    rest = {DERIVED_FROM: None}
    return {**stored, **rest} == {**wanted, **rest} and derives_alike(
        wanted.get(DERIVED_FROM, ()), stored.get(DERIVED_FROM, ())
    )


def _citations(piece: Piece) -> str | None:
    names: dict[Citation, list[str]] = {}
    for name, (winner, *_) in sorted(piece.voices.items()):
        is_property = not name.startswith("@")
        if name in piece.facts and (is_property or name == EXISTS) and any(winner.row.citation):
            names.setdefault(winner.row.citation, []).extend([name] if is_property else [])
    if len(names) == 1:
        return citations_text(names)
    return citations_text(cited._replace(names=tuple(iris)) for cited, iris in names.items())
