"""Living with adopted records: resolving old references, and pinning new text beside them."""

from ...ontology.errors import Fault, NotFoundError, RefusedError
from ...ontology.names import quoted
from ...ontology.vocabulary import PIN
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import Revision
from ..ledger.identity import identity_hash
from ..ledger.timeline import is_retracted
from ..pinner import Pinner
from ..read.ledger import Ledger
from .groups import drafted, start_of, withdrawn_text
from .legacy import Held, Wording, held, records_named, sharing, successors_of, text_iri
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


def near_duplicates(ledger: Ledger, wording: Wording) -> list[Match]:
    """What the legacy rule would take this text for, itself included."""
    return [_match(ledger, one) for one in _alike(ledger, wording)]


def pin_text(
    pinner: Pinner, wording: Wording, revive: bool, provenance: ProvenanceStamp
) -> PinnedText:
    pinner.gate.ensure_store()
    ledger, text = pinner.ledger, wording.text or ""
    iri = text_iri(wording.fields, text)
    key = identity_hash(iri)
    record = wording._replace(hash=legacy_hash(wording.fields, text)).to_record(iri, PIN.ExactText)
    write = drafted(pinner, record, start_of([wording]))
    twins: list[Held] = []

    def plan(now: int) -> list[Revision]:
        history = ledger.history(key)
        records = (r for r in _alike(ledger, wording) if r.is_record and r.iri_for(text) == iri)
        own = held(ledger, history)
        is_taken_back = is_retracted(history) and withdrawal_of(history) is None
        # The text's own element speaks for it; failing that, the records that say the same.
        twins[:] = [own] if own and not is_taken_back else [r for r in records if _says(r, text)]
        withdrawn = [t for t in twins if (w := withdrawal_of(t.history)) and w.since <= now]
        if withdrawn and not revive:
            problem = f"this text was withdrawn, as {withdrawn[0].iri}."
            raise RefusedError([Fault(f"{problem} Pin it with --revive to bring it back.")])
        return [] if twins and not withdrawn else [Revision(history, [write])]

    commit = pinner.gate.commit(plan, provenance)
    entry = ledger.histories([key])[key][-1] if commit else twins[0].said
    others = (one for one in _alike(ledger, wording) if not _says(one, text))
    return PinnedText(
        created=commit is not None,
        element=ledger.element(entry),
        near_duplicates=tuple(_match(ledger, one) for one in others),
    )


def _alike(ledger: Ledger, wording: Wording) -> list[Held]:
    digest = legacy_hash(wording.fields, wording.text or "")
    return [
        one
        for one in sharing(ledger, [digest])
        if one.wording.hash == digest
        and (withdrawal_of(one.history) or not is_retracted(one.history))
    ]


def _says(one: Held, text: str) -> bool:
    return one.wording.text == text


def _match(ledger: Ledger, one: Held) -> Match:
    withdrawal = withdrawal_of(one.history)
    return Match(
        text=one.wording.text,
        withdrawn=withdrawn_text(withdrawal and withdrawal.since),
        element=ledger.element(one.said),
    )
