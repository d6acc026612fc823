"""Two stores can be merged only if the same migration scripts have run on what they hold."""

from ...ontology.errors import Fault, fault_of
from ..feeds.rewrites import UNMIGRATED
from ..ledger.commits import Commit
from ..read.ledger import Ledger
from ..read.migrations import script_name, script_of, standing_migrations

_IF_NEEDLESS = "If those values need no change, an empty `migrate(record)` of that name will do."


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


def _applied(ledger: Ledger) -> dict[str, Commit]:
    scripts = ((script_of(commit), commit) for commit in standing_migrations(ledger.commits()))
    return {script_name(script): commit for script, commit in scripts if script}


def _lacking(
    applied: dict[str, Commit], others: dict[str, Commit], other: Ledger
) -> list[tuple[str, Commit]]:
    """Those that the other store has applied under neither this name nor another."""
    hashes = {script.sha256 for commit in others.values() if (script := script_of(commit))}
    return [
        (name, commit)
        for name, commit in applied.items()
        if name not in others and (script := script_of(commit)) and script.sha256 not in hashes
        if other.commit(1).recorded_at <= commit.recorded_at
    ]
