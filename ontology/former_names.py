"""From a model's `pin:formerly` triples to the IRIs that each of its terms has had."""

from collections.abc import Collection, Iterator

from .errors import ModelError
from .graph import Graph
from .names import local_name
from .terms import is_blank
from .vocabulary import OWL, PIN, RDF, is_built_in, is_language_term

_PREFIX_ENDS = ("#", "/", ":")


def former_iris(graph: Graph, declared: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Each renamed term's former IRIs, oldest first. `declared` is the classes and properties."""
    steps = {subject: _step(graph, subject) for subject in graph.subjects(PIN.formerly)}
    if not steps:
        return {}
    chains = dict(_chains(graph, steps))
    ontologies = graph.subjects(RDF.type, OWL.Ontology)
    prefixes = [
        [iri if iri.endswith(_PREFIX_ENDS) else iri + end for iri in chains.pop(newest)]
        for newest, end in [(iri, _prefix_end(iri, ontologies, declared)) for iri in chains]
        if end
    ]

    _refuse_unknown_subjects(graph, chains)

    def under_each_prefix(iri: str) -> list[str]:
        fitting = (chain for chain in prefixes if iri.startswith(chain[-1]))
        chain = max(fitting, key=lambda chain: len(chain[-1]), default=[""])
        return [prefix + iri.removeprefix(chain[-1]) for prefix in chain]

    found: dict[str, tuple[str, ...]] = {}
    heirs: dict[str, str] = {}
    terms = _terms(graph) - {*steps.values(), *(chain[-1] for chain in prefixes)}
    for iri in sorted(terms):
        former = (old for name in chains.get(iri, [iri]) for old in under_each_prefix(name))
        if olds := tuple(dict.fromkeys(old for old in former if old != iri)):
            found[iri] = olds
        for old in olds:
            if old in declared:
                problem = f"{local_name(iri)} was formerly <{old}>, which the model still declares."
                raise _error(graph, iri, problem, "Remove that, or give it a name of its own.")
            if heirs.setdefault(old, iri) != iri:
                raise _two_heirs(graph, old, heirs[old], iri)
    return found


def _step(graph: Graph, subject: str) -> str:
    (former, *others), name = graph.about(subject)[PIN.formerly], local_name(subject)
    if others:
        hint = "Chain them: :c pin:formerly :b . :b pin:formerly :a . To merge, use migrate --with."
        raise _error(graph, subject, f"{name} has more than one pin:formerly.", hint)
    if not isinstance(former, str) or is_blank(former) or is_blank(subject):
        hint = "Write it like :legalName pin:formerly :fullName ."
        raise _error(graph, subject, f"the pin:formerly of {name} does not join two IRIs.", hint)
    if any(is_built_in(iri) or is_language_term(iri) for iri in (subject, former)):
        problem = f"the pin:formerly of {name} renames a term that is not the model's own."
        raise _error(graph, subject, problem, "Move its values with migrate --with.")
    return former


def _chains(graph: Graph, steps: dict[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Each chain of `pin:formerly`: its newest IRI, and all its IRIs, oldest first."""
    heirs: dict[str, str] = {}
    for iri, former in steps.items():
        if heirs.setdefault(former, iri) != iri:
            raise _two_heirs(graph, former, heirs[former], iri)
    unreached = set(steps)
    for newest in sorted(steps.keys() - heirs.keys()):
        chain = [newest]
        while chain[-1] in steps:
            chain.append(steps[chain[-1]])
        unreached.difference_update(chain)
        yield newest, chain[::-1]
    if unreached:
        problem = f"the pin:formerly of {local_name(min(unreached))} leads back to itself."
        raise _error(graph, min(unreached), problem, "A name cannot be used again.")


def _refuse_unknown_subjects(graph: Graph, subjects: Collection[str]) -> None:
    """Otherwise a typo in the new name would rename stored terms to a term that does not exist."""
    mentioned = {term for triple in graph if triple[1] != PIN.formerly for term in triple}
    for iri in sorted(set(subjects) - mentioned):
        problem = f"{local_name(iri)} has a pin:formerly, but the model says nothing else of it."
        raise _error(graph, iri, problem, "Mend its name. A prefix must end in # or /.")


def _prefix_end(iri: str, ontologies: list[str], declared: Collection[str]) -> str | None:
    """The character that ends this prefix, or None if the IRI is a term and not a prefix.

    An ontology's IRI counts as a prefix that lacks its final `#` or `/`.
    """
    if iri.endswith(_PREFIX_ENDS):
        return iri[-1]
    if iri not in ontologies:
        return None
    return "/" if any(term.startswith(f"{iri}/") for term in declared) else "#"


def _terms(graph: Graph) -> set[str]:
    return {term if isinstance(term, str) else term.datatype for triple in graph for term in triple}


def _two_heirs(graph: Graph, former: str, one: str, other: str) -> ModelError:
    problem = f"both {local_name(one)} and {local_name(other)} were formerly <{former}>."
    return _error(graph, other, problem, "Keep one. To split it, use migrate --with.")


def _error(graph: Graph, subject: str, problem: str, hint: str) -> ModelError:
    return graph.error(subject, problem, hint=hint, code="bad-rename")
