"""Pinning legacy records: an ordinary run, which revives nothing and undoes no correction."""

from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from functools import partial

from ...ontology.errors import Fault
from ...ontology.vocabulary import PIN
from ..gate.results import PinResult
from ..ledger.batching import batches
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import FUTURE, History, Revision
from ..ledger.identity import identity_hash
from ..ledger.limits import MAX_LISTED_WARNINGS
from ..ledger.records import Incoming
from ..pinner import Pinner
from ..pins.settings import RunSettings
from ..pins.whole_records import CLASH
from .input import Adoptee, read_adoptee
from .legacy import GROUPS_AT_ONCE, wording_of
from .withdrawals import withdrawal_of, withdrawing

_SETTINGS = RunSettings(
    hints={CLASH: 'Keep one, and put the others\' texts under its "originals".'}
)


class Adoption:
    def __init__(self, pinner: Pinner, zone: tzinfo | None) -> None:
        self._pinner = pinner
        self._zone = zone
        self._withdrawals: dict[str, int] = {}
        self._warnings: list[Fault] = []
        self._passed_over = 0
        self._newly_withdrawn = 0

    def run(self, records: Iterable[object], stamp: Callable[[], ProvenanceStamp]) -> PinResult:
        """`stamp` is called once the records are read, when a stream's hash is known."""
        result = self._pinner.pin(self._to_pin(records), _SETTINGS, stamp)
        last = result.commit
        for batch in batches(self._withdrawals, 1_000):
            commit = self._pinner.gate.commit(partial(self._withdraw, batch), stamp())
            last = commit.commit if commit else last
        return PinResult(
            created=result.created,
            updated=result.updated + self._newly_withdrawn,
            unchanged=result.unchanged + self._passed_over,
            commit=last,
            warnings=(*self._warnings, *result.warnings),
        )

    def _to_pin(self, records: Iterable[object]) -> Iterator[Incoming]:
        for batch in batches(enumerate(records, 1), GROUPS_AT_ONCE):
            read: list[tuple[Incoming, Adoptee]] = []
            for number, raw in batch:
                line = raw if isinstance(raw, Incoming) else Incoming(raw, None, number)
                if line.problems:
                    yield line._replace(record=None)
                    continue
                try:
                    read.append((line, read_adoptee(line.record, self._zone)))
                except ValueError as error:
                    yield line._replace(record=None, problems=((None, str(error)),))
            stored = self._pinner.ledger.histories([identity_hash(a.iri) for _, a in read])
            for line, adoptee in read:
                if self._is_news(line, adoptee, stored.get(identity_hash(adoptee.iri), [])):
                    yield line._replace(
                        record=adoptee.wording.to_record(adoptee.iri, PIN.LegacyRecord)
                    )

    def _is_news(self, line: Incoming, adoptee: Adoptee, history: History) -> bool:
        """Whether the line's values are to be pinned. Its withdrawal is noted for afterwards."""
        since = adoptee.withdrawn_since
        # A withdrawal that is in the history is not made twice: the record may have been revived.
        is_withdrawing = since < FUTURE and not any(
            entry.operation != "assert" and entry.valid_from <= since for entry in history
        )
        if is_withdrawing:
            key = identity_hash(adoptee.iri)
            self._withdrawals[key] = min(since, self._withdrawals.get(key, since))
        if not any(wording_of(self._pinner.ledger, entry) == adoptee.wording for entry in history):
            if withdrawal_of(history) is None:
                return True
            if len(self._warnings) < MAX_LISTED_WARNINGS:
                problem = f"{adoptee.iri} is withdrawn, so this line's new values are left out."
                self._warnings.append(line.fault(problem))
        self._newly_withdrawn += is_withdrawing
        self._passed_over += not is_withdrawing
        return False

    def _withdraw(self, keys: list[str], _now: int) -> list[Revision]:
        histories = self._pinner.ledger.histories(keys)
        return [Revision(h, withdrawing(h, self._withdrawals[key])) for key, h in histories.items()]
