"""Follows the trail that a migration leaves in the ledger.

Each migrated version derives from the one that it replaces, and the retraction of a moved element
names its successor. Only a migration's commits may have the activity "migrate".
"""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from ..ledger.commits import MIGRATE, Commit, Source
from ..ledger.entries import Entry, History
from ..ledger.identity import identity_hash, version_named
from ..ledger.timeline import moved_to
from .finding import matching
from .ledger import Ledger
from .references import References


def is_by_migration(ledger: Ledger, entry: Entry) -> bool:
    return ledger.commit(entry.commit).provenance.activity == MIGRATE


def standing_migrations(commits: Iterable[Commit]) -> list[Commit]:
    """The commits of the migrations that have not been reverted, or whose revert has been."""
    runs: dict[int, list[Commit]] = {}
    stands: dict[int, bool] = {}
    effects: dict[int, tuple[int, bool]] = {}  # For each run, a migration and whether it stands.
    for commit in commits:
        if commit.reverts in effects:
            migration, stood = effects[commit.reverts]
            effects[commit.run] = migration, not stood
        elif commit.provenance.activity == MIGRATE:
            runs.setdefault(commit.run, []).append(commit)
            effects[commit.run] = commit.run, True
        if commit.run in effects:
            stands.update([effects[commit.run]])
    return [commit for run in runs if stands[run] for commit in runs[run]]


def script_of(migration: Commit) -> Source | None:
    """The script is the last of a migration's sources, and the only one that was read."""
    return next((source for source in migration.provenance.sources[-1:] if source.sha256), None)


def script_name(script: Source) -> str:
    """Without its folder, which differs from one checkout to another."""
    return unquote(script.iri.rpartition("/")[2])


def scripts_key(namespace: str) -> str:
    return identity_hash(f"{namespace}:scripts")


def history_before_migration(ledger: Ledger, entry: Entry, history: History) -> History:
    """The history up to the version that a migration replaced with `entry`, or else `[]`.

    `history` is that of the entry's own element. If the element moved, the result is its
    predecessor's.
    """
    if entry.operation != "assert" or len(entry.derived_from) != 1:
        return []
    if not (is_by_migration(ledger, entry) and (name := version_named(entry.derived_from[0]))):
        return []
    if name.identity_hash != entry.identity_hash:
        history = ledger.history(name.identity_hash)
    found = history[: name.version]
    return found if found and found[-1].commit < entry.commit else []


def rewrites_in(ledger: Ledger, history: History) -> dict[int, Entry]:
    """By number, the versions in which a migration rewrote an earlier one of the same element.
    A revert that puts such a version back makes another."""
    own = [
        entry
        for entry in history
        if len(entry.derived_from) == 1
        and (name := version_named(entry.derived_from[0]))
        and name.identity_hash == entry.identity_hash
    ]
    rewritten = {entry.derived_from for entry in own if is_by_migration(ledger, entry)}
    return {entry.version: entry for entry in own if entry.derived_from in rewritten}


def before_migrations(ledger: Ledger, entry: Entry, history: History) -> Entry:
    """The original of a version, before any migration rewrote it."""
    while history := history_before_migration(ledger, entry, history):
        entry = history[-1]
    return entry


def find_by_former_type(ledger: Ledger, reference: str) -> History | None:
    """Find the element for a `Type/id` whose type is only in an earlier catalog."""
    type_name, slash, _ = reference.partition("/")
    if not slash or ":" in type_name or ledger.catalog.classes_named(type_name):
        return None
    for commit in reversed(ledger.model_turns()):
        with suppress(ValueError):
            references = References(ledger.catalog_version(commit.schema_version))
            if len(found := matching(ledger, references.readings(reference))) == 1:
                return found[0]
    return None


def is_displaced(history: History, ledger: Ledger) -> bool:
    """True if it was retracted only because its rows were matched to another element. Unlike an
    element that a migration moved, it comes back when a row is about it again."""
    if not moved_to(history) or history[-1].origin or history[-1].content.payload.is_erased:
        return False
    return not is_moved_by_migration(ledger, history)


def is_moved_by_migration(ledger: Ledger, history: History) -> bool:
    """Also if the migration was reverted, and that revert was reverted in turn."""
    if not moved_to(history):
        return False
    *_, first = chain_of_reverts(ledger, ledger.commit(history[-1].commit))
    return first.provenance.activity == MIGRATE


def chain_of_reverts(ledger: Ledger, commit: Commit) -> list[Commit]:
    """The commit, the one that it reverts, and so on back to one that is no revert."""
    chain = [commit]
    while reverted := chain[-1].reverts:
        chain.append(ledger.commit(reverted))
    return chain
