"""`erase`: commits that remove the values of a version, or of a whole element."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from pydantic import Field

from ...ontology.errors import Fault, InputError, NotFoundError
from ...ontology.names import printable
from ..gate.gate import Gate
from ..ledger.commits import Frozen, ProvenanceStamp
from ..ledger.entries import Entry, History
from ..ledger.identity import identity_hash, version_named
from ..ledger.live import edges_of
from ..ledger.secrets import NamedValue
from ..ledger.timeline import Timeline, is_retracted
from ..read.differences import in_batches
from ..read.finding import ambiguity, certain_iri, find, matching
from ..read.ledger import Ledger, bad_argument
from .identities import Identities, Thing
from .planning import with_text
from .request import Erasure, Order, Scope, to_erase
from .secret import secret_of_feed, secret_of_version, values_of_version

_LONGEST_REASON = 1_000


class EraseResult(Frozen):
    """`erased` counts the versions that lost their values. `commit` is the last one written."""

    erased: int = 0
    commit: int | None = None
    element: str
    versions: tuple[int, ...] = ()
    retracted: bool
    """Whether the element had to be retracted first."""
    still_believed: tuple[int, ...] = ()
    """The erased versions that go on holding for some valid time, with no values."""
    secret: dict[str, tuple[str, ...]] = Field(default={})
    """By property, the values that go from every version and row. Only a dry run lists them."""
    sharing_values: tuple[int, ...] = ()
    """The versions that are kept, though they have some erased values that are no secret."""
    derived: tuple[str, ...] = ()
    """The elements with a version that derives from what is erased. They are left as they are."""
    referring: tuple[str, ...] = ()
    """Likewise, those with a version that binds or links to the element."""
    also: tuple[str, ...] = ()
    """What the element was or became, through migrations and matches. Those lose the same."""
    copies: tuple[str, ...] = ()
    """The other elements that a match or a migration, since undone, gave some of its values. Their
    versions that have those values are erased."""
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)


class Target(NamedTuple):
    """With neither a version, here or in the reference, nor a feed, it is the whole element."""

    reference: str
    version: int | None
    feed: str | None
    properties: Sequence[str]


def erase(
    gate: Gate, target: Target, reason: str, provenance: ProvenanceStamp, dry_run: bool
) -> EraseResult:
    reason = " ".join(reason.split())
    if not (0 < len(reason) <= _LONGEST_REASON and printable(reason) == reason):
        raise InputError(
            f"reason: it must have from 1 to {_LONGEST_REASON:,} printable characters.",
            hint="Name the request or the incident. The reason itself can never be erased.",
            code="bad-argument",
        )
    ledger, results = gate.ledger, list[EraseResult]()

    def orders() -> Iterator[Order]:
        thing = _thing(ledger, target)
        scope, secret = _scope(ledger, thing, target)
        results.append(_preview(ledger, thing, scope, secret))
        yield Order(thing, scope, reason)

    # A mistake in the arguments is reported at once, and not after a wait for the turn.
    ledger.head()
    next(orders())
    if dry_run:
        return results[-1]
    request = Erasure(ledger, orders)
    gate.write(request, provenance)
    outcome = {
        "commit": request.last_commit and request.last_commit.commit,
        "secret": dict.fromkeys(results[-1].secret, ()),
        "warnings": tuple(request.warnings),
    }
    return results[-1].model_copy(update=outcome)


def _thing(ledger: Ledger, target: Target) -> Thing:
    identities = Identities(ledger)
    try:
        return identities.of(_only_history(ledger, target.reference)[0].identity_hash)
    except NotFoundError:
        # An element that only patches speak of has no version.
        iri = certain_iri(ledger, target.reference) if target.version is None else None
        if iri and (thing := identities.of(identity_hash(iri))).identities:
            return thing
        raise


def _scope(
    ledger: Ledger, thing: Thing, target: Target
) -> tuple[Scope | None, Collection[NamedValue]]:
    stored = [identity.stored for identity in thing.identities]
    chosen = _chosen_version(stored[0].history, target.reference, target.version)
    if chosen and target.feed is not None:
        problem = "feed: a secret is taken either from a version or from a feed's rows."
        raise InputError(problem, hint="Leave out --feed or --version.", code="bad-argument")
    if chosen:
        secret = secret_of_version(chosen, stored, target.properties, ledger)
        return Scope({chosen.content.payload.sha256}, secret.keys()), secret.values()
    if target.feed is not None:
        secret = secret_of_feed(target.feed, stored, target.properties, ledger)
        return Scope(secret=secret.keys()), secret.values()
    if target.properties:
        problem = "property: it narrows the secret of a version or a feed, and none is given."
        raise InputError(problem, hint="Add --version or --feed.", code="bad-argument")
    return None, ()


def _only_history(ledger: Ledger, reference: str) -> History:
    """Reads take an id that fits several relators for the present one. A second run of `erase`
    would then go on to the next."""
    found: list[History] = []
    with suppress(ValueError):
        found = matching(ledger, ledger.references.readings(reference))
    if len(found) > 1:
        raise bad_argument(ambiguity(reference, [h[-1].element.ontology_iri for h in found]))
    return find(ledger, reference)


def _chosen_version(history: History, reference: str, version: int | None) -> Entry | None:
    if name := version_named(reference):
        if version not in (None, name.version):
            raise InputError(
                f"{reference} is version {name.version}, not {version}.",
                hint="Leave out --version.",
                code="bad-argument",
            )
        version = name.version
    if version is None:
        return None
    iri = history[0].element.ontology_iri
    if not 0 < version <= len(history):
        raise NotFoundError(f"{iri} has no version {version}. Its last is {len(history)}.")
    entry = history[version - 1]
    if entry.operation != "assert":
        raise InputError(
            f"{iri}: version {version} only {entry.operation}s it, and has no values.",
            hint="`ontopin history` shows which versions have them.",
            code="nothing-to-erase",
        )
    return entry


def _preview(
    ledger: Ledger, thing: Thing, scope: Scope | None, secret: Collection[NamedValue]
) -> EraseResult:
    (iri, (_, history, _), _), *others = thing.identities
    due = to_erase(history, scope, ledger)
    versions = {entry.version for entry in due}
    believed = {stretch.entry.version for stretch in Timeline(history).stretches()}
    values = {digest for entry in due for digest in values_of_version(entry, ledger)}
    by_key = groupby(sorted(set(secret)), lambda value: value.key)
    derived, referring = _neighbours(ledger, thing, versions if scope else None)
    return EraseResult(
        erased=len(due),
        element=iri,
        versions=tuple(sorted(versions)),
        retracted=scope is None and not is_retracted(history),
        still_believed=tuple(sorted(versions & believed)) if scope else (),
        secret={key: tuple(value.text for value in said) for key, said in by_key},
        sharing_values=tuple(
            entry.version
            for entry in with_text(history)
            if entry.version not in versions
            if not values.isdisjoint(values_of_version(entry, ledger))
        ),
        derived=derived,
        referring=referring,
        also=tuple(sorted(other.iri for other in others)),
        copies=tuple(c.iri for c in thing.copies if scope is None or c.digests & scope.secret),
    )


def _neighbours(
    ledger: Ledger, thing: Thing, versions: Collection[int] | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What derives from these versions of an element, or from any, and what refers to it."""
    iri, key = thing.identities[0].iri, thing.identities[0].stored.key
    reached = {each.stored.key for each in (*thing.identities, *thing.copies)}

    def is_erased(used: str) -> bool:
        if name := version_named(used):
            return name.identity_hash == key and (versions is None or name.version in versions)
        return used == iri

    derived: set[str] = set()
    referring: set[str] = set()
    for histories in in_batches(ledger, ledger.identities_mentioning([iri]) - reached):
        for entry in (entry for history in histories for entry in history):
            other = entry.element.ontology_iri
            if any(map(is_erased, entry.derived_from)):
                derived.add(other)
            edges = edges_of(other, entry.content, ledger.catalog_of(entry))
            if any(edge.target == iri for edge in edges):
                referring.add(other)
    return tuple(sorted(derived)), tuple(sorted(referring))
