"""The two ways to load less, sheets of plain elements and a query's reach, change no answer."""

from functools import partial
from random import Random

import pytest

from ontopin.adapters.api import ledger_of, read_model_of
from ontopin.adapters.files.records.rdf_text import term_text
from ontopin.adapters.read_model import sheets
from ontopin.adapters.sparql import reach, views
from ontopin.adapters.sparql.preparing import prepared
from ontopin.adapters.sparql.projection import Projection, engine_lines
from ontopin.adapters.sparql.scope import Scope
from ontopin.adapters.sparql.sight import Parts
from ontopin.adapters.sparql.span import Span
from ontopin.ontology.instants import to_micros
from ontopin.ontology.terms import Literal
from ontopin.ontology.vocabulary import GUFO, PIN, PROV, RDF
from ontopin.pinning.ledger.entries import FUTURE, PAST
from support import Clock, employment, organization, person
from support.plain_graph import answer_from, graph_of, whole_graph
from support.questions import EX, column, new_store, rich_store, table
from support.rich_histories import DAYS, random_history, random_record

TIMES = list(map(to_micros, DAYS))
SEEDS = [3, 4]
QUERY_COUNT = 150


@pytest.fixture(scope="module", params=SEEDS)
def store(request):
    with rich_store(clock=Clock()) as store:
        random_history(store, request.param)
        yield store


def lines_at(reading, projection, times):
    """For each time, all the lines that a store would be given."""
    pieces = [piece for piece, _ in projection.of_all_elements(reading.entries)]
    pieces += projection.of_commits(range(1, projection.commit + 1))
    for time in times:
        texts = [text for piece in pieces for text in piece.steady]
        texts += [b.lines for piece in pieces for b in piece.blocks if b.start <= time < b.end]
        yield set("".join(texts).splitlines(keepends=True))


@pytest.mark.parametrize(("seed", "fewest_stored"), [(3, 1), (4, 100)])
def test_sheets_give_the_lines_that_the_rules_give(monkeypatch, seed, fewest_stored):
    monkeypatch.setattr(sheets, "_FEWEST_STORED", fewest_stored)
    random = Random(seed)

    def compare(reading):
        ledger = reading.ledger
        for known in FUTURE, to_micros(ledger.commit(reading.last_commit - 2).recorded_at):
            wholes = {time: whole_graph(ledger, time, known) for time in TIMES}
            triples = (triple for graph in wholes.values() for triple in graph)
            terms = sorted({t for _, p, o in triples for t in ([p, o] if p == RDF.type else [p])})
            ours = [term for term in terms if term.startswith(EX)]
            picks = [random.sample(terms, 5) + random.sample(ours, 3) for _ in range(5)]
            picks.append([PIN.believedVersion, PIN.validFrom, PROV.wasRevisionOf, PROV.Entity])
            for chosen in None, *map(frozenset, picks):
                scope = Scope(Parts.PROVENANCE, chosen)
                spans = [(PAST, FUTURE, TIMES), *((time, time + 1, [time]) for time in TIMES)]
                for start, end, times in spans:
                    projection = Projection(ledger, scope, Span(start, end, None), known)
                    wanted = [set(engine_lines(scope.held(wholes[time]))) for time in times]
                    assert list(lines_at(reading, projection, times)) == wanted

    with rich_store(clock=Clock()) as store:
        random_history(store, seed)
        store.pin_graph([person(f"p{n}", f"P{n}") for n in range(4)], agent="ann")
        for number, day in enumerate(DAYS):
            likes = {"name": 'a "{"\n' if number == 4 else "L", "likes": ["Person/p0", "Person/p1"]}
            records = [
                {"type": "Person", "id": f"q{number}", "properties": likes},
                person(f"p{number % 2}", f"Then {number}"),
                person("p2", f"Until {number}", valid_to=DAYS[4]),
                random_record(random),
            ]
            dated = (record | {"valid_from": min(day, DAYS[3])} for record in records)
            store.pin_graph(dated, revive=True, strict=False)
        store.erase("Person/p3", "Asked")
        store.pin_graph([person("r", valid_to=DAYS[1]), person("r", "R", valid_from=DAYS[2])])
        read_model_of(store).read(ledger_of(store), compare)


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
        return f"SELECT * {random_group(random, triples, {start: term_text(start)})}"
    group = random_group(random, triples, {start: "?start"})
    return f"SELECT * {{ VALUES ?start {{ {term_text(start)} }} {group} }}"


def element_iris(histories, triples):
    return [history[0].element.ontology_iri for history in histories]


def names_in(histories, triples):
    return [value for _, predicate, value in triples if predicate == EX + "name"]


@pytest.mark.parametrize("starts", [element_iris, names_in])
def test_a_query_answers_the_same_on_only_what_it_reaches(store, starts):
    read_model_of(store).read(ledger_of(store), partial(compare_random_queries, starts=starts))


def compare_random_queries(reading, starts):
    ledger = reading.ledger
    histories, random, narrowed = list(ledger.scan()), Random(0), 0
    commits = range(1, ledger.head().commit + 1)
    wholes = {time: graph_of(ledger, histories, commits, time) for time in TIMES}
    for _ in range(QUERY_COUNT):
        time = random.choice(TIMES)
        start = random.choice(starts(histories, wholes[time]))
        # Most triples are of provenance, or give a class, and would lead most queries astray.
        triples = [
            t for t in wholes[time] if start in t or is_of_the_state(t) or random.random() < 0.1
        ]
        query = random_query(random, triples, start)
        asked = prepared(ledger, query, {}, ledger.point())
        reached = reach.reached_by(reading, asked, Span(time, time + 1, None), FUTURE)
        if reached is not None and len(reached.histories) < len(histories):
            wanted = answer_from(wholes[time], asked)
            assert answer_from(graph_of(ledger, *reached, time), asked) == wanted, query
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


def test_a_selective_query_reads_only_what_it_reaches(monkeypatch):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    monkeypatch.setattr(reach, "_MOST_ELEMENTS", 5)
    with new_store() as store:
        ids = [f"p{n}" for n in range(9)]
        store.pin_graph([organization(), *map(person, ids), *map(employment, ids)])
        store.pin_object(employment("p7", salary=7), agent="payroll")
        p7, globex = (store.get(ref).ontology_iri for ref in ("Person/p7", "Organization/globex"))
        assert len(table(store, f"SELECT ?job {{ ?job :employer <{globex}> }}")) == 9
        monkeypatch.delattr(Projection, "of_all_elements")
        query = f"""SELECT ?salary ?agent {{ ?job :employer <{globex}> ; :employee <{p7}> ;
            :salary ?salary ; pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }}"""
        assert table(store, query) == [("7", "payroll")]
        assert len(store.sparql("who-changed", parameters={"element": "Person/p7"}).rows) == 1
        assert store.sparql(query, all_time=True).rows[-1]["agent"].lexical == "payroll"


@pytest.mark.parametrize("text", ["Ann", "", 'a "b" \\ /', "one\ntwo\x01\x7f", "José 李 🙂\u2028"])
def test_a_query_that_starts_from_a_text_reads_only_those_who_have_it(monkeypatch, text):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    monkeypatch.setattr(reach, "_MOST_ELEMENTS", 5)
    monkeypatch.delattr(Projection, "of_all_elements")
    query = f"SELECT ?who {{ ?who :called {term_text(Literal(text))} }}"
    with rich_store() as store:
        others = [person(f"p{n}", f"{text}{n}") for n in range(9)]
        store.pin_graph([*others, person("ann", text), person("bo", [text, "Bo"])])
        before = ledger_of(store).head().commit
        store.pin_object(person("ann", "Anne"))
        assert column(store, query) == ["bo"]
        assert column(store, query, known_at=before) == ["ann", "bo"]
        assert len(store.sparql(query, all_time=True).rows) == 2


def test_a_text_reaches_whoever_stands_in_a_situation_that_has_it(monkeypatch):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    monkeypatch.delattr(Projection, "of_all_elements")
    spell = {"concernsQualityValue": {"@value": "pale", "@language": "en-GB"}}
    dana = {"name": "Dana", "standsInQualifiedAttribution": "Spell/s"}
    with rich_store() as store:
        records = [
            {"type": "Spell", "id": "s", "properties": spell},
            {"type": "Person", "id": "dana", "properties": dana},
        ]
        store.pin_graph(records, strict=False)
        assert column(store, 'SELECT ?x { ?x gufo:hasQualityValue "pale"@EN-gb }') == ["dana"]
        assert column(store, 'SELECT ?x { ?x gufo:hasQualityValue "pale" }') == []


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
