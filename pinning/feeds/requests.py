"""`prefer` and `revert --feed`: writes that have no records, and only fold elements again."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

from ...ontology.errors import NotFoundError
from ...ontology.names import quoted, suggestion
from ..checks.objections import Objection
from ..gate.request import Request
from ..gate.results import PinResult
from ..ledger.batching import batches
from ..ledger.commits import Commit, ProvenanceStamp
from ..ledger.entries import FUTURE, Revision
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import Mark, standing
from ..pins.element import ElementPlan
from ..ports.members import Members
from ..read.ledger import Ledger
from .extracts import matching_marks
from .folding import Folder
from .preferences import Preference, preference_mark
from .refolding import Refolder
from .sources import Sources


class Refolding(Request):
    """A subclass says which marks of feeds and preferences change, and which elements follow."""

    names_versions = True

    def __init__(self, ledger: Ledger, members: Members) -> None:
        super().__init__(ledger.catalog)
        self._ledger = ledger
        self._members = members
        self._element_count = self._created_count = self._updated_count = 0

    def plan(self, now: int) -> Iterator[list[Revision]]:
        self._members.catch_up()
        before = Folder(self._ledger, catalog=self.catalog)
        self.opening_marks = self._own_marks(before, now)
        after = Folder(self._ledger, planned=self.opening_marks, catalog=self.catalog)
        self._refolder = self._new_refolder(before, after)
        self._element_count = 0
        for keys in batches(self._elements(), BATCH_ELEMENTS):
            revisions = self._planned(keys)
            self._element_count += sum(bool(each.history or each.writes) for each in revisions)
            yield revisions
        yield from self._refolder.follow_returns(self._planned)
        self._refolder.refuse_disagreements()

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        return bool(self.opening_marks)

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        super().checked(revisions, self._refolder.with_feeds_named(objections))

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        super().committed(revisions, commit, left)
        for revision in revisions:
            self._created_count += bool(revision.writes and not revision.history)
            self._updated_count += bool(revision.writes and revision.history)

    def result(self) -> PinResult:
        return PinResult(
            created=self._created_count,
            updated=self._updated_count,
            unchanged=max(self._element_count - self._created_count - self._updated_count, 0),
            commit=self.last_commit and self.last_commit.commit,
            warnings=self.warnings,
        )

    def _planned(self, keys: Collection[str]) -> list[Revision]:
        histories, marks = self._ledger.histories(keys), self._ledger.marks_as_written(keys)
        plans = [ElementPlan(key, histories.get(key, []), marks.get(key, [])) for key in keys]
        self._refolder.load(keys)
        for plan in plans:
            self._plan_element(plan)
            is_lifted = plan.identity_hash in self._refolder.returns.still_suspended
            if is_lifted and plan.revision().is_empty:
                self._refold(plan, self._refolder.sources(plan))
        return [plan.revision() for plan in plans]

    def _new_refolder(self, before: Folder, after: Folder) -> Refolder:
        return Refolder(before, after, self.warn)

    @abstractmethod
    def _own_marks(self, folder: Folder, now: int) -> list[Mark]: ...

    @abstractmethod
    def _elements(self) -> Iterable[str]: ...

    @abstractmethod
    def _plan_element(self, plan: ElementPlan) -> None: ...

    def _refold(self, plan: ElementPlan, sources: Sources, revive: bool = False) -> None:
        self._refolder.refold(plan, sources, revive=revive)
        for mark in sources.marks(plan.writes):
            plan.mark(mark)


class Preferring(Refolding):
    def __init__(self, ledger: Ledger, members: Members, preference: Preference) -> None:
        super().__init__(ledger, members)
        self._preference = preference

    def _own_marks(self, folder: Folder, now: int) -> list[Mark]:
        if folder.preferences.already_has(self._preference):
            return []
        return [preference_mark(self.catalog.namespace, self._preference, now)]

    def _elements(self) -> Iterable[str]:
        return self._members.contested() if self.opening_marks else ()

    def _plan_element(self, plan: ElementPlan) -> None:
        if (sources := self._refolder.sources(plan)).is_held:
            self._refold(plan, sources)


class FeedWithdrawal(Refolding):
    """All that a feed ever said is withdrawn, as if it had never been synced."""

    def __init__(self, ledger: Ledger, members: Members, feed: str) -> None:
        super().__init__(ledger, members)
        self._feed = feed

    def _own_marks(self, folder: Folder, now: int) -> list[Mark]:
        if self._feed not in (feeds := self._members.feeds()):
            raise NotFoundError(
                f"no feed named {quoted(self._feed)} has been synced.",
                hint=suggestion(self._feed, feeds) or "`ontopin feeds` lists those that have.",
            )
        matching = (mark for feed, mark in matching_marks(self._ledger) if feed == self._feed)
        own = [*folder.extracts(self._feed).marks, *matching]
        return [mark._replace(value=None, commit=0) for mark in standing(own)]

    def _elements(self) -> Iterable[str]:
        members = self._members.all_of(self._feed, FUTURE)
        return (key for key, member in members if member.said)

    def _plan_element(self, plan: ElementPlan) -> None:
        sources = self._refolder.sources(plan)
        sources.statements.pop(self._feed, None)
        self._refold(plan, sources)
