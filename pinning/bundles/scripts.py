"""Two stores can be merged only if the same migrations have run on what they hold."""

from collections.abc import Iterable

from ...ontology.errors import Fault, fault_of
from ..feeds.rewrites import UNMIGRATED
from ..ledger.batching import batches
from ..ledger.commits import Commit, Source
from ..ledger.contents import converted, in_names_of, is_read_otherwise
from ..ledger.display import display_name
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger
from ..read.migrations import script_name, script_of, standing_migrations

_IF_NEEDLESS = "If those values need no change, an empty `migrate(record)` of that name will do."
_MIGRATE_THERE = (
    "Give both stores the same model, run `ontopin migrate` in the one that had the older, and "
    "export again. An empty project that has imported the bundle can stand in for its store."
)


def script_faults(ours: Ledger, theirs: Ledger, bundle: str) -> list[Fault]:
    """A store that began after a script ran is taken to be in that script's terms."""
    our_scripts, their_scripts = _applied(ours), _applied(theirs)
    faults: list[Fault] = []
    for name, commit in _lacking(our_scripts, their_scripts, theirs):
        problem = (
            f"{bundle}: {name} was applied here, in commit {commit.commit}, and not in the "
            "bundle's store, so its values would come in unmigrated."
        )
        hint = (
            f"Run `ontopin migrate --with {name}` there, and export again. {_IF_NEEDLESS} Or run "
            f"`ontopin revert {commit.commit}` first, and migrate again after the import."
        )
        faults.append(fault_of(problem, hint, UNMIGRATED))
    for name, _ in _lacking(their_scripts, our_scripts, ours):
        problem = (
            f"{bundle}: {name} was applied in the bundle's store and not here, so migrated values "
            "would mix with unmigrated ones."
        )
        hint = f"Run `ontopin migrate --with {name}` here first. {_IF_NEEDLESS}"
        faults.append(fault_of(problem, hint, UNMIGRATED))
    return faults


def _applied(ledger: Ledger) -> list[tuple[Source, Commit]]:
    """Each run of a script that stands, with its last commit."""
    runs = {commit.run: commit for commit in standing_migrations(ledger.commits())}
    return [(script, commit) for commit in runs.values() if (script := script_of(commit))]


def _lacking(
    applied: list[tuple[Source, Commit]], others: list[tuple[Source, Commit]], other: Ledger
) -> Iterable[tuple[str, Commit]]:
    """Those that the other store has applied less often, under this name or another."""
    unpaired, lacking = [script for script, _ in others], dict[str, Commit]()
    for script, commit in applied:
        name = script_name(script)
        alike = (s for s in unpaired if script_name(s) == name or s.sha256 == script.sha256)
        if other.commit(1).recorded_at > commit.recorded_at:
            continue
        if twin := next(alike, None):
            unpaired.remove(twin)
        else:
            lacking[name] = commit
    return lacking.items()


def datatype_faults(ledger: Ledger, keys: Iterable[str], before: int, bundle: str) -> list[Fault]:
    """A fault if some value that the merge has made believed needs `migrate`. `before` is the last
    commit before the merge."""
    catalog = ledger.catalog
    for some in batches(keys, BATCH_ELEMENTS):
        for history in ledger.histories(some).values():
            for _, _, entry in Timeline(history).stretches():
                written_under = ledger.catalog_of(entry)
                if entry.commit > before and is_read_otherwise(
                    entry.content, written_under, catalog
                ):
                    renamed = in_names_of(catalog, entry.content, written_under)
                    if converted(renamed, catalog) != renamed:
                        name = display_name(entry, catalog.namespace)
                        problem = f"{bundle}: {name} has a value of another model's datatype."
                        return [fault_of(problem, _MIGRATE_THERE, UNMIGRATED)]
    return []
