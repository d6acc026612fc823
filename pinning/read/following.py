"""`follow`: each element that changed after a commit, with all that is now believed of it.

A version cannot keep a copy right by itself. If January, March and then February are loaded, the
last version is February's, and March still holds. So a follower is given whole timelines.

It is given them in rounds. A round reads the store at one head, which always finishes a run, and
gives each element once, however often it changed.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise, takewhile
from threading import Event

from ...ontology.catalog import Catalog
from ...ontology.errors import ConflictError, NotFoundError
from ...ontology.instants import to_micros
from ..ledger.batching import batches
from ..ledger.commits import Commit, Frozen, next_number
from ..ledger.elements import BelievedElement
from ..ledger.entries import FUTURE, PAST, Entry, History
from ..ledger.timeline import Stretch, believed_during, known_by
from ..ports.changes import ChangeList, NewChangeList
from .instances import Instances
from .ledger import Ledger
from .states import class_named

POLL_SECONDS = 0.25

_ELEMENTS_AT_ONCE = 500
_START_AGAIN = "Empty the copy, and follow from the start."


class ChangedElement(Frozen):
    """An element that changed. Replace all that your copy has of it with its `timeline`.

    Attributes:
        element: The element's IRI.
        commit: The last commit that changed it. Other elements of that commit may be yet to come.
        cursor: The `after` with which to go on, once you have handled this and all before it. It
            moves only when your copy has become equal to the store, so commit your work then.
        timeline: What holds over each interval, from `believed_from` to `believed_to`. It is empty
            if the element was retracted or erased, or is no longer of the type that you follow.
    """

    element: str
    commit: int
    cursor: int
    timeline: tuple[BelievedElement, ...]


def follow(
    ledger: Ledger,
    after: int,
    type_name: str | None,
    new_list: NewChangeList,
    wait_until: Event | None,
) -> Iterator[ChangedElement]:
    """With `wait_until`, it goes on as commits land, until that event is set."""
    class_iri = class_named(ledger.catalog, type_name) if type_name else None
    class_iris = ledger.catalog.renames.iris(class_iri) if class_iri else ()
    if after > (last := next_number(ledger.head()) - 1):
        raise NotFoundError(
            f"there is no commit {after}. The last is {last}.",
            hint=f"It may have been restored from a backup. {_START_AGAIN}",
        )

    def rounds(seen: Commit | None) -> Iterator[ChangedElement]:
        while True:
            head = ledger.head()
            if head != seen:
                _check_same_history(ledger, seen)
            if head and head != seen:
                yield from _Round(ledger, seen, head, class_iris, new_list)
                seen = head
            if wait_until is None or wait_until.wait(POLL_SECONDS):
                return

    return rounds(ledger.commit(after) if after else None)


def _check_same_history(ledger: Ledger, seen: Commit | None) -> None:
    if seen and not ledger.has(seen.commit, seen.commit_hash):
        raise ConflictError(
            f"the store was replaced, and no longer has the commit {seen.commit} that was read.",
            hint=_START_AGAIN,
            code="other-history",
        )


class _Round:
    """What a copy that was equal to the store at `seen` needs, to be equal to it at `head`."""

    def __init__(
        self,
        ledger: Ledger,
        seen: Commit | None,
        head: Commit,
        class_iris: Sequence[str],
        new_list: NewChangeList,
    ) -> None:
        """`class_iris` are all the names that the followed class has had."""
        self._ledger = ledger
        self._after = seen.commit if seen else 0
        self._head = head
        self._known = to_micros(head.recorded_at)
        self._class_iris = class_iris
        self._new_list = new_list
        self._models = {seen.schema_version: self._after} if seen else {}
        """The last commit at which each model came into force, since the copy was made."""
        self._last_erasure = 0

    def __iter__(self) -> Iterator[ChangedElement]:
        for line, next_line in pairwise(chain(self._lines(), [None])):
            assert line
            yield line if next_line else line.model_copy(update={"cursor": self._head.commit})

    def _lines(self) -> Iterator[ChangedElement]:
        with self._new_list() as changed:
            self._list_changes(changed)
            if self._class_iris:
                yield from self._lines_of_class(changed)
                return
            for batch in self._histories(changed):
                yield from (self._line(*each, self._stretches(each[0])) for each in batch)

    def _list_changes(self, changed: ChangeList) -> None:
        ledger, last = self._ledger, self._head.commit
        model = next(iter(self._models), None)
        for commit in takewhile(lambda c: c.commit <= last, ledger.commits(self._after)):
            changed.add((entry.identity_hash, commit.commit) for entry in ledger.entries(commit))
            if commit.schema_version != model:
                model = commit.schema_version
                self._models[model] = commit.commit
        # Erasing a version adds no entry.
        erasures = [mark for mark in ledger.erasures(self._after) if mark.commit <= last]
        changed.add((mark.identity_hash, mark.commit) for mark in erasures)
        self._last_erasure = max((mark.commit for mark in erasures), default=0)

    def _lines_of_class(self, changed: ChangeList) -> Iterator[ChangedElement]:
        """The class is read under the stored models, so that only a commit can change it."""
        by_model = {model: self._instances(model) for model in self._models}
        now = by_model[self._head.schema_version]
        with self._new_list() as affected:
            affected.add(self._affected(changed, now))
            for batch in self._histories(affected):
                histories = [history for history, _ in batch]
                timelines = now.timelines(histories)
                # A follower that died may hold any state since `seen`, and not only that one.
                outside = [h for h, found in zip(histories, timelines, strict=True) if not found]
                former = {iri for each in by_model.values() for iri in each.ever_possible(outside)}
                for (history, commit), stretches in zip(batch, timelines, strict=True):
                    if stretches or history[0].element.ontology_iri in former:
                        yield self._line(history, commit, stretches)

    def _affected(self, changed: ChangeList, instances: Instances) -> Iterator[tuple[str, int]]:
        """The elements that changed, and those that others may have put in the class or out."""
        yield from changed
        if instances.can_be_gained:
            for batch in self._histories(changed):
                yield from instances.reached_by(batch)
        new_model = max(self._models.values()) if self._after and len(self._models) > 1 else 0
        lost_links = self._last_erasure if instances.can_be_gained_by_links else 0
        if commit := max(new_model, lost_links):
            yield from ((history[0].identity_hash, commit) for history in self._ledger.scan())

    def _instances(self, schema_version: str) -> Instances:
        catalog = self._ledger.catalog_version(schema_version)
        return Instances(self._ledger.under(catalog), self._class_in(catalog), self._known)

    def _class_in(self, catalog: Catalog) -> str:
        names = [*map(catalog.renames.current, reversed(self._class_iris))]
        return next((iri for iri in names if iri in catalog.concepts), names[0])

    def _histories(self, changes: Iterable[tuple[str, int]]) -> Iterator[list[tuple[History, int]]]:
        """Each element's history up to the head, with the commit that it is listed under."""
        for batch in batches(changes, _ELEMENTS_AT_ONCE):
            found = self._ledger.histories([key for key, _ in batch])
            known = ((known_by(found.get(key, []), self._known), commit) for key, commit in batch)
            yield [(history, commit) for history, commit in known if history]

    def _stretches(self, history: History) -> list[Stretch[Entry]]:
        return believed_during(history, PAST, FUTURE, self._known)

    def _line(
        self, history: History, commit: int, stretches: Iterable[Stretch[Entry]]
    ) -> ChangedElement:
        return ChangedElement(
            element=history[0].element.ontology_iri,
            commit=commit,
            cursor=self._after,
            timeline=tuple(self._ledger.believed_element(s, self._known) for s in stretches),
        )
