"""`lineage`: what a version rests on and what was built on it, read a level at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

from pydantic import AwareDatetime, Field

from ...ontology.errors import InputError, NotFoundError
from ...ontology.names import quoted
from ..ledger.commits import Frozen, ProvenanceStamp, Source
from ..ledger.elements import Erasure
from ..ledger.entries import Entry, History, moment
from ..ledger.identity import VersionName, identity_hash, version_named
from ..ledger.timeline import Timeline, known_by
from .finding import find
from .known_histories import KnownHistories
from .ledger import KnownAt, Ledger, Point, Time
from .migrations import is_by_migration
from .statuses import Status, Statuses

Direction: TypeAlias = Literal["upstream", "downstream"]
Relation: TypeAlias = Literal["derived_from", "source", "agent", "binds"]

MAX_STEPS = 10_000

_ASK_AGAIN_FACTOR = 8


class LineageStep(Frozen):
    """A version, source or agent, and how it is reached from the step whose IRI is `parent`.

    `relation` always reads from the downstream end: a report is derived from its figures.
    """

    direction: Direction | None = None
    depth: int = 0
    parent: str | None = None
    relation: Relation | None = None
    role_name: str | None = None
    iri: str
    kind: Literal["version", "source", "agent"]
    label: str
    ontology_iri: str | None = None
    version: int | None = None
    commit: int | None = None
    sha256: str | None = None
    status: Status | None = None
    erasure: Erasure | None = Field(default=None, exclude_if=lambda erasure: erasure is None)
    changed_by: int | None = None
    """The later version that changed, ended, retracted or migrated this one."""
    changed_from: AwareDatetime | None = None
    """The valid time from which that later version applies."""
    is_absent: bool = False
    """True if its element does not exist at the valid time that was asked about."""
    ended_at: AwareDatetime | None = None
    """If it is absent, when it last ended, whether by `end` or by its own `valid_to`."""
    begins_at: AwareDatetime | None = None
    """If it is absent, when it next begins."""
    used: str | None = None
    """Downstream, the version of the parent that this one was derived from."""
    used_status: Status | None = None
    used_changed_from: AwareDatetime | None = None

    def absence(self) -> tuple[str, datetime | None] | None:
        """Why its element is absent, in words and a time, unless its status has said that."""
        if self.ended_at:
            is_said = (self.status, self.changed_from) == ("ended", self.ended_at)
            return None if is_said else ("ended", self.ended_at)
        if self.begins_at:
            return "begins", self.begins_at
        is_unsaid = self.is_absent and self.status in ("current", "corrected")
        return ("holds at no time", None) if is_unsaid else None


class Lineage(Frozen):
    """The root, then the steps away from it, nearest first. Each IRI is followed only once."""

    steps: tuple[LineageStep, ...]
    truncated: bool
    """Whether there were more steps than the limit."""


def agent_iri(namespace: str, agent: str) -> str:
    return f"{namespace}:agent:{quote(agent, safe='')}"


def lineage(
    ledger: Ledger,
    reference: str,
    *,
    direction: Direction | Literal["both"] = "both",
    depth: int | None = None,
    valid_at: Time | None = None,
    known_at: KnownAt | None = None,
    limit: int = MAX_STEPS,
) -> Lineage:
    """`reference` names an element, a version, a source or, by its IRI, an agent."""
    ways: list[Direction] = [w for w in ("upstream", "downstream") if direction in (w, "both")]
    if not ways:
        raise InputError(
            f"direction cannot be {quoted(direction)}.",
            hint="Give upstream, downstream or both.",
            code="bad-argument",
        )
    point = ledger.point(valid_at, known_at)
    walker = _LineageWalker(ledger, point, (point if valid_at is None else ledger.point()).valid)
    root = walker.root(reference)
    steps = [walker.step(root)]
    is_whole_element = version_named(reference) is None
    level = [_Waypoint(way, root, steps[0].iri, is_whole_element) for way in ways]
    followed = {(waypoint.direction, waypoint.iri) for waypoint in level}
    distance = 0
    while level and distance != depth:
        distance += 1
        room = limit - (len(steps) - 1)  # The root is not counted.
        hops = walker.hops(level, most=room + 1)
        next_level: list[_Waypoint] = []
        for hop in hops[:room]:
            step = walker.step_of(hop, distance)
            steps.append(step)
            if (hop.origin.direction, step.iri) not in followed:
                followed.add((hop.origin.direction, step.iri))
                next_level.append(_Waypoint(hop.origin.direction, hop.stop, step.iri))
        if len(hops) > room:
            return Lineage(steps=tuple(steps), truncated=True)
        level = next_level
    return Lineage(steps=tuple(steps), truncated=False)


class _Agent(NamedTuple):
    name: str


_Stop: TypeAlias = Entry | Source | _Agent
"""Anything that a lineage can reach."""


class _Waypoint(NamedTuple):
    """A stop from which the walk goes on."""

    direction: Direction
    stop: _Stop
    iri: str
    is_whole_element: bool = False
    """If true, a use of any version of the element counts as downstream of this stop."""


class _Hop(NamedTuple):
    origin: _Waypoint
    stop: _Stop
    relation: Relation
    role_name: str | None = None
    used: Entry | None = None


class _Use(NamedTuple):
    """A version that binds an element in a role or, with no `role_name`, is derived from it."""

    user: Entry
    iri: str
    """The IRI of the element or version that is used."""
    role_name: str | None = None


class _LineageWalker:
    """Walks between versions, sources and agents, as they were known at one time."""

    def __init__(self, ledger: Ledger, point: Point, now: int) -> None:
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._point = point
        self._histories = KnownHistories(ledger, point.known)
        self._statuses = Statuses(ledger, self._histories, now)

    def root(self, reference: str) -> _Stop:
        try:
            whole_history = find(self._ledger, reference, *self._point)
        except NotFoundError:
            name = reference.removeprefix(agent_iri(self._namespace, ""))
            # Skip validation, since a reference that is no IRI should simply not be found.
            source = Source.model_construct(iri=self._ledger.catalog.expand(reference))
            stop = source if name == reference else _Agent(unquote(name))
            if not self._downstream([_Waypoint("downstream", stop, reference)], most=1):
                raise
            return stop
        first = whole_history[0]
        history = self._histories.keep(first.identity_hash, whole_history)
        if not history:
            raise NotFoundError(f"{reference} was not known until commit {first.commit}.")
        if version_named(reference) is None:
            return _version_at(history, self._point.valid)
        if version := self._histories.version(reference):
            return version
        raise NotFoundError(f"there is no version {reference}. The last is {len(history)}.")

    def hops(self, level: Sequence[_Waypoint], most: int) -> list[_Hop]:
        """The first `most` hops from a level, with their histories and names loaded."""
        upstream = [waypoint for waypoint in level if waypoint.direction == "upstream"]
        hops = self._upstream(upstream, most)
        downstream = [waypoint for waypoint in level if waypoint.direction == "downstream"]
        if downstream and len(hops) < most:
            hops += self._downstream(downstream, most - len(hops))
        versions = [hop.stop for hop in hops if isinstance(hop.stop, Entry)]
        self._histories.load(version.identity_hash for version in versions)
        self._histories.names.load(version.element.ontology_iri for version in versions)
        return hops

    def step_of(self, hop: _Hop, depth: int) -> LineageStep:
        used_status, later = self._statuses.of(hop.used) if hop.used else (None, None)
        if later and isinstance(hop.stop, Entry) and is_by_migration(self._ledger, hop.stop):
            used_status = "migrated"  # What became of the element under its new id is no warning.
        return self.step(
            hop.stop,
            direction=hop.origin.direction,
            depth=depth,
            parent=hop.origin.iri,
            relation=hop.relation,
            role_name=hop.role_name,
            used=self._iri(hop.used) if hop.used else None,
            used_status=used_status,
            used_changed_from=_changed_from(hop.used, later),
        )

    def step(self, stop: _Stop, **place: Any) -> LineageStep:
        if isinstance(stop, Source):
            return LineageStep(
                **place, iri=stop.iri, kind="source", label=stop.iri, sha256=stop.sha256
            )
        if isinstance(stop, _Agent):
            iri = agent_iri(self._namespace, stop.name)
            return LineageStep(**place, iri=iri, kind="agent", label=stop.name)
        status, later = self._statuses.of(stop)
        return LineageStep(
            **place,
            iri=self._iri(stop),
            kind="version",
            label=self._histories.names(stop.element.ontology_iri),
            ontology_iri=stop.element.ontology_iri,
            version=stop.version,
            commit=stop.commit,
            status=status,
            erasure=self._ledger.erasure_of(stop),
            changed_by=later.version if later else None,
            changed_from=_changed_from(stop, later),
            **self._absence(stop),
        )

    def _absence(self, entry: Entry) -> dict[str, Any]:
        timeline, time = self._histories.timeline(entry.identity_hash), self._point.valid
        if timeline.at(time):
            return {}
        last = timeline.last_starting_before(time)
        ended_at, begins_at = last and moment(last.end), moment(timeline.next_change(time))
        return {"is_absent": True, "ended_at": ended_at, "begins_at": begins_at}

    def _upstream(self, waypoints: Sequence[_Waypoint], most: int) -> list[_Hop]:
        versions = [(each, each.stop) for each in waypoints if isinstance(each.stop, Entry)]
        self._histories.load(
            islice((key for _, entry in versions for key in _keys_used(entry)), most)
        )
        hops = (hop for waypoint, entry in versions for hop in self._rests_on(waypoint, entry))
        return list(islice(hops, most))

    def _rests_on(self, waypoint: _Waypoint, entry: Entry) -> Iterator[_Hop]:
        for iri in entry.derived_from:
            yield _Hop(waypoint, self._histories.version(iri) or Source(iri=iri), "derived_from")
        for role_name, _, iri in entry.content.roles:
            if history := self._histories(identity_hash(iri)):
                # A large run may commit a relator before one of its participants.
                known_then = known_by(history, max(entry.recorded_at, history[0].recorded_at))
                # Take the time when the relator was recorded, or the nearest at which it holds.
                time = min(max(entry.recorded_at, entry.valid_from), entry.valid_to - 1)
                yield _Hop(waypoint, _version_at(known_then, time), "binds", role_name)
        element = self._ledger.element(entry)
        stamps = [element.provenance]
        if element.origin:
            stamps.append(element.origin.provenance)
        for source in dict.fromkeys(source for stamp in stamps for source in stamp.sources):
            yield _Hop(waypoint, source, "source")
        for agent in dict.fromkeys(stamp.agent for stamp in stamps):
            yield _Hop(waypoint, _Agent(agent), "agent")

    def _downstream(self, waypoints: Sequence[_Waypoint], most: int) -> list[_Hop]:
        recorded = list(islice((hop for w in waypoints for hop in self._recorded_under(w)), most))
        room = most - len(recorded)
        iris = {iri for waypoint in waypoints if (iri := _mentioned_as(waypoint.stop))}
        # A mention may be a plain link, which is no step, so ask again if too few are steps.
        asked = room
        while room:
            keys = self._ledger.identities_mentioning(iris, asked)
            uses = self._uses_by(keys)
            hops = list(islice((hop for w in waypoints for hop in self._built_on(w, uses)), room))
            if len(hops) == room or len(keys) < asked:
                return recorded + hops
            asked *= _ASK_AGAIN_FACTOR
        return recorded

    def _recorded_under(self, waypoint: _Waypoint) -> Iterator[_Hop]:
        """The versions in the commits that name a source or an agent."""
        if isinstance(waypoint.stop, Entry):
            return
        for commit in self._ledger.commits():
            if relation := _relation_in(commit.provenance, waypoint.stop):
                for entry in known_by(self._ledger.entries(commit), self._point.known):
                    yield _Hop(waypoint, entry, relation)

    def _uses_by(self, keys: set[str]) -> dict[str, list[_Use]]:
        """Group these elements' uses by the identity hash of what is used, in order of IRI."""
        self._histories.load(keys)
        histories = filter(None, map(self._histories, keys))
        uses: defaultdict[str, list[_Use]] = defaultdict(list)
        for history in sorted(histories, key=lambda history: history[0].element.ontology_iri):
            # The retraction of a moved element names its successor, but does not rest on it.
            users = (entry for entry in history if entry.operation != "retract")
            derivations = (_Use(entry, iri) for entry in users for iri in entry.derived_from)
            for use in *derivations, *_bindings(history, self._point.valid):
                uses[_key_of(use.iri)].append(use)
        return uses

    def _built_on(self, waypoint: _Waypoint, uses: dict[str, list[_Use]]) -> Iterator[_Hop]:
        stop, iri = waypoint.stop, _mentioned_as(waypoint.stop)
        if iri is None:
            return
        by_iri = self._meant_by(stop, waypoint.is_whole_element) if isinstance(stop, Entry) else {}
        for use in uses.get(identity_hash(iri), ()):
            if use.role_name is not None:
                yield _Hop(waypoint, use.user, "binds", use.role_name)
            # A derivation from an element that was not yet pinned names the element's own IRI.
            elif (use.iri == iri or use.iri in by_iri) and not self._is_rewrite(use.user):
                yield _Hop(waypoint, use.user, "derived_from", used=by_iri.get(use.iri))

    def _meant_by(self, entry: Entry, is_whole_element: bool) -> dict[str, Entry]:
        """By IRI. A migration's rewrite of a version was not built on it, but stands for it."""
        key = entry.identity_hash
        versions = self._histories(key) if is_whole_element else [entry]
        meant = {self._iri(version): version for version in versions}
        for rewrite in self._histories.rewrites(key).values():
            if rewrite.derived_from[0] in meant:
                meant[self._iri(rewrite)] = rewrite
        return meant

    def _is_rewrite(self, entry: Entry) -> bool:
        return entry.version in self._histories.rewrites(entry.identity_hash)

    def _iri(self, entry: Entry) -> str:
        return VersionName(self._namespace, entry.identity_hash, entry.version).iri


def _changed_from(entry: Entry | None, later: Entry | None) -> datetime | None:
    return moment(max(later.valid_from, entry.valid_from)) if entry and later else None


def _version_at(history: History, time: int) -> Entry:
    """The version that holds at this time, or else the last assertion."""
    timeline = Timeline(history)
    stretch = timeline.at(time) or timeline.last_starting_before()
    assertions = (entry for entry in reversed(history) if entry.operation == "assert")
    return stretch.entry if stretch else next(assertions, history[-1])


def _bindings(relator: History, time: int) -> Iterator[_Use]:
    """Each participant's roles in the version that holds, or else in the last one to bind it."""
    roles_of: dict[str, tuple[Entry, set[str]]] = {}
    for entry in *relator, _version_at(relator, time):
        roles: defaultdict[str, set[str]] = defaultdict(set)
        for binding in entry.content.roles:
            roles[binding.participant].add(binding.role_name)
        roles_of |= {participant: (entry, names) for participant, names in roles.items()}
    for participant, (entry, role_names) in roles_of.items():
        yield from (_Use(entry, participant, name) for name in sorted(role_names))


def _keys_used(entry: Entry) -> Iterator[str]:
    yield from (name.identity_hash for iri in entry.derived_from if (name := version_named(iri)))
    yield from (identity_hash(binding.participant) for binding in entry.content.roles)


def _key_of(iri: str) -> str:
    version = version_named(iri)
    return version.identity_hash if version else identity_hash(iri)


def _mentioned_as(stop: _Stop) -> str | None:
    if isinstance(stop, Entry):
        return stop.element.ontology_iri
    return stop.iri if isinstance(stop, Source) else None


def _relation_in(stamp: ProvenanceStamp, stop: Source | _Agent) -> Relation | None:
    if isinstance(stop, _Agent):
        return "agent" if stamp.agent == stop.name else None
    return "source" if any(source.iri == stop.iri for source in stamp.sources) else None
