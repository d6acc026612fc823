"""A query over time gives, for each valid time, exactly what the query gives at that time."""

from collections import Counter
from datetime import timedelta
from random import Random

import pytest

import ontopin
from ontopin.adapters.sparql import limits, process, views
from ontopin.ontology.instants import read_instant
from support import Clock, employment, organization, person
from support.questions import new_store, rich_store, table
from support.rich_histories import DAYS, random_history, write_at_random

SEEDS = [3]
QUERIES = [
    "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } UNION { GRAPH ?g {} } }",
    "SELECT ?name { [] a :Human ; :called ?name }",
    """SELECT ?valid (?valid_from AS ?v) { ?valid a :Person ; gufo:hasQualityValue ?valid_from
        FILTER NOT EXISTS { [] :employs ?valid } MINUS { ?valid a :Ill } }""",
    """SELECT (COUNT(*) AS ?n) (SUM(?pay) AS ?sum) (GROUP_CONCAT(?name) AS ?all)
        (SAMPLE(?x) AS ?one) { ?x :name ?name OPTIONAL { [] :employee ?x ; :salary ?pay } }""",
    """SELECT * { { SELECT ?x ?name { ?x :name ?name } ORDER BY ?name LIMIT 2 }
        UNION { SELECT ?x ?y { ?x (:knows|gufo:isProperPartOf)+/^:employs? ?y } LIMIT 3 } }""",
    "ASK { [] a :Ill, :Employee }",
]


def answer(result):
    rows = [{}] * result.boolean if result.form == "boolean" else result.rows
    return Counter(frozenset(row.items()) for row in rows)


def periods(result):
    for row in map(dict, result.rows):
        start, end = (row.pop(name, None) for name in ("valid_from", "valid_to"))
        yield frozenset(row.items()), *(t and read_instant(t.lexical) for t in (start, end))


def holds(start, end, time):
    return (start is None or start <= time) and (end is None or time < end)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rows_that_hold_at_a_time_are_the_answer_at_that_time(
    new_backend, clock, monkeypatch, seed
):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)
    with rich_store(backend=new_backend(), clock=clock) as store:
        random_history(store, seed)
        known = {"known_at": len(list(store.log())) - 2}
        found = {q: list(periods(store.sparql(q, all_time=True, **known))) for q in QUERIES}
        types = {t: list(store.snapshot(t, all_time=True, **known)) for t in ("Employee", "Ill")}
        times = [DAYS[0] - timedelta(microseconds=1), *DAYS]
        for time in Random(seed).sample(times, len(times)):
            for query, rows in found.items():
                held = Counter(row for row, start, end in rows if holds(start, end, time))
                assert held == answer(store.sparql(query, valid_at=time, **known)), (query, time)
            for name, stretches in types.items():
                result = store.sparql(f"SELECT ?x {{ ?x a :{name} }}", valid_at=time, **known)
                held = [e for e in stretches if holds(e.believed_from, e.believed_to, time)]
                for elements in held, store.snapshot(name, valid_at=time, **known):
                    iris = sorted(element.ontology_iri for element in elements)
                    assert iris == sorted(row["x"] for row in result.rows)
    for rows in found.values():
        starts, ends = ({(period[0], period[side]) for period in rows} for side in (1, 2))
        assert rows
        assert {time for _, time in starts | ends} <= {None, *DAYS}
        assert not {(row, time) for row, time in starts & ends if time}, "not the longest"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_cache_stays_right_from_commit_to_commit(clock, seed):
    state = "SELECT * { ?s ?p ?o VALUES ?p { rdf:type :knows :employs gufo:isProperPartOf } }"
    random = Random(seed)
    with rich_store(clock=clock) as store:
        random_history(store, seed)
        for _ in range(6):
            write_at_random(store, random, 3)
            store.sparql(state, valid_at=DAYS[2])
        point = {"known_at": len(list(store.log())) - 5}
        for known in {}, point:
            rows = periods(store.sparql(state, all_time=True, **known))
            held = Counter(row for row, start, end in rows if holds(start, end, DAYS[2]))
            assert held == answer(store.sparql(state, valid_at=DAYS[2], **known))


@pytest.fixture(scope="module")
def office():
    with new_store(clock=Clock()) as store:
        since = {"valid_from": "2020-02-01"}
        store.pin_graph(
            [
                *(person(**since), person("eve", "Eve", **since), organization(**since)),
                employment(salary=1, valid_from="2021-01-01", valid_to="2023-06-01"),
                employment("eve", salary=1, valid_from="2022-02-01", valid_to="2022-03-01"),
            ]
        )
        yield store


def days(store, query, **options):
    return [
        tuple(cell.removesuffix("T00:00:00Z") for cell in row)
        for row in table(store, query, **options)
    ]


HEADCOUNT = "SELECT (COUNT(*) AS ?n) { [] a :Employee }"


def test_a_row_that_is_given_twice_comes_twice_with_the_longest_intervals(office):
    assert days(office, "SELECT ?pay { [] :salary ?pay }", all_time=True) == [
        ("1", "2021-01-01", "2023-06-01"),
        ("1", "2022-02-01", "2022-03-01"),
    ]


def test_intervals_are_cut_at_from_and_to_and_open_without_them(office):
    assert days(office, HEADCOUNT, to="2022-02-01") == [
        ("0", "", "2021-01-01"),
        ("1", "2021-01-01", "2022-02-01"),
    ]
    assert days(office, "ASK { FILTER NOT EXISTS { [] a :Employee } }", from_="2020-12-01") == [
        ("2020-12-01", "2021-01-01"),
        ("2023-06-01", ""),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"every": "year"}, {f"{2020 + n}-01-01": count for n, count in enumerate("0111000")}),
        (
            {"every": "month", "from_": "2022-01-15", "to": "2022-04-01"},
            {"2022-02-01": "2", "2022-03-01": "1"},
        ),
        (
            {"every": "day", "from_": "9999-12-30", "to": "9999-12-31T01:00Z"},
            {"9999-12-30": "0", "9999-12-31": "0"},
        ),
        ({"every": "year", "from_": "9999-02-01", "to": "9999-03-01"}, {}),
        ({"every": "year", "to": "0001-01-01"}, {}),
    ],
)
def test_every_asks_at_the_start_of_each_period(office, options, expected):
    assert {time: count for count, time in days(office, HEADCOUNT, **options)} == expected


def test_only_the_changes_that_a_query_can_see_are_visited(office, monkeypatch):
    ask, asked = process.Worker.ask, []
    monkeypatch.setattr(process.Worker, "ask", lambda *given: asked.append(1) or ask(*given))
    office.sparql("SELECT ?name { [] a :Person ; :name ?name }", all_time=True)
    assert len(asked) == 3  # The trial, the time before everything, and 2020-02-01.


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("SELECT (now () AS ?t) {}", {}, r"NOW\(\) gives another value"),
        ("ASK { FILTER(1<RAND()&&2>1) }", {}, r"RAND\(\) gives another value"),
        ("BASE <urn:a> ASK { FILTER(BNODE()) }", {}, r"BNODE\(\) gives another value"),
        ("SELECT * { [] pin:validTo ?valid_to }", {}, r"\?valid_to AS \?own_valid_to"),
        ("SELECT ?valid_at {}", {"every": "day"}, r"selects \?valid_at"),
        ("CONSTRUCT WHERE { ?s ?p ?o }", {}, "a SELECT or an ASK"),
        ("SELECT {", {}, "syntax error"),
        ("ASK {}", {"valid_at": "2020-01-01"}, "not both"),
        ("ASK {}", {"from_": "2021-01-01", "to": "2021-01-01"}, "earlier than to"),
        ("ASK {}", {"from_": "last year"}, "from: .* not a date"),
        ("ASK {}", {"every": "week"}, '"year", "month" or "day"'),
    ],
)
def test_what_has_no_meaning_over_time_is_refused(office, query, options, message):
    with pytest.raises(ontopin.InputError, match=message):
        office.sparql(query, all_time=True, **options)


def test_the_name_of_a_function_is_fine_as_text(office):
    assert table(office, "SELECT ('NOW()' AS ?now) {} # RAND()", all_time=True) == [
        ("NOW()", "", "")
    ]


def test_past_the_time_limit_the_error_names_every(office):
    product = " ".join(f"?s{n} a ?o{n} ." for n in range(12))
    with pytest.raises(ontopin.QueryTimeoutError, match="--every"):
        office.sparql(f"SELECT (COUNT(*) AS ?n) {{ {product} }}", all_time=True, timeout=1)


def test_a_result_over_time_has_the_limit_of_any_other(office, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RESULT_BYTES", 2**20)
    with pytest.raises(ontopin.InputError, match="limit of 1 MiB"):
        office.sparql("ASK {}", every="day", from_="0001-01-01")
