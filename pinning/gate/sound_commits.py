"""Where a strict run is cut into commits, so that the store conforms after each of them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice

from ...ontology.errors import InputError
from ..checks.findings import Finding
from ..checks.world import Overlay
from ..ledger.entries import Revision
from ..ledger.identity import identity_hash
from ..ledger.limits import MAX_COMMIT_BYTES
from ..ports.plans import Plans

_FIRST_HELPING = 8


class _Batch:
    """Some of the plans, as if there were no others."""

    def __init__(self, revisions: Iterable[Revision]) -> None:
        self.revisions = {revision.identity_hash: revision for revision in revisions}

    def get(self, identity_hashes: Collection[str]) -> dict[str, Revision]:
        return {key: self.revisions[key] for key in identity_hashes if key in self.revisions}

    def identities(self, mentioning: str | None = None) -> Iterable[str]:
        return self.revisions if mentioning is None else self._mentions.get(mentioning, ())

    @cached_property
    def _mentions(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for key, revision in self.revisions.items():
            for iri in (iri for write in revision.writes for iri in write.targets):
                found.setdefault(identity_hash(iri), set()).add(key)
        return found


def sound_commit(
    first: Sequence[Revision],
    plans: Plans,
    broken_by: Callable[[Overlay, Sequence[Revision]], list[Finding]],
) -> list[Revision]:
    """The first plans of the queue, followed by the later ones that they cannot stand without.

    A Spouse needs a marriage, and two who swap their numbers must do so at once.
    """
    revisions = list(first)
    helping = _FIRST_HELPING
    while len(revisions) < len(plans):
        batch = _Batch(revisions)
        findings = broken_by(batch, revisions)
        # What even the whole run would break, as it may after a rival's commit, is refused next.
        if not findings or broken_by(plans, revisions):
            break
        wanted = {key for finding in findings for key in _involved(finding, batch, plans, helping)}
        if not wanted:
            later = (key for key in plans.identities() if key not in batch.revisions)
            wanted = set(islice(later, len(revisions)))
        revisions += _with_what_they_name(wanted, batch, plans)
        helping *= 4
    return revisions


def _involved(finding: Finding, batch: _Batch, plans: Plans, most: int) -> Iterable[str]:
    """The later plans of the elements that it names, or else some that refer to its element."""
    keys = [identity_hash(iri) for iri in (finding.element, *finding.others)]
    if named := plans.get([key for key in keys if key not in batch.revisions]):
        return named
    referrers = (key for target in keys for key in plans.identities(target))
    return plans.get([*islice((key for key in referrers if key not in batch.revisions), most)])


def _with_what_they_name(keys: set[str], batch: _Batch, plans: Plans) -> list[Revision]:
    """Nothing is moved ahead of what it binds, links to or derives from."""
    found: dict[str, Revision] = {}
    size = sum(revision.size for revision in batch.revisions.values())
    while level := plans.get(keys - found.keys() - batch.revisions.keys()):
        found |= level
        size += sum(revision.size for revision in level.values())
        if size > MAX_COMMIT_BYTES:
            raise InputError(
                "these records conform only all together, and they are past the "
                f"{MAX_COMMIT_BYTES // 2**20} MiB of one commit.",
                hint="Put each after those that it links to. Or pin them without strict, and then "
                "run `ontopin validate`.",
                code="too-large",
            )
        writes = (write for revision in level.values() for write in revision.writes)
        keys = {identity_hash(iri) for w in writes for iri in (*w.targets, *w.derived_from)}
    return list(found.values())
