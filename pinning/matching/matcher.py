"""Deciding which element each row of an extract is about, and giving the row that identity."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from ...ontology.names import local_name
from ..feeds.folding import Folder
from ..intake.naming import element_of, identified
from ..ledger.batching import batches
from ..ledger.contents import repointed
from ..ledger.entries import FUTURE, PAST, Content, Element
from ..ledger.identity import Name, identity_hash, short_reference, source_id
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.payload import links
from ..ledger.records import Claim
from ..ledger.timeline import Timeline, is_retracted
from ..pins.element import PlanError
from ..pins.whole_records import bound
from ..ports.index import Filing, Index
from ..ports.members import Members
from ..ports.stage import Renaming, Stage
from ..read.migrations import is_displaced
from .keys import MatchKeys
from .moves import Match, Moves, homes_and_judged
from .values import Key, ValueFinder

_NAMES_LISTED = 5


class Matcher:
    """For one extract, whose records were read with the feed's own ids."""

    def __init__(
        self,
        keys: MatchKeys,
        stage: Stage,
        folder: Folder,
        members: Members,
        open_index: Callable[[Filing], Index],
        moves: Moves,
    ) -> None:
        self._matched_count = 0
        self._keys = keys
        self._stage = stage
        self._folder = folder
        self._catalog = catalog = folder.catalog
        self._members = members
        self._moves = moves
        self._own_starts = tuple(keys.own_name(kind, "", catalog).iri for kind in keys.by_kind)

        def finder(kind: str, iris: tuple[str, ...]) -> ValueFinder:
            return ValueFinder(folder, open_index, kind, iris)

        self._finder = cache(finder)

    def match(self, as_of: int, reject: Callable[[PlanError], object]) -> int:
        """Change the claims on the stage, so that they are about the elements that they match.

        Returns how many rows are about another source's element.
        """
        stage, has_derived_identities = self._stage, False
        for batch in stage.in_order():
            rows = {key: claims for key, claims in batch.items() if self._is_own(claims[0])}
            has_derived_identities |= len(rows) < len(batch)
            stage.rename(list(self._renamings(rows, as_of, reject)))
        for keys in stage.renamed_alike():
            claims = [claim for each in stage.claims(keys).values() for claim in each]
            self._reject_rivals(claims, stage.renamings(keys), reject)
        for batch in stage.in_order() if has_derived_identities else ():
            self._rename_derived(batch)
        stage.rewrite(self._rewritten)
        return self._matched_count

    def retry_others(self, others: Collection[MatchKeys], as_of: int) -> None:
        """This extract may bring the elements that other feeds' unmatched rows have waited for."""
        for keys in others:
            if self._members.has_unmatched(keys.feed):
                time = max([as_of, *self._folder.extracts(keys.feed).times[-1:]])
                for kind, iris in keys.by_kind.items():
                    if iris:
                        self._retry(keys.feed, kind, iris, time)

    def homes(self, owns: Sequence[Name]) -> list[Name]:
        found = self._found([own.key for own in owns])
        return [found[own.key].element if own.key in found else own for own in owns]

    def is_own(self, element: Element) -> bool:
        return element.ontology_iri.startswith(self._own_starts)

    def _is_own(self, claim: Claim) -> bool:
        return claim.operation == "assert" and self.is_own(claim.element)

    def _kind(self, claim: Claim) -> str:
        return self._catalog.layout(*claim.content.types).home.owner

    def _renamings(
        self, rows: Mapping[str, list[Claim]], as_of: int, reject: Callable[[PlanError], object]
    ) -> Iterator[Renaming]:
        """A judgement comes first, then the match that the row has, and then its values."""
        homes, judged = homes_and_judged(self._members, self._folder.ledger, rows)
        unmatched: defaultdict[str, dict[str, list[Claim]]] = defaultdict(dict)
        for key, claims in rows.items():
            own, home = Name.of(claims[0].element), homes.get(key)
            if key in judged:
                yield Renaming(key, judged[key], home, (key,), is_judged=True)
            elif home and home != own:
                yield Renaming(key, home, home, (key,))
            else:
                unmatched[self._kind(claims[0])][key] = claims
        for kind, some in unmatched.items():
            by_values = self._by_values(kind, some, as_of)
            withdrawn = self._withdrawn([key for key in some if by_values[key] and key in homes])
            for key, found in (by_values | {key: set[Name]() for key in withdrawn}).items():
                own = Name.of(some[key][0].element)
                if len(found) > 1:
                    reject(self._ambiguity(kind, found, some[key]))
                element = next(iter(found)) if len(found) == 1 else own
                yield Renaming(key, element, homes.get(key), (key,), is_rejected=len(found) > 1)

    def _withdrawn(self, keys: Collection[str]) -> list[str]:
        """A row whose own element was retracted or erased must not come back under another id."""
        ledger = self._folder.ledger
        histories = ledger.histories(keys).items()
        return [key for key, h in histories if is_retracted(h) and not is_displaced(h, ledger)]

    def _by_values(
        self, kind: str, rows: Mapping[str, list[Claim]], as_of: int
    ) -> dict[str, set[Name]]:
        if not (iris := self._keys.by_kind[kind]):
            return {key: set() for key in rows}
        finder = self._finder(kind, iris)
        keys = {key: finder.keys_in(_row_at(c, as_of).content.payload) for key, c in rows.items()}
        givers = finder.givers([k for each in keys.values() for k in each], as_of, self._keys.feed)
        found = {key: {n for k in each for n in givers.get(k, ())} for key, each in keys.items()}
        # Another source's row may have joined this row's own element.
        return {key: {name for name in names if name.key != key} for key, names in found.items()}

    def _ambiguity(self, kind: str, found: Collection[Name], claims: list[Claim]) -> PlanError:
        by = " and ".join(map(local_name, self._keys.by_kind[kind]))
        names = sorted(short_reference(name.iri, self._catalog.namespace) for name in found)
        more = ", ..." if len(names) > _NAMES_LISTED else ""
        problem = f"its {by} fits {len(names)} elements: {', '.join(names[:_NAMES_LISTED])}{more}."
        return PlanError("ambiguous-match", problem, self._advice(claims[0], names[0]), *claims)

    def _reject_rivals(
        self,
        claims: list[Claim],
        renamings: Mapping[str, Renaming],
        reject: Callable[[PlanError], object],
    ) -> None:
        name = short_reference(next(iter(renamings.values())).element.iri, self._catalog.namespace)
        ids = dict.fromkeys(source_id(claim.element.object_id or "") for claim in claims)
        problem = f"the rows {', '.join([*ids][:_NAMES_LISTED])} all match {name}."
        reject(PlanError("matched-twice", problem, self._advice(claims[-1], "--none"), *claims))
        owns = {claim.identity_hash: Name.of(claim.element) for claim in claims}
        self._stage.rename(
            [
                r._replace(element=r.was or owns[key], is_rejected=True)
                for key, r in renamings.items()
            ]
        )

    def _advice(self, claim: Claim, verdict: str) -> str:
        id = source_id(claim.element.object_id or "")
        if verdict == "--none":  # The store may not know the row yet, and so not its Kind.
            id = f"{local_name(self._kind(claim))}/{id}"
        command = shlex.join(["ontopin", "match", self._keys.feed, id, verdict])
        return f"Mend the values, or decide it, as in `{command}`."

    def _rename_derived(self, batch: Mapping[str, list[Claim]]) -> None:
        """A relator's identity follows its participants, which the stage gives before it."""
        claims = [each[0] for each in batch.values() if not self._is_own(each[0])]
        found = self._found({identity_hash(iri) for claim in claims for iri in _targets(claim)})
        renamings: list[Renaming] = []
        for claim in claims:
            content, via = self._followed(claim, found)
            if via and (content.roles or claim.element.kind != "relator"):
                element = Name.of(identified(self._catalog, claim.element, content))
                if element.iri != claim.element.ontology_iri or claim.element.kind == "relator":
                    renamings.append(Renaming(claim.identity_hash, element, None, via))
                    found[claim.identity_hash] = renamings[-1]
        self._stage.rename(renamings)

    def _rewritten(self, claims: Sequence[Claim]) -> Iterator[Claim]:
        keys = {identity_hash(iri) for claim in claims for iri in _targets(claim)}
        found = self._found(keys | {claim.identity_hash for claim in claims})
        # A link may have named a row's id before the row came, and must follow it too.
        awaited = self._members.referrers([key for key, r in found.items() if r.was is None])
        for claim in claims:
            renaming, own = found.get(claim.identity_hash), None
            if renaming and renaming.is_rejected:
                continue
            if renaming and self._is_own(claim):
                own = Name.of(claim.element)
                is_matched = renaming.element != own
                self._matched_count += is_matched
                is_awaited = is_matched and own.key in awaited and not renaming.is_judged
                if is_awaited or renaming.was not in (None, renaming.element):
                    match = Match(self._keys.feed, own, renaming.element, renaming.is_judged)
                    self._moves.add(match._replace(was=renaming.was))
            yield self._claim_about(claim, renaming, found)._replace(own=own, key=None)

    def _claim_about(
        self, claim: Claim, renaming: Renaming | None, found: Mapping[str, Renaming]
    ) -> Claim:
        content, via = self._followed(claim, found)
        catalog = self._catalog
        if via:
            iris = (found.get(identity_hash(iri)) or iri for iri in claim.derived_from)
            claim = claim._replace(
                content=content,
                links=tuple(links(content.payload.values(), content.types, catalog)),
                derived_from=tuple(
                    sorted({i if isinstance(i, str) else i.element.iri for i in iris})
                ),
                via=via,
            )
        if renaming is None:
            return claim
        layout = catalog.layout(*content.types)
        return claim._replace(element=element_of(catalog, layout, *renaming.element))

    def _followed(
        self, claim: Claim, found: Mapping[str, Renaming]
    ) -> tuple[Content, tuple[str, ...]]:
        """The claim's content with the matched elements in place of own ids, and those own ids."""
        new_iris: dict[str, str] = {}
        via: set[str] = set()
        for iri in _targets(claim):
            if renaming := found.get(identity_hash(iri)):
                new_iris[iri] = renaming.element.iri
                via.update(renaming.via)
            elif iri.startswith(self._own_starts):
                via.add(identity_hash(iri))
        content = repointed(claim.content, new_iris, self._catalog) if new_iris else claim.content
        return content, tuple(sorted(via))

    def _found(self, keys: Collection[str]) -> dict[str, Renaming]:
        """An id that has no row in this extract keeps the match that it has."""
        found = self._stage.renamings(keys)
        missing = [key for key in keys if key not in found]
        homes, judged = homes_and_judged(self._members, self._folder.ledger, missing)
        return found | {key: Renaming(key, at, at, (key,)) for key, at in (homes | judged).items()}

    def _retry(self, feed: str, kind: str, iris: tuple[str, ...], time: int) -> None:
        finder = self._finder(kind, iris)
        offers: defaultdict[Name, set[Name]] = defaultdict(set)
        for batch in self._stage.in_order():
            brought: defaultdict[Key, set[Name]] = defaultdict(set)
            for claims in batch.values():
                claim = _row_at(claims, time)
                if _holds_at(claim, time) and self._kind(claim) == kind:
                    for key in finder.keys_in(claim.content.payload):
                        brought[key].add(Name.of(claim.element))
            for own, keys in self._waiting(finder, feed, brought, time):
                offers[own].update(name for key in keys for name in brought.get(key, ()))
                if offers[own]:
                    stored = finder.givers(keys, time, feed)
                    offers[own].update(name for key in keys for name in stored.get(key, ()))
        rivals: defaultdict[Name, list[Name]] = defaultdict(list)
        for own, names in offers.items():
            if len(others := names - {own}) == 1:
                rivals[others.pop()].append(own)
        for elements in batches(rivals, BATCH_ELEMENTS):
            keys = [element.key for element in elements]
            taken = self._members.some_of(feed, FUTURE, keys)
            absent = self._absent(keys, time)
            for element in elements:
                own, *others = rivals[element]
                is_taken = element.key in taken and taken[element.key].said
                if not (others or is_taken or element.key in absent):
                    self._moves.add(Match(feed, own, element, was=own))

    def _absent(self, keys: Collection[str], time: int) -> set[str]:
        """Those for which this extract has only patches, and which nothing else makes present."""
        patched = {
            key for key, claims in self._stage.claims(keys).items() if claims[0].patched is not None
        }
        histories = self._folder.ledger.histories(patched)
        return {key for key in patched if not Timeline(histories.get(key, ())).at(time)}

    def _waiting(
        self, finder: ValueFinder, feed: str, brought: Collection[Key], time: int
    ) -> Iterator[tuple[Name, list[Key]]]:
        """The feed's unmatched rows that may have any of these keys, each with its keys."""
        candidates = finder.candidates(brought)
        homes = self._members.homes(candidates)
        keys = {key for key, home in homes.items() if home.key == key}
        keys -= self._members.judgements(keys).keys()
        for sources in self._folder.each(sorted(keys.difference(self._withdrawn(keys)))):
            yield homes[sources.key], finder.keys_of_feed(sources, feed, time)


def _row_at(claims: Sequence[Claim], time: int) -> Claim:
    """Of an element's rows, the one that holds then, or else the last."""
    in_order = sorted(claims, key=lambda claim: bound(claim.valid_from, PAST))
    return next((c for c in reversed(in_order) if _holds_at(c, time)), in_order[-1])


def _holds_at(claim: Claim, time: int) -> bool:
    is_within = bound(claim.valid_from, PAST) <= time < bound(claim.valid_to, FUTURE)
    return is_within and claim.operation == "assert"


def _targets(claim: Claim) -> list[str]:
    participants = (binding.participant for binding in claim.content.roles)
    return [*participants, *(link.target for link in claim.links), *claim.derived_from]
