"""What a version rests on, and what was built on it."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

from pydantic import AwareDatetime

from ...ontology.errors import InputError, NotFoundError
from ..model.commits import Frozen, ProvenanceStamp, Source
from ..model.entries import Entry, History, moment
from ..model.identity import VersionName, identity_hash, short_reference, version_named
from ..model.timeline import Timeline, known_by
from .ledger import KnownAt, Ledger, Point

Direction: TypeAlias = Literal["upstream", "downstream"]
Relation: TypeAlias = Literal["derived_from", "source", "agent", "binds"]
Status: TypeAlias = Literal["current", "corrected", "ended", "retracted"]

MAX_STEPS = 10_000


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
    changed_by: int | None = None
    """The later version that corrected, ended or retracted this one."""
    changed_from: AwareDatetime | None = None
    """The valid time from which it did so."""
    used: str | None = None
    """Downstream, the version of the parent that this one was derived from."""
    used_status: Status | None = None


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
    known_at: KnownAt | None = None,
    limit: int = MAX_STEPS,
) -> Lineage:
    """`reference` names an element, a version, a source or, by its IRI, an agent."""
    ways: list[Direction] = [w for w in ("upstream", "downstream") if direction in (w, "both")]
    if not ways:
        raise InputError("direction is upstream, downstream or both.")
    graph = _Graph(ledger, ledger.point(None, known_at))
    root = graph.root(reference)
    steps = [graph.step(_Link(root))]
    pending = deque((way, root, steps[0]) for way in ways)
    followed = {(way, steps[0].iri) for way in ways}
    while pending:
        way, node, parent = pending.popleft()
        if depth is not None and parent.depth >= depth:
            break
        is_whole_element = node is root and version_named(reference) is None
        links = graph.above(node) if way == "upstream" else graph.below(node, is_whole_element)
        for link in links:
            if len(steps) > limit:
                return Lineage(steps=tuple(steps), truncated=True)
            step = graph.step(link, direction=way, depth=parent.depth + 1, parent=parent.iri)
            steps.append(step)
            if (way, step.iri) not in followed:
                followed.add((way, step.iri))
                pending.append((way, link.node, step))
    return Lineage(steps=tuple(steps), truncated=False)


class _Agent(NamedTuple):
    name: str


_Node: TypeAlias = Entry | Source | _Agent


class _Link(NamedTuple):
    node: _Node
    relation: Relation | None = None
    role_name: str | None = None
    used: Entry | None = None


class _Graph:
    """The links between versions, sources and agents, as they were known at one time."""

    def __init__(self, ledger: Ledger, point: Point) -> None:
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._point = point
        self._histories: dict[str, History] = {}

    def root(self, reference: str) -> _Node:
        try:
            first = self._ledger.find(reference)[0]
        except NotFoundError:
            name = reference.removeprefix(agent_iri(self._namespace, ""))
            # Unchecked, since a reference that is no IRI is simply not found.
            source = Source.model_construct(iri=self._ledger.catalog.expand(reference))
            node = source if name == reference else _Agent(unquote(name))
            if next(self.below(node), None) is None:
                raise
            return node
        history = self._history(first.identity_hash)
        if not history:
            raise NotFoundError(f"{reference} was not known until commit {first.commit}.")
        if version_named(reference) is None:
            return _holding(history, self._point.valid)
        if version := self._version(reference):
            return version
        raise NotFoundError(f"there is no version {reference}. The last is {len(history)}.")

    def above(self, node: _Node) -> Iterator[_Link]:
        if not isinstance(node, Entry):
            return
        for iri in node.derived_from:
            yield _Link(self._version(iri) or Source(iri=iri), "derived_from")
        self._load(identity_hash(binding.participant) for binding in node.content.roles)
        for role_name, _, iri in node.content.roles:
            if history := self._history(identity_hash(iri)):
                # A large run may commit a relator before one of its participants.
                then = known_by(history, max(node.recorded_at, history[0].recorded_at))
                time = min(max(node.recorded_at, node.valid_from), node.valid_to - 1)
                yield _Link(_holding(then, time), "binds", role_name)
        element = self._ledger.element(node)
        stamps = [element.provenance, *([element.origin.provenance] if element.origin else [])]
        for source in dict.fromkeys(source for stamp in stamps for source in stamp.sources):
            yield _Link(source, "source")
        for agent in dict.fromkeys(stamp.agent for stamp in stamps):
            yield _Link(_Agent(agent), "agent")

    def below(self, node: _Node, of_any_version: bool = False) -> Iterator[_Link]:
        if isinstance(node, Entry):
            yield from self._built_on(node, of_any_version)
            return
        for commit in self._ledger.commits():
            if relation := _relation_in(commit.provenance, node):
                entries = known_by(self._ledger.entries(commit), self._point.known)
                self._load(entry.identity_hash for entry in entries)
                yield from (_Link(entry, relation) for entry in entries)
        if isinstance(node, Source):
            for history in self._mentioning(node.iri):
                yield from (_Link(e, "derived_from") for e in history if node.iri in e.derived_from)

    def step(self, link: _Link, **place: Any) -> LineageStep:
        node = link.node
        place |= {"relation": link.relation, "role_name": link.role_name}
        if isinstance(node, Source):
            return LineageStep(
                **place, iri=node.iri, kind="source", label=node.iri, sha256=node.sha256
            )
        if isinstance(node, _Agent):
            iri = agent_iri(self._namespace, node.name)
            return LineageStep(**place, iri=iri, kind="agent", label=node.name)
        status, later = self._fate(node)
        return LineageStep(
            **place,
            iri=self._iri(node),
            kind="version",
            label=short_reference(node.element.ontology_iri, self._namespace),
            ontology_iri=node.element.ontology_iri,
            version=node.version,
            commit=node.commit,
            status=status,
            changed_by=later.version if later else None,
            changed_from=moment(max(later.valid_from, node.valid_from)) if later else None,
            used=self._iri(link.used) if link.used else None,
            used_status=self._fate(link.used)[0] if link.used else None,
        )

    def _built_on(self, node: Entry, of_any_version: bool) -> Iterator[_Link]:
        iri = node.element.ontology_iri
        versions = self._history(node.identity_hash) if of_any_version else [node]
        # The bare IRI is left by a derivation from something that was pinned only later.
        used = {self._iri(version): version for version in versions} | {iri: None}
        for history in self._mentioning(iri):
            for entry in history:
                for source in filter(used.__contains__, entry.derived_from):
                    yield _Link(entry, "derived_from", used=used[source])
            if binding := [entry for entry in history if _roles_of(iri, entry)]:
                relator = _holding(history, self._point.valid)
                relator = relator if relator in binding else binding[-1]
                yield from (_Link(relator, "binds", role) for role in _roles_of(iri, relator))

    def _fate(self, entry: Entry) -> tuple[Status, Entry | None]:
        """A retraction outweighs a correction, and a correction an end."""
        later = [
            other
            for other in self._history(entry.identity_hash)[entry.version :]
            if other.valid_from < entry.valid_to and entry.valid_from < other.valid_to
        ]
        fates: dict[str, Status] = {"retract": "retracted", "assert": "corrected", "end": "ended"}
        for operation, status in fates.items():
            for other in later:
                if other.operation == operation and (
                    operation != "assert" or other.content != entry.content
                ):
                    return status, other
        return "current", None

    def _mentioning(self, iri: str) -> list[History]:
        self._keep(found := self._ledger.mentioning([iri]))
        in_order = sorted(found, key=lambda key: found[key][0].element.ontology_iri)
        return [self._histories[key] for key in in_order]

    def _version(self, iri: str) -> Entry | None:
        name = version_named(iri)
        history = self._history(name.identity_hash) if name else []
        return history[name.version - 1] if name and name.version <= len(history) else None

    def _history(self, key: str) -> History:
        self._load([key])
        return self._histories[key]

    def _load(self, keys: Iterable[str]) -> None:
        if missing := {key for key in keys if key not in self._histories}:
            self._keep({key: [] for key in missing} | self._ledger.histories(missing))

    def _keep(self, histories: Mapping[str, History]) -> None:
        self._histories |= {key: known_by(h, self._point.known) for key, h in histories.items()}

    def _iri(self, entry: Entry) -> str:
        return VersionName(self._namespace, entry.identity_hash, entry.version).iri


def _holding(history: History, time: int) -> Entry:
    """The version that holds at this time, or else the last that said anything."""
    timeline = Timeline(history)
    stretch = timeline.at(time) or timeline.last_starting_before()
    assertions = (entry for entry in reversed(history) if entry.operation == "assert")
    return stretch.entry if stretch else next(assertions, history[-1])


def _roles_of(iri: str, relator: Entry) -> list[str]:
    return sorted({b.role_name for b in relator.content.roles if b.participant == iri})


def _relation_in(stamp: ProvenanceStamp, node: Source | _Agent) -> Relation | None:
    if isinstance(node, _Agent):
        return "agent" if stamp.agent == node.name else None
    return "source" if any(source.iri == node.iri for source in stamp.sources) else None
