"""Which values `erase` takes for the secret, when it does not erase a whole element."""

from collections.abc import Collection, Iterator, Sequence, Set
from typing import TypeAlias

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.names import quoted, suggestion
from ..feeds.rewrites import read_rewrites
from ..feeds.rows import Row
from ..feeds.sources import has_sources, rows_in
from ..feeds.texts import Texts
from ..ledger.entries import Content, Entry, History
from ..ledger.marks import FEED, REWRITES
from ..ledger.secrets import NamedValue, secrets_in, spellings
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger
from ..read.migrations import history_before_migration
from .stored import Stored

_Said: TypeAlias = tuple[Content, Catalog]
"""A version or a row, with the model that it is written under."""


def secret_of_version(
    version: Entry, stored: Sequence[Stored], properties: Collection[str], ledger: Ledger
) -> dict[str, NamedValue]:
    """By digest, the version's values that are no longer believed, or those of `properties`.

    `stored` has its element, and all that the element was or became.
    """
    written_under = ledger.catalog_of(version)
    values = _candidates(version.content, written_under, ledger.catalog, properties)
    if not version.content.payload.is_erased:
        _refuse_unknown(properties, [(version.content, written_under)], ledger.catalog)
    believed = {
        digest
        for each in stored
        for entry in _latest_believed(each.history, version, ledger.point().valid)
        for digest in values_of_version(entry, ledger)
    }
    secret = _without(values, believed)
    if properties and (whole := _keys(values) - _keys(secret)):
        raise InputError(
            f"property: the value of {quoted(min(whole))} in version {version.version} is still "
            "believed, in another version.",
            hint="Pin the right value first.",
            code="still-believed",
        )
    return secret | migrated_forms(secret.keys(), stored, believed, ledger)


def secret_of_feed(
    feed: str, stored: Sequence[Stored], properties: Collection[str], ledger: Ledger
) -> dict[str, NamedValue]:
    """By digest, the values that the feed's rows gave and that no version has, since they lost."""
    said: list[_Said] = []
    for each in stored:
        texts, marks = Texts(*each), (mark for mark in each.marks if mark.topic == FEED + feed)
        said += (_said(row, texts, ledger) for mark in marks for row in rows_in(mark))
    if not said:
        feeds = {m.topic.removeprefix(FEED) for e in stored for m in e.marks if has_sources([m])}
        problem = f"feed: {quoted(feed)} has had no row for this element."
        raise InputError(problem, hint=suggestion(feed, feeds), code="bad-argument")
    if not any(secrets_in(each.marks) for each in stored):  # Else this may be a second run.
        _refuse_unknown(properties, said, ledger.catalog)
    values = {
        d: v for row in said for d, v in _candidates(*row, ledger.catalog, properties).items()
    }
    versions = (entry for each in stored for entry in each.history)
    in_versions = {digest for entry in versions for digest in values_of_version(entry, ledger)}
    secret = _without(values, in_versions)
    if properties and (whole := _keys(values) - _keys(secret)):
        raise InputError(
            f"property: a version has the value of {quoted(min(whole))} that {feed} gave.",
            hint="Erase that version with --version. `ontopin history` shows its number.",
            code="still-believed",
        )
    return secret | migrated_forms(secret.keys(), stored, in_versions, ledger)


def values_of_version(entry: Entry, ledger: Ledger) -> dict[str, NamedValue]:
    return spellings(entry.content, ledger.catalog_of(entry), ledger.catalog)


def _latest_believed(history: History, besides: Entry, now: int) -> list[Entry]:
    """The versions that hold from now on or, if there is none, the last that held."""
    stretches = [
        stretch
        for stretch in Timeline(history).stretches()
        if stretch.entry.content.payload != besides.content.payload
        if not stretch.entry.content.payload.is_erased
    ]
    return [each.entry for each in [s for s in stretches if s.end > now] or stretches[-1:]]


def migrated_forms(
    digests: Set[str], stored: Sequence[Stored], innocent: Set[str], ledger: Ledger
) -> dict[str, NamedValue]:
    """If a script turned the secret `5` into `NEW-5`, each is as secret as the other."""
    pairs = [pair for each in stored for pair in _before_and_after_scripts(each, ledger)]
    found: dict[str, NamedValue] = {}
    count = -1
    while count < (count := len(found)):
        for one, twin in *pairs, *((after, before) for before, after in pairs):
            had, has = spellings(*one, ledger.catalog), _candidates(*twin, ledger.catalog, ())
            secret = {d: value for d, value in had.items() if d in digests or d in found}
            if keys := _keys(_without(secret, has.keys())):
                # The script may also have put the value under another property.
                keys = keys & _keys(has) or _keys(has) - _keys(had)
                changed = _without(has, had.keys() | innocent)
                found |= {d: value for d, value in changed.items() if value.key in keys}
    return found


def _before_and_after_scripts(stored: Stored, ledger: Ledger) -> Iterator[tuple[_Said, _Said]]:
    for entry in stored.history:
        for before in history_before_migration(ledger, entry, stored.history)[-1:]:
            yield (
                (before.content, ledger.catalog_of(before)),
                (entry.content, ledger.catalog_of(entry)),
            )
    texts = Texts(*stored)
    for mark in (mark for mark in stored.marks if mark.topic == REWRITES and mark.value):
        rewrites = read_rewrites(orjson.loads(mark.value or ""), mark.commit, texts.payload)
        for _, said, result in rewrites.each:
            if result:
                yield _said(said, texts, ledger), _said(result, texts, ledger)


def _said(row: Row, texts: Texts, ledger: Ledger) -> _Said:
    payload = texts.readable(texts.payload(row.content.payload.sha256)).payload
    catalog = ledger.catalog_version(ledger.commit(row.written_in).schema_version)
    return row.content._replace(payload=payload), catalog


def _candidates(
    content: Content, written_under: Catalog, catalog: Catalog, properties: Collection[str]
) -> dict[str, NamedValue]:
    """The values of these properties. With none, all but those of the element's key, without
    which it could never be pinned again."""
    values = spellings(content, written_under, catalog)
    if properties:
        keys = {_key_named(name, content, written_under, catalog) for name in properties}
    else:
        layout = written_under.layout(*content.types)
        keys = {key for key in _keys(values) if layout.field(key).property.iri not in layout.key}
    return {digest: value for digest, value in values.items() if value.key in keys}


def _without(values: dict[str, NamedValue], digests: Set[str]) -> dict[str, NamedValue]:
    """A value has a digest for each name that its property has had, and goes with all of them."""
    gone = {values[digest] for digest in digests & values.keys()}
    return {digest: value for digest, value in values.items() if value not in gone}


def _keys(values: dict[str, NamedValue]) -> set[str]:
    return {value.key for value in values.values()}


def _key_named(name: str, content: Content, written_under: Catalog, catalog: Catalog) -> str | None:
    """By any name that a record could give the property, then or today."""
    layout = written_under.layout(*content.types)
    today = {f.property.iri for f in catalog.fields_named(catalog.layout(*content.types), name)}
    for key in sorted(content.payload.values()):
        if key == name or catalog.renames.current(layout.field(key).property.iri) in today:
            return key
    return None


def _refuse_unknown(properties: Collection[str], said: Sequence[_Said], catalog: Catalog) -> None:
    for name in properties:
        if not any(_key_named(name, *each, catalog) for each in said):
            raise InputError(
                f"property: there is no value of {quoted(name)} there.",
                hint=suggestion(name, {key for each, _ in said for key in each.payload.values()}),
                code="bad-argument",
            )
