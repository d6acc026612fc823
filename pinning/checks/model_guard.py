"""Whether a writer's model may be used on the store as it is."""

from collections.abc import Iterator

from ...ontology.catalog import NO_MODEL_HINT
from ...ontology.errors import Fault, ModelError, RefusedError, fault_of
from ...ontology.fields import Field
from ...ontology.names import local_name
from ..ledger.commits import MIGRATE, Commit, is_merge
from ..ledger.conversion import Conversion
from ..ledger.display import display_name
from ..ledger.entries import History
from ..ledger.payload import decode
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger
from .model_changes import ModelChange, change_of_datatype, differences


def refuse_missing_model(ledger: Ledger, head: Commit) -> None:
    """A project with no model may read a store that has one, but not even `migrate` may write."""
    if (
        not ledger.catalog.domain_concepts
        and ledger.catalog_version(head.schema_version).domain_concepts
    ):
        problem = "the store has a model, and this project has none."
        raise ModelError(problem, hint=NO_MODEL_HINT, code="no-model")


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


def _refuse_unconverted_values(ledger: Ledger, head: Commit) -> None:
    """Refuse a new datatype until `migrate` has run, or a query would meet values of both."""
    if head.schema_version == ledger.catalog.schema_version:
        return
    old = ledger.catalog_version(head.schema_version)
    is_retyped = any(change.converts_values for change in differences(old, ledger.catalog))
    for history in ledger.scan() if is_retyped else ():
        if field := next(_unconverted_fields(ledger, history), None):
            raise ModelError(
                f"{field.name}: {change_of_datatype(field).message}, but the store holds "
                f"{display_name(history[0], old.namespace)} with a value of the old datatype.",
                hint="Run `ontopin migrate` first, or put the model's files back. "
                "`ontopin schema diff` lists every change.",
                code="needs-migration",
            )


def _unconverted_fields(ledger: Ledger, history: History) -> Iterator[Field]:
    """The fields in which the element has a believed value that `migrate` would convert."""
    for stretch in Timeline(history).stretches():
        content, written_under = stretch.entry.content, ledger.catalog_of(stretch.entry)
        if not content.payload.is_erased:
            conversion = Conversion(ledger.catalog)
            node = decode(content.payload.values(), content.types, written_under)
            conversion.of(ledger.catalog.renames.node(node))
            yield from conversion.converted


class Adoption:
    """A store adopts a model when it first writes under it, and when it is migrated to it.

    Only `migrate --back` adopts an earlier model again.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._known: tuple[Commit, Commit | None] | None = None

    def refuse_unless_in_force(self, head: Commit) -> None:
        """No option waives this, since the checks of such a write would be the wrong ones."""
        if fault := self.outdated(head):
            raise RefusedError([fault])
        if head.provenance.activity == MIGRATE and not head.finishes_run:
            problem = f"the migration that began with commit {head.run} has not finished."
            hint = "Run the same `ontopin migrate` again."
            raise RefusedError([fault_of(problem, hint, "unfinished-migration")])
        refuse_broken_identity(self._ledger, head)
        _refuse_unconverted_values(self._ledger, head)

    def outdated(self, head: Commit) -> Fault | None:
        if (commit := self._commit_that_replaced_our_model(head)) is None:
            return None
        return fault_of(
            f"the store has left this model: commit {commit.commit}, by {commit.provenance.agent}, "
            "brought another.",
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
        # Merged versions keep the other store's catalog.
        turns = [commit for commit in ledger.model_turns() if not is_merge(commit)]
        ours = ledger.catalog.schema_version
        if ours not in (commit.schema_version for commit in turns[:-1]):
            return None
        adopted = ledger.catalog_version(turns[-1].schema_version)
        is_other = adopted is not ledger.catalog and any(differences(adopted, ledger.catalog))
        return turns[-1] if is_other else None


def _keeps_the_model(seen: Commit, head: Commit) -> bool:
    follows = head.previous_hash == seen.commit_hash and head.schema_version == seen.schema_version
    return head == seen or (follows and head.provenance.activity != MIGRATE)
