"""`repair resolve`, `pin-text` and `near-duplicates`: everyday work beside adopted records."""

from ...ontology.errors import Fault, NotFoundError, RefusedError
from ...ontology.names import quoted
from ...ontology.vocabulary import PIN
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import Revision
from ..ledger.identity import identity_hash
from ..ledger.timeline import is_retracted
from ..pinner import Pinner
from ..read.ledger import Ledger
from .groups import drafted, start_of, withdrawn_field
from .legacy import (
    StoredText,
    TextValues,
    records_named,
    stored_text,
    successors_of,
    text_iri,
    with_legacy_hashes,
)
from .reports import Match, PinnedText, Resolution
from .rule import legacy_hash
from .withdrawals import withdrawal_of


def resolve(ledger: Ledger, reference: str) -> Resolution:
    records = records_named(ledger, reference)
    if not records:
        raise NotFoundError(f"no adopted record has the id or hash {quoted(reference, 200)}.")
    successors = successors_of(ledger, records)
    return Resolution(
        reference=reference,
        ambiguous=len(records) > 1 or bool(successors),
        records=tuple(_match(ledger, record) for record in records),
        successors=tuple(_match(ledger, text) for text in successors),
    )


def near_duplicates(ledger: Ledger, values: TextValues) -> list[Match]:
    """The stored texts that have the same legacy hash as this one, which may be among them."""
    return [_match(ledger, one) for one in _with_same_hash(ledger, values)]


def pin_text(
    pinner: Pinner, values: TextValues, revive: bool, provenance: ProvenanceStamp
) -> PinnedText:
    pinner.gate.ensure_store()
    ledger, text = pinner.ledger, values.text or ""
    iri = text_iri(values.fields, text)
    key = identity_hash(iri)
    record = values._replace(hash=legacy_hash(values.fields, text)).to_record(iri, PIN.ExactText)
    write = drafted(pinner, record, start_of([values]))
    existing: list[StoredText] = []

    def plan(now: int) -> list[Revision]:
        history = ledger.history(key)
        alike = (r for r in _with_same_hash(ledger, values) if r.is_record and _has_text(r, text))
        records = [record for record in alike if record.iri_for(text) == iri]
        own = stored_text(ledger, history)
        is_taken_back = is_retracted(history) and withdrawal_of(history) is None
        # Go by the text's own element or, if there is none, by the legacy records with this text.
        existing[:] = [own] if own and not is_taken_back else records
        withdrawn = [t for t in existing if (w := withdrawal_of(t.history)) and w.since <= now]
        if withdrawn and not revive:
            problem = f"this text was withdrawn, as {withdrawn[0].iri}."
            raise RefusedError([Fault(f"{problem} Pin it with --revive to bring it back.")])
        return [] if existing and not withdrawn else [Revision(history, [write])]

    commit = pinner.gate.commit(plan, provenance)
    entry = ledger.histories([key])[key][-1] if commit else existing[0].assertion
    others = (one for one in _with_same_hash(ledger, values) if not _has_text(one, text))
    return PinnedText(
        created=commit is not None,
        element=ledger.element(entry),
        near_duplicates=tuple(_match(ledger, one) for one in others),
    )


def _with_same_hash(ledger: Ledger, values: TextValues) -> list[StoredText]:
    digest = legacy_hash(values.fields, values.text or "")
    return [
        one
        for one in with_legacy_hashes(ledger, [digest])
        if one.values.hash == digest
        and (withdrawal_of(one.history) or not is_retracted(one.history))
    ]


def _has_text(one: StoredText, text: str) -> bool:
    return one.values.text == text


def _match(ledger: Ledger, one: StoredText) -> Match:
    withdrawal = withdrawal_of(one.history)
    return Match(
        text=one.values.text,
        withdrawn=withdrawn_field(withdrawal and withdrawal.since),
        element=ledger.element(one.assertion),
    )
