"""`match`: somebody's judgement of which element a row is about. It outranks the row's values."""

from collections.abc import Sequence
from typing import NamedTuple

from ...ontology.errors import BadValueError, OntopinError, fault_of
from ...ontology.names import local_name, quoted
from ..feeds.folding import Folder
from ..ledger.batching import batches
from ..ledger.display import display_name
from ..ledger.entries import History
from ..ledger.erasures import erased_retraction
from ..ledger.identity import Name, identity_hash, source_id
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import Mark
from ..ledger.records import Incoming
from ..ledger.timeline import is_retracted
from ..ports.members import Members
from ..read.finding import certain_iri, find
from ..read.ledger import Ledger
from .keys import MatchKeys, has_given_ids, stored_keys
from .moves import Match, Moves, homes_and_judged
from .refolding import Rematching


class Judgement(NamedTuple):
    """The row with this id is the element of `reference`, or with `None` is no other source's."""

    id: str
    reference: str | None
    place: Incoming = Incoming(None)


class Judging(Rematching):
    def __init__(
        self, ledger: Ledger, members: Members, feed: str, judgements: Sequence[Judgement]
    ) -> None:
        super().__init__(ledger, members)
        self._feed = feed
        self._judgements = judgements
        self._matches: dict[str, Match] = {}

    def _own_marks(self, folder: Folder, now: int) -> list[Mark]:
        """A judgement before the feed's first extract also says that its ids are its own."""
        stored = stored_keys(self._ledger).get(self._feed, MatchKeys(self._feed, {}))
        self._keys = stored._replace(by_kind=dict(stored.by_kind))
        self._has_extracts = bool(folder.extracts(self._feed).times)
        for some in batches(self._judgements, BATCH_ELEMENTS):
            histories = self._ledger.histories(set(filter(None, map(self._certain_key, some))))
            for judgement in some:
                try:
                    self._read(judgement, histories.get(self._certain_key(judgement) or ""))
                except (BadValueError, OntopinError) as error:
                    located = BadValueError(error.problem, hint=error.hint, code=error.code)
                    self.refuse([judgement.place.fault(located)])
        self.conclude()
        return [] if self._keys == stored else [self._keys.mark(self.catalog.namespace)]

    def _rematch(self, moves: Moves) -> None:
        for keys in batches(self._matches, BATCH_ELEMENTS):
            homes, judged = homes_and_judged(self._members, self._ledger, keys)
            for key in keys:
                earlier = judged.get(key)
                if self._has_extracts and key not in homes:
                    id = quoted(source_id(self._matches[key].own.object_id or ""))
                    problem = f"{self._feed} has stored no row {id}, so the judgement waits for it."
                    self.warn(fault_of(problem, "Check the id.", "row-not-seen"))
                if earlier != self._matches[key].element:
                    moves.add(self._matches[key]._replace(was=homes.get(key) or earlier))

    def _certain_key(self, judgement: Judgement) -> str | None:
        iri = judgement.reference and certain_iri(self._ledger, judgement.reference)
        return identity_hash(iri) if iri else None

    def _read(self, judgement: Judgement, history: History | None) -> None:
        if judgement.reference is None:
            own = element = self._only_row(judgement.id)
        else:
            history = history or find(self._ledger, judgement.reference)
            own, element = self._row_of_kind(judgement.id, history), Name.of(history[-1].element)
        match = self._matches.setdefault(own.key, Match(self._feed, own, element, is_judged=True))
        if match.element != element:
            problem = f"the row {quoted(judgement.id)} is given two different matches."
            raise BadValueError(problem, hint="Keep one.", code="clashing-records")

    def _rows_with(self, id: str) -> dict[str, Name]:
        """By Kind, those that the feed has had or that have been judged."""
        owns = {kind: self._keys.own_name(kind, id, self.catalog) for kind in self._keys.by_kind}
        keys = [own.key for own in owns.values()]
        known = self._members.homes(keys).keys() | self._members.judgements(keys).keys()
        return {kind: own for kind, own in owns.items() if own.key in known}

    def _only_row(self, id: str) -> Name:
        """`Person/c17` names a row that the feed need not have had yet."""
        rows = self._rows_with(id)
        type_name, _, rest = id.partition("/")
        layouts = [self.catalog.layout(iri) for iri in self.catalog.classes_named(type_name)]
        if rest and not rows and len(layouts) == 1 and has_given_ids(layouts[0]):
            return self._own_name(layouts[0].home.owner, rest)
        if len(rows) != 1:
            count = "rows of several Kinds" if rows else "no matched or unmatched row"
            problem = f"the feed {self._feed} has {count} with the id {quoted(id)}."
            hint = f"Check the id, or give its type too, like Person/{id}."
            raise BadValueError(problem, hint=hint, code="not-found")
        return next(iter(rows.values()))

    def _row_of_kind(self, id: str, history: History) -> Name:
        catalog, name = self.catalog, display_name(history[0], self.catalog.namespace)
        layout = catalog.layout(*history[-1].content.types)
        kind, rows = layout.home.owner, self._rows_with(id)
        if is_retracted(history) and history[0].identity_hash not in (o.key for o in rows.values()):
            fate = "erased" if erased_retraction(history) else "retracted"
            raise BadValueError(f"{name} was {fate}.", hint="Match another element.", code=fate)
        if not has_given_ids(layout) or (rows and kind not in rows):
            theirs = f"is a {local_name(min(rows))}" if rows else "has an id of its own"
            problem = f"the row {quoted(id)} {theirs}, so it cannot be {name}, a {layout.name}."
            raise BadValueError(problem, hint="Match an element of its Kind.", code="other-kind")
        return self._own_name(kind, id)

    def _own_name(self, kind: str, id: str) -> Name:
        if kind not in self._keys.by_kind and self._has_extracts:
            problem = f"the feed {self._feed} has no ids of its own for a {local_name(kind)}."
            raise BadValueError(problem, hint="Sync it with --match first.", code="no-own-ids")
        self._keys = self._keys._replace(by_kind={kind: (), **self._keys.by_kind})
        return self._keys.own_name(kind, id, self.catalog)
