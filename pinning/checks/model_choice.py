"""Which model a read uses. Every verb that reads elements gets its `Ledger` from here.

A read with a known time uses the model of that commit, so that its answer never changes. Any other
read uses today's model. That is the one in the files if a write could use it. If it waits for
`migrate`, or the store has left it, today's model is still that of the last commit.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TypeVar

from ...ontology.catalog import Catalog
from ...ontology.editions import unread_by
from ...ontology.errors import InputError, ModelError, NotFoundError, RefusedError
from ...ontology.later_names import with_later_names
from ...ontology.names import local_name
from ..ledger.commits import Commit
from ..read.ledger import KnownAt, Ledger, ModelChoice, Point, Time
from ..read.models import ModelHistory, StoredModel, catalog_of_model

_Answer = TypeVar("_Answer")

_MODELS_KEPT = 16
_TERMS_NAMED = 5


def choice_for(known_at: KnownAt | None, model: ModelChoice | None) -> ModelChoice:
    return model or ("today" if known_at is None else "then")


class Models:
    """It goes by the head that the ledger last saw, and so costs most reads no request.

    The same model gives the same `Ledger`. Threads may share it.
    """

    def __init__(
        self, ledger: Ledger, remembered: Callable[[str, Callable[[], bool]], bool]
    ) -> None:
        """`ledger` has the model of the files. `remembered` answers a question, by its name, as it
        did before if it can, and otherwise by calling the function."""
        self._remembered = remembered
        self._files = ledger
        self._history = lru_cache(maxsize=1)(self._read_history)
        self._is_in_force = lru_cache(maxsize=1)(self._is_in_force_after)
        self._catalog = lru_cache(_MODELS_KEPT)(partial(catalog_of_model, ledger))
        self._ledger = lru_cache(_MODELS_KEPT)(self._ledger_under)

    def point(
        self, valid_at: Time | None, known_at: KnownAt | None, model: ModelChoice | None
    ) -> tuple[Ledger, Point]:
        """`Ledger.point`, and the ledger with which to read that point."""
        point = self._files.point(valid_at, known_at)
        return self.at(point.known, choice_for(known_at, model)), point

    def read(
        self, verb: Callable[[Ledger], _Answer], known_at: KnownAt | None, model: ModelChoice | None
    ) -> _Answer:
        """Run a verb that finds its own point, and run it again if it thereby finds a new model."""
        seen = self._files.head_last_seen()
        ledger = self._chosen(known_at, model)

        def under_new_model() -> Ledger | None:
            has_moved = self._files.head_last_seen() != seen
            chosen = self._chosen(known_at, model) if has_moved else ledger
            return None if chosen is ledger else chosen

        try:
            answer = verb(ledger)
        except (InputError, NotFoundError):
            if other := under_new_model():
                return verb(other)
            raise
        return verb(other) if (other := under_new_model()) else answer

    def at(self, known: int, model: ModelChoice = "then") -> Ledger:
        """For a read of what was known at this time."""
        return self.today() if model == "today" else self.of(self._files.head_at(known))

    def today(self) -> Ledger:
        head = self._files.head_last_seen()
        if head is None or head.schema_version == self._files.catalog.schema_version:
            return self._files
        if self._is_in_force(head.commit, head.commit_hash):
            return self._files
        if self._files.catalog.domain_concepts:
            self._files.cautions.warn(
                "the model in the files is not in force, so this read has the store's last model. "
                "Run `ontopin migrate`, or update the files if the store has left their model.",
                "model-not-in-force",
            )
        return self.of(head)

    def of(self, commit: Commit | None) -> Ledger:
        """The empty store has the model of the first commit, once there is one."""
        if (head := self._files.head_last_seen()) is None:
            return self._files
        history = self._history(head.commit_hash)
        return self._ledger(history.of(commit or self._files.commit(1)), history.of(head))

    def warn_of_unread_axioms(self, ledger: Ledger) -> None:
        """An earlier release read less from a model, and its catalog has only what it read."""
        stored = ledger.catalog
        if not stored.has_triples and (terms := unread_by(stored, self._files.catalog)):
            names = ", ".join(map(local_name, terms[:_TERMS_NAMED]))
            self._files.cautions.warn(
                "the release that wrote this commit did not read every kind of axiom, so this "
                f"answer goes without some of those on {names}"
                f"{' and others' if terms[_TERMS_NAMED:] else ''}. Add --model today to use them.",
                "unread-axioms",
            )

    def _chosen(self, known_at: KnownAt | None, model: ModelChoice | None) -> Ledger:
        if choice_for(known_at, model) == "today":
            return self.today()
        files = self._files
        return self.of(
            files.head_last_seen() if known_at is None else files.commit_known_at(known_at)
        )

    def _ledger_under(self, model: StoredModel, last: StoredModel) -> Ledger:
        later: list[Catalog] = [self._catalog(last), self._files.catalog]
        return self._files.under(with_later_names(self._catalog(model), later))

    def _read_history(self, _head_hash: str) -> ModelHistory:
        """`_head_hash` is there for the cache's key: the answer is good until the head moves."""
        return ModelHistory(self._files)

    def _is_in_force_after(self, number: int, head_hash: str) -> bool:
        catalog, head = self._files.catalog, self._files.commit(number)
        question = f"{head_hash} {catalog.schema_version}"
        return self._remembered(question, lambda: self._could_write_after(head))

    def _could_write_after(self, head: Commit) -> bool:
        from .model_guard import Adoption, refuse_missing_model

        try:
            refuse_missing_model(self._files, head)
            Adoption(self._files).refuse_unless_in_force(head)
        except (ModelError, RefusedError):
            return False
        return True
