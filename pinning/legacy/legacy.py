"""Legacy records and exact texts in the ledger: their IRIs, their values, and finding them.

A record is `urn:ontopin:legacy:{id}` or, with no id, `urn:ontopin:legacy:{hash}/{digest of its
text}`. An exact text is `urn:ontopin:text:{digest of its fields and text}`. An applied plan is
`urn:ontopin:repair:{digest of its first line}`, which each entry that it wrote derives from.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from ...ontology.errors import InputError
from ...ontology.names import quoted
from ...ontology.terms import Literal, Node, OrderedList, Value
from ...ontology.vocabulary import PIN
from ..ledger.canonical import json_hash, sha256
from ..ledger.entries import Entry, History
from ..ledger.identity import HASH, VersionName, identity_hash, version_named
from ..ledger.payload import describe
from ..ledger.timeline import is_retracted
from ..read.ledger import Ledger
from .rule import RULE, legacy_hash

RECORD_IRI = "urn:ontopin:legacy:"
TEXT_IRI = "urn:ontopin:text:"
REPAIR_IRI = "urn:ontopin:repair:"
UNDO_IRI = "urn:ontopin:undo:"
_HASH_IRI = f"urn:ontopin:{RULE}:"

GROUPS_AT_ONCE = 250
_LISTED = 20


class TextValues(NamedTuple):
    """The values of a legacy record, of one of its originals, or of an exact text.

    The record "git branch -d" may have the `originals` "git branch -d" and "git branch -D". Repair
    then pins each original as an exact text, which is a *successor* of the record.
    """

    text: str | None = None
    producers: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    hash: str | None = None
    originals: tuple["TextValues", ...] = ()

    def with_credits_of(self, others: Iterable["TextValues"]) -> "TextValues":
        everyone = [self, *others]
        return self._replace(
            producers=tuple(sorted({name for w in everyone for name in w.producers})),
            sources=tuple(sorted({source for w in everyone for source in w.sources})),
            times=tuple(sorted({time for w in everyone for time in w.times})),
        )

    def to_record(self, iri: str, type_iri: str) -> dict[str, Any]:
        return {"@id": iri, "type": type_iri, "properties": self._properties()}

    def _properties(self) -> dict[str, Any]:
        # Use IRIs, since a model's own "text" or "source" would take the short name.
        originals = [{"@type": PIN.ExactText, **o._properties()} for o in self.originals]
        return {
            PIN.text: self.text,
            PIN.producer: self.producers,
            PIN.source: self.sources,
            PIN.time: self.times,
            PIN.fields: {"@list": self.fields} if self.fields else None,
            PIN.legacyHash: self.hash and {"@id": _HASH_IRI + self.hash},
            PIN.originals: {"@list": originals} if originals else None,
        }


class StoredText(NamedTuple):
    """A legacy record or an exact text in the ledger, with its last assertion and its values."""

    history: History
    assertion: Entry
    values: TextValues

    @property
    def iri(self) -> str:
        return self.assertion.element.ontology_iri

    @property
    def is_record(self) -> bool:
        return self.iri.startswith(RECORD_IRI)

    @property
    def fits_its_hash(self) -> bool:
        return legacy_hash(self.values.fields, self.values.text or "") == self.values.hash

    @property
    def scope(self) -> Sequence[str] | str:
        """The scope of a successor's IRI. Records can share successors only with known fields."""
        return self.values.fields if self.fits_its_hash else self.iri

    def iri_for(self, text: str) -> str:
        return text_iri(self.scope, text)

    def version_iri(self, ledger: Ledger) -> str:
        return VersionName(ledger.catalog.namespace, *self.assertion.key).iri


def record_iri(old_id: str) -> str:
    return RECORD_IRI + quote(old_id, safe="")


def nameless_record_iri(old_hash: str, text: str) -> str:
    return f"{RECORD_IRI}{old_hash}/{sha256(text)[:32]}"


def text_iri(scope: Sequence[str] | str, text: str) -> str:
    return TEXT_IRI + json_hash({"scope": scope, "text": text})


def bare_hash(written: str) -> str | None:
    digest = written.strip().lower().removeprefix("sha256:")
    return digest if HASH.fullmatch(digest) else None


def values_in(ledger: Ledger, entry: Entry) -> TextValues:
    return _read_values(describe(entry.content, ledger.catalog_of(entry)))


def stored_text(ledger: Ledger, history: History) -> StoredText | None:
    """Read a record or exact text, or else return `None`. A correction keeps the earlier hash."""
    if not history or not history[0].element.ontology_iri.startswith((RECORD_IRI, TEXT_IRI)):
        return None
    asserts = [entry for entry in reversed(history) if entry.operation == "assert"]
    all_values = (values_in(ledger, entry) for entry in asserts)
    last = next(all_values, TextValues())
    digest = last.hash or next((w.hash for w in all_values if w.hash), None)
    return StoredText(history, asserts[0], last._replace(hash=digest)) if digest else None


def stored_texts(ledger: Ledger, histories: Iterable[History]) -> Iterator[StoredText]:
    return filter(None, (stored_text(ledger, history) for history in histories))


def with_legacy_hashes(ledger: Ledger, hashes: Iterable[str]) -> list[StoredText]:
    """The records and texts that ever had one of these legacy hashes, and rarely some others."""
    found = ledger.mentioning({_HASH_IRI + digest for digest in hashes}).values()
    return sorted(stored_texts(ledger, found), key=lambda text: text.iri)


def repair_of(entry: Entry) -> str | None:
    """The IRI of the repair or undo that wrote this entry."""
    return next((iri for iri in entry.derived_from if iri.startswith((REPAIR_IRI, UNDO_IRI))), None)


def undone(ledger: Ledger, histories: Iterable[History]) -> set[str]:
    """The IRIs of the repairs that wrote to these histories and have since been undone."""
    repairs = {identity_hash(iri) for h in histories for entry in h if (iri := repair_of(entry))}
    found = ledger.histories(repairs).values()
    return {history[0].element.ontology_iri for history in found if is_retracted(history)}


def recovered_from(history: History, undone_repairs: set[str]) -> set[str]:
    """The identity hashes of the records that this text succeeds, leaving out undone repairs."""
    return {
        version.identity_hash
        for entry in history
        if entry.operation == "assert"
        and (repair := repair_of(entry) or "").startswith(REPAIR_IRI)
        and repair not in undone_repairs
        for version in filter(None, map(version_named, entry.derived_from))
    }


def records_named(ledger: Ledger, reference: str) -> list[StoredText]:
    """Find legacy records by old id, by old hash, or by their IRI in this store."""
    try:
        keys = {identity_hash(record_iri(reference)), identity_hash(reference)}
    except UnicodeEncodeError:
        return []
    found = [*stored_texts(ledger, ledger.histories(keys).values())]
    if digest := bare_hash(reference):
        found += with_legacy_hashes(ledger, [digest])
    records = {record.iri: record for record in found if record.is_record}
    return [records[iri] for iri in sorted(records)]


def successors_of(ledger: Ledger, records: Sequence[StoredText]) -> list[StoredText]:
    keys = {record.assertion.identity_hash for record in records}
    derived = ledger.mentioning([record.iri for record in records]).values()
    undone_repairs = undone(ledger, derived)
    found = (history for history in derived if keys & recovered_from(history, undone_repairs))
    return sorted(stored_texts(ledger, found), key=lambda text: text.values.text or "")


def find_adopted(ledger: Ledger, reference: str) -> History | None:
    """The history that an old id or hash names. It is an error if the name has become ambiguous."""
    records = records_named(ledger, reference)
    successors = successors_of(ledger, records)
    if len(records) < 2 and not successors:
        return records[0].history if records else None
    cause = "repair has split it" if successors else "several records have this hash"
    listed = [*_listed("successor", successors), *_listed("old record", records)]
    raise InputError(
        f"{quoted(reference, 200)} is ambiguous: {cause}. Write the IRI of the one that you mean.\n"
        + "\n".join(listed)
    )


def _listed(label: str, found: Sequence[StoredText]) -> Iterator[str]:
    for one in found[:_LISTED]:
        retracted = " (retracted)" if is_retracted(one.history) else ""
        yield f"  {label} {one.iri} {quoted(one.values.text)}{retracted}"
    if len(found) > _LISTED:
        yield f"  and {len(found) - _LISTED:,} more"


def _read_values(node: Node) -> TextValues:
    """An ordinary `pin` may have corrected the element, so any value may be missing or odd."""
    values = node.values
    links = (iri for iri in values.get(PIN.legacyHash, ()) if isinstance(iri, str))
    return TextValues(
        next(iter(_texts(values.get(PIN.text, ()))), None),
        _texts(values.get(PIN.producer, ())),
        _texts(values.get(PIN.source, ())),
        _texts(values.get(PIN.time, ())),
        _texts(_items(values, PIN.fields)),
        next((iri.removeprefix(_HASH_IRI) for iri in links if iri.startswith(_HASH_IRI)), None),
        tuple(_read_values(o) for o in _items(values, PIN.originals) if isinstance(o, Node)),
    )


def _texts(values: Iterable[Value]) -> tuple[str, ...]:
    return tuple(value.lexical for value in values if isinstance(value, Literal))


def _items(values: Mapping[str, Sequence[Value]], iri: str) -> Iterator[Value]:
    for value in values.get(iri, ()):
        yield from value.items if isinstance(value, OrderedList) else [value]
