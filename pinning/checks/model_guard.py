"""Whether a writer's model may be used on the store as it is."""

from collections.abc import Iterator

from ...ontology.errors import Fault, ModelError, fault_of
from ...ontology.names import local_name
from ..ledger.commits import BUNDLE_SOURCE, MIGRATE, Commit
from ..ledger.display import display_name
from ..read.ledger import Ledger
from .model_changes import ModelChange, differences


def refuse_broken_identity(ledger: Ledger, head: Commit) -> None:
    """Refuse a model under which a stored element would get another IRI, forking its history."""
    if head.schema_version == ledger.catalog.schema_version:
        return
    old, current = ledger.catalog_version(head.schema_version), ledger.catalog.renames.current
    broken: dict[str, ModelChange] = {}
    for difference in differences(old, ledger.catalog):
        if difference.impact == "identity-breaking":
            broken.setdefault(difference.subject, difference)
    for history in ledger.scan() if broken else ():
        held = {old.namespace, *(current(iri) for entry in history for iri in entry.content.types)}
        if subjects := [subject for subject in broken if subject in held]:
            example = display_name(history[0], old.namespace)
            raise ModelError(
                f"{local_name(subjects[0])}: {broken[subjects[0]].message}, but the store holds "
                f"{example}, whose identity depends on it.",
                hint="Declare a rename with pin:formerly, or move the elements with `ontopin "
                "migrate`. `ontopin schema diff` lists every change.",
                code="identity-broken",
            )


class Adoption:
    """A store adopts a model when it first writes under it, and when it is migrated to it.

    A write under an earlier model does not adopt that again, so every such write is doubted.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._known: tuple[Commit, Commit | None] | None = None

    def doubts(self, head: Commit) -> Iterator[Fault]:
        """The reasons for which a write may not be what the store's owners expect."""
        if fault := self.outdated(head):
            yield fault
        if head.provenance.activity == MIGRATE and not head.finishes_run:
            problem = f"the migration that began with commit {head.run} has not finished."
            hint = "If it was stopped, run the same `ontopin migrate` again."
            yield fault_of(problem, hint, "unfinished-migration")

    def outdated(self, head: Commit) -> Fault | None:
        if (commit := self._commit_that_replaced_our_model(head)) is None:
            return None
        return fault_of(
            f"the store has left this model: commit {commit.commit}, by {commit.provenance.agent}, "
            "brought another, which this write is not checked against.",
            "Update the model's files. To go back to this one, run `ontopin migrate --back`.",
            "outdated-model",
        )

    def _commit_that_replaced_our_model(self, head: Commit) -> Commit | None:
        known = self._known
        commit = known[1] if known and _keeps_the_model(known[0], head) else self._look_up()
        self._known = head, commit
        return commit

    def _look_up(self) -> Commit | None:
        ledger = self._ledger
        turns = [commit for commit in ledger.model_turns() if not _is_merge(commit)]
        ours = ledger.catalog.schema_version
        if ours not in (commit.schema_version for commit in turns[:-1]):
            return None
        adopted = ledger.catalog_version(turns[-1].schema_version)
        is_other = adopted is not ledger.catalog and any(differences(adopted, ledger.catalog))
        return turns[-1] if is_other else None


def _keeps_the_model(seen: Commit, head: Commit) -> bool:
    follows = head.previous_hash == seen.commit_hash and head.schema_version == seen.schema_version
    return head == seen or (follows and head.provenance.activity != MIGRATE)


def _is_merge(commit: Commit) -> bool:
    """Merged versions keep the other store's catalog."""
    return any(source.iri.startswith(BUNDLE_SOURCE) for source in commit.provenance.sources)
