"""What a migration leaves in the ledger. Each version that it writes derives from the one that it
replaces, and the retraction of an element that it moves names the successor.

A migration's commits have the activity "migrate", so no other write may be given that.
"""

from contextlib import suppress

from ..ledger.commits import MIGRATE
from ..ledger.entries import Entry, History
from ..ledger.identity import VersionName, version_named
from .ledger import Ledger
from .references import References


def replaced_version(ledger: Ledger, entry: Entry) -> VersionName | None:
    """If a migration wrote this version, the one that it was made from."""
    if entry.operation != "assert" or len(entry.derived_from) != 1:
        return None
    is_migrated = ledger.commit(entry.commit).provenance.activity == MIGRATE
    return version_named(entry.derived_from[0]) if is_migrated else None


def history_before_migration(ledger: Ledger, entry: Entry, history: History) -> History:
    """It ends with the replaced version, which may be another element's. Empty if there is none.

    `history` is that of the entry's own element.
    """
    if (name := replaced_version(ledger, entry)) is None:
        return []
    if name.identity_hash != entry.identity_hash:
        history = ledger.history(name.identity_hash)
    found = history[: name.version]
    return found if found and found[-1].commit < entry.commit else []


def before_migrations(ledger: Ledger, entry: Entry, history: History) -> Entry:
    """The version that said it, before any migration rewrote it."""
    while history := history_before_migration(ledger, entry, history):
        entry = history[-1]
    return entry


def find_by_former_type(ledger: Ledger, reference: str) -> History | None:
    """`Type/id`, where only an earlier catalog has that type."""
    type_name, slash, _ = reference.partition("/")
    if not slash or ":" in type_name or ledger.catalog.classes_named(type_name):
        return None
    for commit in reversed(ledger.model_turns()):
        with suppress(ValueError):
            references = References(ledger.catalog_version(commit.schema_version))
            if len(found := ledger.matching(references.readings(reference))) == 1:
                return found[0]
    return None
