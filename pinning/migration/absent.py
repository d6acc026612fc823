"""Giving new ids to the elements that hold no values, so that an erasure follows its thing.

If x1 was erased and a script turns each x into an n, the source will go on to send her as n1. So
the script is asked about x1 too, and n1 is erased. An element that was only retracted gets a
placeholder at its new id, by which a later erasure finds that id.
"""

from collections import Counter, UserDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias, cast

from ...ontology.errors import InputError, fault_of
from ..erasure.moves import MoveReader, is_placeholder
from ..gate.request import Request
from ..intake.drafting import Draft
from ..intake.members import bindings_of
from ..intake.resolver import Resolver
from ..ledger.batching import batches
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Revision, Write
from ..ledger.erasures import erased_retraction, erasure_mark
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import Marks, erasures
from ..ledger.payload import each
from ..ledger.records import Incoming
from ..ledger.secrets import secret_marks, secrets_in
from ..ledger.timeline import Stretch, Timeline, is_retracted, moved_to
from ..pinner import Pinner
from ..ports.plans import Plans
from ..ports.successors import Successors
from .drafts import believed_stretches, version_iri
from .moves import in_batches, successor_of
from .scripts import Script
from .upgrading import Upgrade

_Answer: TypeAlias = dict[str, Any] | Literal["unknown", "none"]
"""The record that an element becomes. With "none", the script has said that it has no new id."""

_ADVICE = (
    'Have the script test record.get("erased") before it reads any property. Then give that record '
    "its new type and id, or the values of its key, or return [] if it has no new id."
)


class _NoValues(UserDict[str, Any]):
    """The properties of an erased element. A script that reads them may have wanted them for the
    id, as with `properties.get("email")`, so its answer cannot be trusted."""

    is_read = False

    def __contains__(self, key: object) -> bool:
        self.is_read |= key not in self.data
        return key in self.data

    def __missing__(self, key: str) -> Any:
        self.is_read = True
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        self.is_read = True
        return iter(self.data)

    def __len__(self) -> int:
        self.is_read = True
        return len(self.data)


class AbsentElements:
    """Show it every history, and ask for its `revisions` once the others' moves are known."""

    def __init__(
        self, pinner: Pinner, script: Script | None, successors: Successors, request: Request
    ) -> None:
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._script = script
        self._successors = successors
        self._request = request
        self._reader = MoveReader(pinner.ledger)
        self._absent: dict[str, list[str]] = {}
        """The elements that hold no values and have no successor, each with its participants."""
        self._succeeded: set[str] = set()
        self._present = Counter[str]()
        """By Kind, how many elements hold values."""
        self._moving = Counter[str]()
        self._renamed = Counter[str]()
        """Those that move by a new type or id of their own, and not with their participants."""

    def noted(self, history: History) -> History:
        key = history[0].identity_hash
        moves = [move for move in self._reader.moves_in(history) if move.stands]
        self._succeeded.update(move.old for move in moves if move.new == key)
        is_matched = moved_to(history) and not self._reader.is_migrated(history[-1])
        has_left = is_matched or any(move.old == key for move in moves)
        if believed_stretches(history):
            self._present[self._kind(history)] += 1
        elif not (has_left or self._reader.is_abandoned(history)):
            roles = _last_said(history).content.roles
            self._absent[key] = [identity_hash(binding.participant) for binding in roles]
        return history

    def revisions(self, drafts: Plans, arrivals: Plans) -> Iterator[list[Revision]]:
        """`drafts` and `arrivals` are what the migration writes to the other elements."""
        pending = self._absent.keys() - self._succeeded
        for draft in (d for some in in_batches(drafts) for d in some) if pending else ():
            if successor := successor_of(draft):
                new = next(w.element for w in draft.writes if w.element.ontology_iri == successor)
                old, kind = draft.history[-1].element, self._kind(draft.history)
                self._moving[kind] += 1
                self._renamed[kind] += (
                    new.object_type != old.object_type or new.object_id != old.object_id
                )
        # A relator's IRI is made from its participants', so it waits until those have moved.
        while due := sorted(pending - self._waiting_for(pending) or pending):
            pending.difference_update(due)
            for keys in batches(due, BATCH_ELEMENTS):
                marks, found = self._ledger.marks_as_written(keys), self._ledger.histories(keys)
                carried = (self._carried(found[k], marks.get(k, []), arrivals) for k in keys)
                yield [revision for revision in carried if revision]

    def _waiting_for(self, pending: set[str]) -> set[str]:
        return {key for key in pending if not pending.isdisjoint(self._absent[key])}

    def _kind(self, history: History) -> str:
        return self._ledger.catalog.layout(*history[-1].content.types).home.owner

    def _carried(self, history: History, marks: Marks, arrivals: Plans) -> Revision | None:
        retraction = erased_retraction(history)
        is_erased = bool(retraction or secrets_in(marks))
        if not (is_erased or self._moving[self._kind(history)]):
            return None
        answer = self._answer(_last_said(history))
        placeholder = self._placeholder(answer, history) if isinstance(answer, dict) else None
        if not placeholder or placeholder.element.ontology_iri == _iri(history):
            if is_erased and answer != "none":
                self._doubt(history, is_known=bool(placeholder))
            return None
        if Timeline(history).last_starting_before():
            return self._refuse_without_values(history)
        self._successors.add([(_iri(history), placeholder.element.ontology_iri)])
        key = identity_hash(placeholder.element.ontology_iri)
        there = self._ledger.history(key)
        if arrivals.get([key]) or (there and believed_stretches(there)):
            return self._refuse_taken_id(history, placeholder) if is_erased else None
        if erased_retraction(there) or (is_retracted(there) and not is_erased):
            return None
        revision = Revision(there, [placeholder], key, secret_marks(key, secrets_in(marks)))
        if not retraction:
            return revision
        reason = erasures(marks)[retraction.version].value or ""
        final = Write(
            "retract", PAST, FUTURE, placeholder.element, Content(placeholder.content.types)
        )
        mark = erasure_mark(key, len(there) + 2, reason)
        return revision._replace(writes=[placeholder, final], marks=[mark])

    def _answer(self, entry: Entry) -> _Answer:
        ledger = self._ledger
        upgrade = Upgrade(entry, ledger.catalog_of(entry), ledger.catalog)
        record = upgrade.record(Stretch(entry.valid_from, entry.valid_to, entry))
        if self._script is None:
            return record
        values = _NoValues()
        if entry.operation != "assert" or entry.content.payload.is_erased:
            record |= {"erased": entry.element.ontology_iri, "properties": values}
        try:
            returned = self._script.call(record, display_name(entry, ledger.catalog.namespace))
        except InputError:
            return "unknown"
        first: object = record if returned is None else returned
        if isinstance(returned, list | tuple):
            first = next(iter(cast("Sequence[object]", returned)), None)
        if values.is_read or not isinstance(first, Mapping | None):
            return "unknown"
        return "none" if first is None else dict(cast("Mapping[str, Any]", first))

    def _placeholder(self, record: dict[str, Any], history: History) -> Write | None:
        """`None` if the record names no element, as when its key is missing."""
        ledger = self._ledger
        named = {key: record[key] for key in ("type", "id", "@id", "properties") if key in record}
        if isinstance(values := named.get("properties"), _NoValues):
            named["properties"] = values.data
        with suppress(ValueError, TypeError, AttributeError):
            given: dict[str, Any] = record.get("roles", {})
            roles = {name: [*map(str, each(iris))] for name, iris in given.items()}
            moved = self._successors.of([iri for iris in roles.values() for iri in iris])
            roles = {name: [moved.get(iri, iri) for iri in iris] for name, iris in roles.items()}
            resolver = Resolver(ledger.catalog, ledger.references)
            incoming = Incoming(named | {"roles": roles} if roles else named)
            draft = Draft(self._pinner.drafter, incoming, resolver, None, is_patch=True)
            draft.claim(0)
            if draft.element:
                bindings = bindings_of(roles, ledger.catalog.layout(*draft.types)) if roles else ()
                content, source = Content(draft.types, roles=bindings), history[-1]
                derived_from = (version_iri(ledger, source),)
                return Write("end", PAST, FUTURE, draft.element, content, derived_from)
        return None

    def _doubt(self, history: History, is_known: bool) -> None:
        """What became of the others of its Kind shows whether it should have had a new id."""
        kind, name = self._kind(history), display_name(history[0], self._ledger.catalog.namespace)
        moving = (self._renamed if is_known else self._moving)[kind]
        staying = self._present[kind] - moving
        outcome = "it keeps its id" if is_known else "its new id cannot be found without its values"
        if moving and not (is_known and staying):
            problem = (
                f"it was erased, and {outcome}, though others of its Kind get new ones. What was "
                "erased could then be stored again under a new id."
            )
            self._request.refuse([fault_of(problem, _ADVICE, "erased-id", name)])
        elif moving or (self._script and not (is_known or staying)):
            problem = "it was erased, and stays erased only under the id that it has."
            self._request.warn(fault_of(problem, _ADVICE, "erased-id", name))

    def _refuse_without_values(self, history: History) -> None:
        """It would go on holding under its old id, beside the one that its source then makes."""
        problem = "it would get a new id, but all its values were erased, so there is none to move."
        hint = "Pin or sync its right values first, or retract it."
        name = display_name(history[0], self._ledger.catalog.namespace)
        self._request.refuse([fault_of(problem, hint, "erased-id", name)])

    def _refuse_taken_id(self, history: History, placeholder: Write) -> None:
        namespace = self._ledger.catalog.namespace
        problem = f"it was erased, and would become {display_name(placeholder, namespace)}."
        hint = "If they are the same thing, erase that too, first. If not, give it another id."
        name = display_name(history[0], namespace)
        self._request.refuse([fault_of(problem, hint, "erased-id", name)])


def _last_said(history: History) -> Entry:
    said = (e for e in reversed(history) if e.operation == "assert" or is_placeholder(e))
    return next(said, history[-1])


def _iri(history: History) -> str:
    return history[0].element.ontology_iri
