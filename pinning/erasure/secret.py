"""Which of a version's values `erase` takes for its secret."""

from collections.abc import Collection, Sequence

from ...ontology.errors import InputError
from ...ontology.names import quoted, suggestion
from ..ledger.entries import Entry, History
from ..ledger.secrets import NamedValue, spellings
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger


def secret_of(
    version: Entry, histories: Sequence[History], properties: Collection[str], ledger: Ledger
) -> dict[str, NamedValue]:
    """By digest, the version's values that are no longer believed, or those of `properties`.

    `histories` are those of its element, and of all that the element was or became.
    """
    values = values_of_version(version, ledger)
    if properties and values:
        keys = {_key_named(name, version, values, ledger) for name in properties}
        values = {digest: value for digest, value in values.items() if value.key in keys}
    else:
        # Without the values of its key, the element could never be pinned again.
        layout = ledger.catalog_of(version).layout(*version.content.types)
        values = {
            d: v for d, v in values.items() if layout.field(v.key).property.iri not in layout.key
        }
    believed = {
        digest
        for history in histories
        for entry in _latest_believed(history, version, ledger.point().valid)
        for digest in values_of_version(entry, ledger)
    }
    kept = {values[digest] for digest in believed & values.keys()}
    secret = {digest: value for digest, value in values.items() if value not in kept}
    if properties and (whole := {v.key for v in kept} - {v.key for v in secret.values()}):
        raise InputError(
            f"property: the value of {quoted(min(whole))} in version {version.version} is still "
            "believed, in another version.",
            hint="Pin the right value first.",
            code="still-believed",
        )
    return secret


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


def _key_named(name: str, version: Entry, values: dict[str, NamedValue], ledger: Ledger) -> str:
    """By any name that a record could give the property, then or today."""
    written_under, catalog, types = (
        ledger.catalog_of(version),
        ledger.catalog,
        version.content.types,
    )
    layout, keys = written_under.layout(*types), {value.key for value in values.values()}
    today = {field.property.iri for field in catalog.fields_named(catalog.layout(*types), name)}
    for key in sorted(keys):
        if key == name or catalog.renames.current(layout.field(key).property.iri) in today:
            return key
    raise InputError(
        f"property: version {version.version} has no value of {quoted(name)}.",
        hint=suggestion(name, keys),
        code="bad-argument",
    )
