"""The few elements that a selective query can reach from the IRIs and texts that it names.

Take `?job :employee <ann> ; :salary ?pay`. Only Ann, and the elements that mention her, can give a
triple that fits the first pattern. Their triples say what ?job can be, and only those elements can
give a triple that fits the second. On these elements alone, the query has its whole answer.

This may find too much, but never too little. Where it cannot tell, it gives up.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TypeAlias

from ...ontology.sparql.syntax import (
    Block,
    Exists,
    Group,
    Node,
    Path,
    Query,
    TriplePattern,
    Union,
    Values,
    Variable,
    parts_of,
)
from ...ontology.terms import Literal, Term, Triple, is_blank
from ...ontology.vocabulary import PIN, PROV, RDF, RDFS, XSD, is_language_term
from ...pinning.ledger.entries import History
from ...pinning.ledger.identity import identity_hash
from ...pinning.ledger.timeline import known_by
from ...pinning.read.entailment import Entailment
from ...pinning.read.situations import CONCERNS, STANDS_IN
from ..read_model.reading import Reading
from .preparing import Prepared
from .prov import Provenance
from .scope import Scope
from .span import Span

# Past this, making a view is soon the cheaper way, since the next query can use it too.
_MOST_ELEMENTS = 1_000
_MOST_LOADS = 200
_MOST_TEXTS = 5  # No index finds a text, so each costs a pass over the entries.
_TEXT = '"'
"""Starts the name of a string, whatever its language."""
_OTHER_LITERAL = "^"
"""Stands for all the others, since the engine takes some that differ for the same."""

_Candidates: TypeAlias = dict[Node, set[str]]
"""For some variables, all the values that they can have in a solution that matters."""


class Reached(NamedTuple):
    histories: list[History]
    commits: set[int]
    """The numbers of those whose provenance is needed."""


class _TooWideError(Exception):
    pass


def reached_by(reading: Reading, asked: Prepared, span: Span, known: int) -> Reached | None:
    """`None` unless a few elements and commits are enough."""
    ledger = reading.ledger
    scope, catalog, head = Scope.needed_by(asked.sight), ledger.catalog, ledger.head_at(known)
    last = head.commit if head else 0
    if (
        asked.tree.form == "DESCRIBE"
        or scope.has_graphs
        or asked.request["relations"]  # An omission by any relator at all refuses the query.
        or len(catalog.entailment.consequences(RDF.type)) > 1
        # Finding the sources' own ids reads every mark.
        or any(Provenance(ledger, scope).source_ids(0, last))
    ):
        return None
    try:
        reach = _Reach(reading, scope, span, known, last)
        reach.query(asked.tree, {Variable(name): {iri} for name, iri in asked.bindings.items()})
    except (_TooWideError, RecursionError):
        return None
    return Reached(list(reach.histories.values()), reach.commits | reach.authors)


class _Reach:
    def __init__(self, reading: Reading, scope: Scope, span: Span, known: int, commit: int) -> None:
        self.histories: dict[str, History] = {}
        self.commits: set[int] = set()
        self.authors: set[int] = set()
        """The commits whose agents are needed, if nothing else of them."""
        self._ledger = ledger = reading.ledger
        self._entries = reading.entries
        self._holders: dict[str, set[str]] = {}
        """For each text that was looked for, the identity hashes of the elements that have it."""
        self._scope = scope
        self._span = span
        self._known, self._commit = known, commit
        self._entailment = Entailment(ledger, known)
        self._provenance = Provenance(ledger, scope)
        self._version = re.compile(re.escape(ledger.catalog.namespace) + ":entry:([0-9a-f]+)/")
        self._commit_iri = re.compile(re.escape(ledger.catalog.namespace) + ":commit:([0-9]{1,18})")
        self._triples = defaultdict[str, set[tuple[str, str]]](set)
        """By predicate, the subjects and values that the elements so far give at any time."""
        self._situations: set[str] = set()
        self._agents: set[str] = set()
        """Those whom the commits and versions so far describe."""
        self._loads = count(1)
        self._fresh = (Variable(f" {number}") for number in count())

    def query(self, query: Query, given: _Candidates) -> None:
        self._group(query.where, given)
        for exists in parts_of(replace(query, where=Group()), Exists, outside=Exists):
            self._group(exists.group, {})

    def _group(self, group: Group, given: _Candidates) -> None:
        """Triples and VALUES are joined, so each narrows the others, and any nested group."""
        candidates = dict(given)
        steps: list[TriplePattern] = []
        for part in group.patterns:
            if isinstance(part, TriplePattern):
                steps += self._steps(part.subject, part.predicate, part.value)
            elif isinstance(part, Values):
                candidates |= _candidates_in(part)
        if len(steps) > _MOST_LOADS:
            raise _TooWideError
        steps.sort(key=lambda step: isinstance(step.value, Literal))  # IRIs are sooner found.
        while steps:
            steps.remove(self._take_one_of(steps, candidates))
        # What OPTIONAL, MINUS or EXISTS finds matters for all that the patterns before it bind.
        before: _Candidates = {}
        for part in group.patterns:
            if isinstance(part, TriplePattern | Values):
                ends = (
                    _candidates_in(part) if isinstance(part, Values) else (part.subject, part.value)
                )
                before |= {end: candidates[end] for end in ends if end in candidates}
            elif isinstance(part, Union):
                for branch in part.groups:
                    self._group(branch, candidates)
            elif isinstance(part, Query):
                self.query(part, {})
            elif not isinstance(part, Block):
                for exists in parts_of(part, Exists, outside=Exists):
                    self._group(exists.group, before)
            elif part.keyword != "GRAPH":  # That can only be the model, which is loaded whole.
                self._group(part.group, before)

    def _steps(
        self, start: Node, path: str | Variable | Path, end: Node
    ) -> Iterator[TriplePattern]:
        if not isinstance(path, Path):
            yield TriplePattern(start, path, end)
        elif path.operator == "^":
            yield from self._steps(end, path.steps[0], start)
        elif path.operator == "/":
            nodes = [start, *(next(self._fresh) for _ in path.steps[1:]), end]
            for one, step, other in zip(nodes, path.steps, nodes[1:], strict=False):
                yield from self._steps(one, step, other)
        else:
            raise _TooWideError

    def _take_one_of(self, steps: list[TriplePattern], candidates: _Candidates) -> TriplePattern:
        """Load all that can fit one of the steps, and narrow the candidates by it."""
        for is_forward in True, False:
            for step in steps:
                subjects, values = (_of(end, candidates) for end in (step.subject, step.value))
                predicate = step.predicate if isinstance(step.predicate, str) else None
                ends = subjects if is_forward else values
                load = self._load_about if is_forward else self._load_pointing_at
                if ends is None or any(map(is_blank, ends)) or not load(ends, predicate):
                    continue
                fitting = [
                    (subject, value)
                    for iri in ([predicate] if predicate else self._triples)
                    for subject, value in self._triples[iri]
                    if (subjects is None or subject in subjects)
                    and (values is None or value in values)
                ]
                candidates[step.subject] = {subject for subject, _ in fitting}
                candidates[step.value] = {value for _, value in fitting}
                return step
        raise _TooWideError

    def _load_about(self, subjects: set[str], predicate: str | None) -> bool:
        iris = {name for name in subjects if not name.startswith((_TEXT, _OTHER_LITERAL))}
        # Any commit or version may say more about an agent, and no index finds those.
        agents = {iri for iri in iris if iri.startswith(f"{self._ledger.catalog.namespace}:agent:")}
        is_of_name = predicate in (RDFS.label, RDF.type)
        if agents and not (is_of_name and agents <= self._agents):
            return False
        with_mentions = self._may_come_from_others(predicate)
        return self._load_commits(iris) and self._load(iris, with_mentions=with_mentions)

    def _load_pointing_at(self, values: set[str], predicate: str | None) -> bool:
        """Only links, roles and texts can be found by their value."""
        if predicate is None or _OTHER_LITERAL in values or RDF.nil in values:
            return False
        is_own = predicate in PROV or predicate in PIN or is_language_term(predicate)
        if is_own and predicate not in (PROV.specializationOf, PIN.believedVersion):
            return False
        texts = {value for value in values if value.startswith(_TEXT)}
        return self._load_holders(texts, predicate) and self._load(
            values - texts, with_mentions=True
        )

    def _load_holders(self, texts: set[str], predicate: str) -> bool:
        """Load the elements that have these texts among their values."""
        if not texts:
            return True
        grounds = self._ledger.catalog.entailment.grounds(predicate)
        may_be_a_state = any(ground.property == PIN.state for ground in grounds)
        if may_be_a_state or len(texts | self._holders.keys()) > _MOST_TEXTS:
            return False
        for text in texts - self._holders.keys():
            self._holders[text] = self._entries.holding(text[1:], self._commit, _MOST_ELEMENTS + 1)
        return self._load_with_situations({key for text in texts for key in self._holders[text]})

    def _may_come_from_others(self, predicate: str | None) -> bool:
        """Whether an element other than its subject can give such a triple."""
        if predicate in (None, RDF.type):
            return True
        catalog = self._ledger.catalog
        material = {iri for iri, each in catalog.properties.items() if each.derived_from}
        grounds = (g for iri in (predicate, *STANDS_IN) for g in catalog.entailment.grounds(iri))
        return any(ground.inverse or ground.property in material for ground in grounds)

    def _load(self, iris: set[str], *, with_mentions: bool) -> bool:
        """Load these elements, or those of these versions. False if that would be too many."""
        if next(self._loads) > _MOST_LOADS:
            raise _TooWideError
        # A link to a renamed term is filed under the name that it was written with.
        iris = {name for iri in iris for name in self._ledger.catalog.renames.iris(iri)}
        keys = set(map(identity_hash, iris))
        keys.update(match[1] for match in map(self._version.match, iris) if match)
        if not with_mentions:
            return self._load_elements(keys)
        if len(keys) <= _MOST_ELEMENTS:
            keys |= self._mentioning(iris)
        return self._load_with_situations(keys)

    def _load_with_situations(self, keys: set[str]) -> bool:
        if not self._load_elements(keys):
            return False
        # What a situation says comes from the element that stands in it.
        found = (self.histories[key][0].element.ontology_iri for key in keys & self._situations)
        return self._load_elements(self._mentioning(set(found)))

    def _mentioning(self, iris: set[str]) -> set[str]:
        return self._ledger.identities_mentioning(iris, _MOST_ELEMENTS + 1, self._commit)

    def _load_elements(self, keys: set[str]) -> bool:
        if len(keys | self.histories.keys()) > _MOST_ELEMENTS:
            return False
        found = self._ledger.histories(keys - self.histories.keys())
        self.histories |= found
        for period in self._entailment.periods([*found.values()], *self._span[:2]):
            self._add(period.triples)
            self._situations.update(identity_hash(s) for s, p, _ in period.triples if p in CONCERNS)
        self._situations &= self.histories.keys()
        for history in found.values() if self._scope.has_provenance else ():
            versions = known_by(history, self._known)
            self._add(self._provenance.of_history(versions))
            self._add_agents(self._provenance.agents_of_versions(versions))
            for number in {entry.commit for entry in versions} - self.authors:
                self._add_author(number)
        return True

    def _load_commits(self, iris: set[str]) -> bool:
        """Those that are named, or whose usages or delegations are."""
        named = {int(match[1]) for match in map(self._commit_iri.match, iris) if match}
        numbers = {number for number in named if 0 < number <= self._commit} - self.commits
        if len(numbers | self.commits) > _MOST_ELEMENTS:
            return False
        self.commits |= numbers
        for number in numbers:
            self._add(self._provenance.of_commit(number))
            self._add_author(number)
        return True

    def _add_author(self, commit: int) -> None:
        self.authors.add(commit)
        self._add_agents(self._provenance.agents_of_commit(commit))

    def _add_agents(self, triples: Iterable[Triple]) -> None:
        for triple in triples:
            self._agents.add(triple[0])
            self._add([triple])

    def _add(self, triples: Iterable[Triple]) -> None:
        for subject, predicate, value in self._scope.held(triples):
            self._triples[predicate].add((subject, _name(value)))


def _of(node: Node, candidates: Mapping[Node, set[str]]) -> set[str] | None:
    if isinstance(node, Variable) or is_blank(node):
        return candidates.get(node)
    return {_name(node)}


def _candidates_in(values: Values) -> _Candidates:
    columns = ([row[n] for row in values.rows] for n in range(len(values.variables)))
    return {
        variable: {_name(term) for term in column if term is not None}
        for variable, column in zip(values.variables, columns, strict=True)
        if None not in column
    }


def _name(term: Term) -> str:
    if not isinstance(term, Literal):
        return term
    return _TEXT + term.lexical if term.language or term.datatype == XSD.string else _OTHER_LITERAL
