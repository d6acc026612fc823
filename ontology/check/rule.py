"""What a rule of `ontopin check` is, and how the rules are run over a model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..catalog import Catalog
from ..errors import ModelError, place
from ..graph import Graph
from ..names import local_name, quoted, suggestion
from ..terms import is_blank
from ..vocabulary import PREFIXES

Level: TypeAlias = Literal["error", "warning"]
Problems: TypeAlias = Iterator[tuple[str, str]]
"""Pairs of the IRI or blank node at fault, and a message that says how to mend it."""

_LEVELS: dict[str, Level | None] = {"error": "error", "warning": "warning", "off": None}


@dataclass(frozen=True, slots=True)
class ModelFinding:
    """One way in which a model breaks one rule."""

    rule: str
    severity: Level
    subject: str
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        where = place(self.file, self.line) or self.subject
        return f"{where}: {self.severity}: {self.message} [{self.rule}]"


@dataclass(frozen=True, slots=True)
class ModelRule:
    name: str
    severity: Level
    find: Callable[[Catalog, Graph], Problems]


def findings(
    rules: Sequence[ModelRule], catalog: Catalog, model: Graph, severities: Mapping[str, str]
) -> list[ModelFinding]:
    """The findings in file order. `severities` overrides a rule's severity, or turns it off."""
    _check_settings(rules, severities)
    problems: list[tuple[str, Level, str, str]] = [
        (rule.name, level, node, message)
        for rule in rules
        if (level := _LEVELS[severities.get(rule.name, rule.severity)])
        for node, message in rule.find(catalog, model)
    ]
    has_blanks = any(is_blank(node) for _, _, node, _ in problems)
    parents = _parents_of_blanks(model) if has_blanks else {}
    found: set[ModelFinding] = set()
    for name, level, node, message in problems:
        file, line, element = model.origin_of(node)
        located = f"At {element}: {message}" if element else message
        found.add(ModelFinding(name, level, _named(node, parents), located, file, line))
    return sorted(found, key=lambda f: (f.file or "", f.line or 0, f.subject, f.rule, f.message))


def term_name(iri: str) -> str:
    """A prefixed name such as `owl:hasKey` for a built-in term, or else the local name."""
    prefix = next((f"{name}:" for name, base in PREFIXES.items() if iri.startswith(base)), "")
    return prefix + local_name(iri)


def listed(iris: Iterable[str], conjunction: str = "and") -> str:
    """`A, B and C`: the first few local names, for a message."""
    names = sorted(map(local_name, iris))
    if len(names) > 5:
        names[4:] = [f"{len(names) - 4} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _check_settings(rules: Sequence[ModelRule], severities: Mapping[str, str]) -> None:
    names = {rule.name for rule in rules}
    for name, level in severities.items():
        if name not in names:
            hint = suggestion(name, names) or "Use a name that `ontopin check` prints."
            raise ModelError(
                f"ontopin.toml: [check] has no rule {quoted(name)}.", hint=hint, code="bad-setting"
            )
        if str(level) not in _LEVELS:
            raise ModelError(
                f"ontopin.toml: [check] sets {name} to {quoted(level)}.",
                hint='Choose "error", "warning" or "off".',
                code="bad-setting",
            )


def _parents_of_blanks(model: Graph) -> dict[str, str]:
    """For each blank node, a subject that refers to it."""
    parents: dict[str, str] = {}
    for subject, _, value in model:
        if isinstance(value, str) and is_blank(value):
            parents[value] = min(subject, parents.get(value, subject))
    return parents


def _named(node: str, parents: Mapping[str, str]) -> str:
    """The IRI of the subject that a blank node is nested in, since its label means nothing."""
    seen: set[str] = set()
    while node in parents and node not in seen:
        seen.add(node)
        node = parents[node]
    return "[]" if is_blank(node) else node
