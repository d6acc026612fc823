"""`schema diff`: which stored elements each change to the model affects."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from difflib import SequenceMatcher
from functools import cache

from ...ontology.catalog import Catalog
from ...ontology.editions import in_names_of
from ...ontology.names import folded, local_name, namespace_of
from ..checks.findings import Finding, period
from ..checks.model_changes import Impact, ModelChange, differences
from ..checks.value_index import history_size
from ..ledger.batching import batches
from ..ledger.display import display_name
from ..ledger.entries import History
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ledger.spans import ALWAYS
from ..pinner import Pinner
from ..read.ledger import Ledger
from ..read.models import versions_in
from .drafts import believed_stretches
from .judging import Judge, NewFinding
from .tally import ChangeTally, SchemaChange
from .upgrading import Upgrade, may_differ

_MIN_SIMILARITY = 0.6


def schema_changes(pinner: Pinner) -> list[SchemaChange]:
    """List the changes to the model since the last commit, most serious first.

    An earlier change is listed too, for as long as it still affects a stored element.
    """
    ledger = pinner.ledger
    head = ledger.head_of_any_namespace()
    if head is None:
        return []
    survey = _Survey(ledger)
    for change in survey.changes_since(head.schema_version):
        survey.tally.note(change)
    models = {commit.schema_version for commit in ledger.model_turns()}
    has_changed = models != {ledger.catalog.schema_version}
    with ExitStack() as stack:
        last_model = ledger.catalog_version(head.schema_version)
        judge = Judge(ledger, pinner.gate.rules, last_model, pinner.gate.new_index, stack)
        for batch in batches(ledger.scan(), BATCH_ELEMENTS, MAX_COMMIT_BYTES, history_size):
            readable = [history for history in batch if survey.examine(history)]
            if has_changed:
                for history, found in zip(readable, judge.new_findings(readable), strict=True):
                    survey.explain(history, found)
    return survey.tally.changes()


def changes_between(old: Catalog, new: Catalog) -> list[SchemaChange]:
    """List how one model differs from another, whatever is stored."""
    tally = ChangeTally()
    for change in _grouped_changes(old, new):
        tally.note(change)
    if old.has_triples and new.has_triples:
        was, now = (" and ".join(map(str, versions_in(each))) or "none" for each in (old, new))
        if was != now:
            tally.note(
                ModelChange("additive", new.namespace, f"its version was {was} and is {now}")
            )
        elif old.source_hash != new.source_hash and not tally.changes():
            message = "the files differ, but in nothing that a record is checked against"
            tally.note(ModelChange("additive", new.namespace, message))
    return tally.changes()


class _Survey:
    def __init__(self, ledger: Ledger) -> None:
        self.tally = ChangeTally()
        self.changes_since = cache(self._changes_since)
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._about = cache(self._changes_about)

    def examine(self, history: History) -> bool:
        """Count the changes that call for migrating an element. False if today's model cannot
        read it, so that the rules have nothing to add."""
        affecting: set[ModelChange] = set()
        is_readable = True
        for stretch in believed_stretches(history):
            entry, old = stretch.entry, self._ledger.catalog_of(stretch.entry)
            if not may_differ(entry, old, self._catalog):
                continue
            if breaking := self._about(old, entry.content.types, "identity-breaking"):
                affecting.update(breaking)
                is_readable = False
                continue
            upgrade = Upgrade(entry, old, self._catalog)
            affecting |= upgrade.reasons()
            if upgrade.problems:
                keys = entry.content.payload.values().keys()
                tightening = self._about(old, entry.content.types, "tightening")
                affecting.update(c for c in tightening if c.field is None or c.field in keys)
                is_readable = False
        self.tally.add(affecting, self._name(history))
        return is_readable

    def explain(self, history: History, found: list[NewFinding]) -> None:
        """Count an element against the changes that put it at fault."""
        reasons: dict[ModelChange, Finding] = {}
        for each in found:
            for change in self._causes(each):
                reasons.setdefault(change._replace(impact="tightening"), each.finding)
        for change, finding in reasons.items():
            when = period(finding.start, finding.end)
            when = "" if (finding.start, finding.end) == ALWAYS else f"{when}, "
            self.tally.add([change], f"{self._name(history)}: {when}{finding.problem}")

    def _causes(self, new: NewFinding) -> list[ModelChange]:
        """The changes that are nearest to a finding. Even a new ancestor can be its cause."""
        old, path = new.since, new.finding.path
        tightening = self._about(old, tuple(new.classes), "tightening")
        additive = self._about(old, tuple(new.classes), "additive")
        return (
            [change for change in tightening if path and change.term == path]
            or [change for change in tightening if change.term is None]
            or [change for change in additive if change.term is None]
            or tightening
            or [ModelChange("tightening", old.namespace, "the model asks more of what is stored")]
        )

    def _name(self, history: History) -> str:
        return display_name(history[0], self._ledger.catalog_of(history[0]).namespace)

    def _changes_since(self, schema_version: str) -> dict[ModelChange, frozenset[str]]:
        old = self._ledger.catalog_version(schema_version)
        return {} if old is self._catalog else _grouped_changes(old, self._catalog)

    def _changes_about(
        self, old: Catalog, types: tuple[str, ...], impact: Impact
    ) -> list[ModelChange]:
        subjects = {old.namespace, *map(self._catalog.renames.current, types)}
        changes = self.changes_since(old.schema_version).items()
        return [c for c, classes in changes if c.impact == impact and classes & subjects]


def _grouped_changes(old: Catalog, new: Catalog) -> dict[ModelChange, frozenset[str]]:
    """Each change once, with the classes that it affects, or the namespace if it affects all."""
    renamed = in_names_of(new, old)
    guesses = dict(_likely_renames(renamed, new))
    declared_properties = {*new.properties, *renamed.properties}
    alike: defaultdict[ModelChange, set[str]] = defaultdict(set)
    found: defaultdict[ModelChange, set[str]] = defaultdict(set)
    for change in differences(old, new):
        new_term = guesses.get(change.term or "")
        if change.term and new_term:
            if prefixes := _moved_prefix(change.term, new_term, new):
                found[_prefix_change(*prefixes)].add(change.subject)
                continue
            change = change._replace(suggestion=f"<{new_term}> pin:formerly <{change.term}> .")
        elif change.term in guesses.values() and change.impact == "additive":
            continue
        if change.subject in new.concepts:
            alike[change._replace(subject="")].add(change.subject)
        else:
            found[change].add(change.subject)
    for change, classes in alike.items():
        below = {iri: classes & new.taxonomy.descent(iri) for iri in classes}
        inherited = {c for iri in classes for c in below[iri] if iri not in below[c]}
        tops = classes if change.term in classes else classes - inherited
        if len(tops) > 1 and change.term and change.term in declared_properties:
            found[change._replace(subject=change.term)] |= classes
        else:
            for top in tops:
                found[change._replace(subject=top)] |= below[top]
    return {change: frozenset(classes) for change, classes in found.items()}


def _moved_prefix(removed: str, new_term: str, new: Catalog) -> tuple[str, str] | None:
    prefix = namespace_of(removed)
    is_used = any(iri.startswith(prefix) for iri in (*new.concepts, *new.properties))
    has_moved = local_name(removed) == local_name(new_term) and not is_used
    return (prefix, namespace_of(new_term)) if has_moved else None


def _prefix_change(old: str, new: str) -> ModelChange:
    message = f"the terms of <{old}> are gone, and <{new}> has their names"
    return ModelChange(
        "identity-breaking", old, message, suggestion=f"<{new}> pin:formerly <{old}> ."
    )


def _likely_renames(old: Catalog, new: Catalog) -> Iterator[tuple[str, str]]:
    """Pair each removed class or property with the new one that seems to replace it."""

    def signature_of_class(catalog: Catalog, iri: str) -> object:
        concept = catalog.concepts[iri]
        return concept.stereotype, concept.nature

    classes = dict(_paired(old, new, old.concepts, new.concepts, signature_of_class))
    yield from classes.items()

    def signature_of_property(catalog: Catalog, iri: str) -> object:
        prop = catalog.properties[iri]
        return prop.takes, *({classes.get(c, c) for c in cs} for cs in (prop.domains, prop.ranges))

    yield from _paired(old, new, old.properties, new.properties, signature_of_property)


def _paired(
    old: Catalog,
    new: Catalog,
    old_terms: Collection[str],
    new_terms: Collection[str],
    signature_of: Callable[[Catalog, str], object],
) -> Iterator[tuple[str, str]]:
    """Pair removed and added terms by local name, or else by signature, such as domain and range.

    A signature is enough if only one pair has it. Otherwise the names must also be similar.
    """
    removed = {iri: signature_of(old, iri) for iri in old_terms if iri not in new_terms}
    added = {iri: signature_of(new, iri) for iri in new_terms if iri not in old_terms}
    by_name = {local_name(iri): iri for iri in added}
    for iri in [iri for iri in removed if local_name(iri) in by_name]:
        new_term = by_name[local_name(iri)]
        del removed[iri]
        added.pop(new_term, None)
        yield iri, new_term
    for iri, signature in removed.items():
        rivals = sum(other == signature for other in removed.values())
        similarity = {term: _similarity(iri, term) for term in added if added[term] == signature}
        new_term = max(similarity, key=similarity.__getitem__, default=None)
        if new_term and (rivals == len(similarity) == 1 or similarity[new_term] >= _MIN_SIMILARITY):
            del added[new_term]
            yield iri, new_term


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, folded(local_name(one)), folded(local_name(other))).ratio()
