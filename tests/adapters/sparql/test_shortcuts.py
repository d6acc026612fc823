"""The two ways to load less, plain elements and a query's reach, change no answer."""

from collections import Counter
from random import Random

import pyoxigraph as ox
import pytest

from ontopin.adapters.api import ledger_of
from ontopin.adapters.sparql import reach, views
from ontopin.adapters.sparql.loading import engine_lines
from ontopin.adapters.sparql.plain import PlainElements
from ontopin.adapters.sparql.preparing import prepared
from ontopin.adapters.sparql.prov import Provenance
from ontopin.adapters.sparql.scope import Scope
from ontopin.adapters.sparql.sight import Parts
from ontopin.adapters.sparql.span import Span
from ontopin.ontology.instants import to_micros
from ontopin.ontology.sparql.running import Mended, run
from ontopin.ontology.vocabulary import GUFO, RDF
from ontopin.pinning.ledger.entries import FUTURE, PAST
from ontopin.pinning.read.entailment import Entailment
from support import Clock, employment, organization, person
from support.questions import EX, new_store, rich_store, table
from support.rich_histories import DAYS, random_history

TIMES = list(map(to_micros, DAYS))
SEEDS = [3, 4]
QUERY_COUNT = 150


@pytest.fixture(scope="module", params=SEEDS)
def ledger(request):
    with rich_store(clock=Clock()) as store:
        random_history(store, request.param)
        yield ledger_of(store)


def triples_at(ledger, histories, time):
    periods = Entailment(ledger, FUTURE).periods(histories, time, time + 1)
    return {triple for period in periods for triple in period.triples}


def test_a_plain_element_has_the_lines_that_entailment_gives(ledger):
    histories, random, plain_count = list(ledger.scan()), Random(0), 0
    triples = (triple for time in TIMES for triple in triples_at(ledger, histories, time))
    terms = sorted({term for _, p, o in triples for term in ([p, o] if p == RDF.type else [p])})
    for chosen in None, *(frozenset(random.sample(terms, 5)) for _ in range(20)):
        scope = Scope(Parts.NONE, chosen)
        plain = PlainElements(ledger, scope)
        for history in histories:
            for time in TIMES:
                wanted = set(engine_lines(scope.held(triples_at(ledger, [history], time))))
                for span in (time, time + 1), (PAST, FUTURE):
                    if (periods := plain.periods(history, *span, FUTURE)) is not None:
                        text = "".join(lines for a, b, lines in periods if a <= time < b)
                        assert set(text.splitlines(keepends=True)) == wanted
                        plain_count += bool(wanted)
    assert plain_count > 100


def random_group(random, triples, names, depth=0):
    """Patterns along true triples. `names` says how the query writes the nodes met so far."""

    def pattern():
        near = [t for t in triples if t[0] in names or t[2] in names]
        wanted = random.choice(sorted({p for _, p, _ in near}))
        subject, predicate, value = random.choice([t for t in near if t[1] == wanted])
        one, other = (names.setdefault(node, f"?v{len(names)}") for node in (subject, value))
        forms = [f"{one} <{predicate}> {other} .", f"{other} ^<{predicate}> {one} ."]
        return random.choice([*forms * 5, f"{one} ?p{len(names)} {other} ."])

    parts = [pattern() for _ in range(random.randint(1, 2))]
    if depth < 2 and random.random() < 0.5:
        form = random.choice(["OPTIONAL @", "MINUS @", "FILTER NOT EXISTS @", "@ UNION @"])
        while "@" in form:
            form = form.replace("@", random_group(random, triples, names, depth + 1), 1)
        parts += [form, *(pattern() for _ in range(random.randint(0, 1)))]
    return f"{{ {' '.join(parts)} }}"


def random_query(random, triples, start):
    if random.random() < 0.7:
        return f"SELECT * {random_group(random, triples, {start: f'<{start}>'})}"
    group = random_group(random, triples, {start: "?start"})
    return f"SELECT * {{ VALUES ?start {{ <{start}> }} {group} }}"


def graph_of(ledger, histories, commits, time):
    provenance = Provenance(ledger, Scope(Parts.PROVENANCE))
    triples = triples_at(ledger, histories, time)
    triples.update(triple for number in commits for triple in provenance.of_commit(number))
    triples.update(triple for history in histories for triple in provenance.of_history(history))
    return sorted({*triples, *provenance.of_agents_named()}, key=repr)


def answer(triples, asked):
    store = ox.Store()
    store.extend(ox.parse("".join(engine_lines(triples)), ox.RdfFormat.N_QUADS))
    return run(store, Mended(*asked.request["query"]), lambda rows: Counter(map(str, rows)))


def test_a_query_answers_the_same_on_only_what_it_reaches(ledger):
    histories, random, narrowed = list(ledger.scan()), Random(0), 0
    commits = range(1, ledger.head().commit + 1)
    wholes = {time: graph_of(ledger, histories, commits, time) for time in TIMES}
    for _ in range(QUERY_COUNT):
        time, start = random.choice(TIMES), random.choice(histories)[0].element.ontology_iri
        # Most triples are of provenance, or give a class, and would lead most queries astray.
        triples = [
            t for t in wholes[time] if start in t or is_of_the_state(t) or random.random() < 0.1
        ]
        query = random_query(random, triples, start)
        asked = prepared(ledger, query, {}, ledger.point())
        reached = reach.reached_by(ledger, asked, Span(time, time + 1, None), FUTURE)
        if reached is not None and len(reached.histories) < len(histories):
            wanted = answer(wholes[time], asked)
            assert answer(graph_of(ledger, *reached, time), asked) == wanted, query
            narrowed += bool(wanted)
    assert narrowed > QUERY_COUNT / 10


def is_of_the_state(triple):
    return triple[1].startswith((EX, GUFO.base))


def test_a_query_reaches_whoever_stands_in_a_situation_about_what_it_names(monkeypatch):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    spell = {"concernsTemporaryWhole": "Organization/globex"}
    part = {"name": "Dana", "standsInQualifiedParthood": "Spell/s"}
    with rich_store() as store:
        records = [
            {"type": "Spell", "id": "s", "properties": spell},
            {"type": "Person", "id": "dana", "properties": part},
        ]
        store.pin_graph([organization(), *records], strict=False)
        globex = store.get("Organization/globex").ontology_iri
        assert table(store, f"SELECT ?x {{ ?x gufo:isProperPartOf <{globex}> }}") == [("dana",)]


def test_a_selective_query_makes_no_view_and_a_wide_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    monkeypatch.setattr(reach, "_MOST_ELEMENTS", 5)
    with new_store(cache_folder=tmp_path) as store:
        ids = [f"p{n}" for n in range(9)]
        store.pin_graph([organization(), *map(person, ids), *map(employment, ids)])
        store.pin_object(employment("p7", salary=7), agent="payroll")
        p7, globex = (store.get(ref).ontology_iri for ref in ("Person/p7", "Organization/globex"))
        query = f"""SELECT ?salary ?agent {{ ?job :employer <{globex}> ; :employee <{p7}> ;
            :salary ?salary ; pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }}"""
        assert table(store, query) == [("7", "payroll")]
        assert len(store.sparql("who-changed", parameters={"element": "Person/p7"}).rows) == 1
        assert store.sparql(query, all_time=True).rows[-1]["agent"].lexical == "payroll"
        assert list(tmp_path.rglob("view-*")) == []
        assert len(table(store, f"SELECT ?job {{ ?job :employer <{globex}> }}")) == 9
        assert len(list(tmp_path.rglob("view-*"))) == 1


@pytest.mark.parametrize("query", ["?job { # } LIMIT 3", "(GROUP_CONCAT(?pay) AS ?all) { # }"])
def test_what_depends_on_order_is_the_same_with_and_without_a_view(monkeypatch, query):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    with new_store() as store:
        jobs = (employment(id=f"j{n}", salary=n + 1) for n in range(9))
        store.pin_graph([organization(), person(), *jobs])
        dana = store.get("Person/dana").ontology_iri
        query = "SELECT " + query.replace("#", f"?job :employee <{dana}> ; :salary ?pay")
        without = store.sparql(query).rows
        store.sparql("ASK { ?s ?p ?o }")
        assert store.sparql(query).rows == without
