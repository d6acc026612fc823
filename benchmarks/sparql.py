"""Time the queries of an open store: the first, the same again, after a commit, and over time.

Run as `python benchmarks/sparql.py [--sizes 6000 24000] [--backend memory]`.
It exits 1 if an answer is wrong, or if a query is slow after a one-record commit: a selective one
much slower in the largest store than in the smallest, or any other over half as slow as at first.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.server import LocalServer

MOST_GROWTH = 2
MOST_SHARE_OF_FIRST = 0.5
COMMITS = 15
STAFF = Path(__file__).parents[1] / "examples" / "staff"
STARTS = [date(2015, 1, 1) + timedelta(days=7 * n) for n in range(200)]
"""When the employments begin. Each is a change that a query over time must stop at."""

SELECTIVE = """SELECT ?pay ?agent { ?job :employee <urn:bench:Person/person/p0> ; :salary ?pay ;
    pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }"""
PAYROLL = "SELECT (SUM(?pay) AS ?payroll) { [] :salary ?pay }"
BEST_PAID = "SELECT ?pay { [] :salary ?pay } ORDER BY DESC(?pay) LIMIT 1"
HEADCOUNT = "SELECT (COUNT(*) AS ?staff) { ?who a :Employee }"


def job(number, salary, **more):
    roles = {"employee": f"p{number}", "employer": "globex"}
    return {"type": "Employment", "roles": roles, "properties": {"salary": salary}, **more}


def records(jobs):
    """People, each with an employment that pays 1."""
    since = {"valid_from": STARTS[0]}
    yield {"type": "Organization", "id": "globex", "properties": {"name": "Globex"}, **since}
    for n in range(jobs):
        yield {"type": "Person", "id": f"p{n}", "properties": {"name": f"Person {n}"}, **since}
        yield job(n, 1, valid_from=STARTS[n % len(STARTS)])


@contextmanager
def new_store(backend):
    catalog = ontopin.load_catalog(*sorted(STAFF.glob("*.ttl")), namespace="urn:bench")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = None
        if backend == "arcadedb":
            server = LocalServer(folder, idle_seconds=3600, memory="2g")
            stack.callback(server.stop)
            database = ArcadeBackend(server)
        store = ontopin.PinStore(catalog, backend=database, cache_folder=folder, agent="hr")
        yield stack.enter_context(store)


def timed(store, query, wanted, **options):
    """`wanted` is the first column."""
    start = time.perf_counter()
    result = store.sparql(query, **options)
    seconds = time.perf_counter() - start
    found = [int(row[result.variables[0]].lexical) for row in result.rows]
    if found != wanted:
        raise SystemExit(f"wrong answer to {query}: {found[:9]}, where {wanted[:9]} was expected")
    return seconds


def measure(size, backend):
    """For each query, the seconds that it takes at first and after a commit."""
    jobs, salary, costs = size // 2, 1, {}
    questions = {
        "selective": (SELECTIVE, lambda salary: [salary]),
        "payroll, in memory": (PAYROLL, lambda salary: [jobs - 1 + salary]),
        "best paid, on a view": (BEST_PAID, lambda salary: [salary]),
    }
    print(f"\n{size:,} elements{'first':>19}{'again':>11}{'after a commit':>17}")
    with new_store(backend) as store:
        loaded = store.pin_graph(records(jobs)).commit
        for name, (query, answer) in questions.items():
            first = timed(store, query, answer(salary))
            again = statistics.median(timed(store, query, answer(salary)) for _ in range(COMMITS))
            after = []
            for _ in range(COMMITS):
                store.pin_object(job(0, salary := salary + 1))
                after.append(timed(store, query, answer(salary)))
            costs[name] = first, (moved := statistics.median(after))
            print(f"  {name:24}{first:>6.2f} s{again * 1e3:>8.0f} ms{moved * 1e3:>14.0f} ms")
        rounds, more = divmod(jobs, len(STARTS))
        begun = [rounds * weeks + min(more, weeks) for weeks in range(len(STARTS) + 1)]
        for name, query in ("payroll", PAYROLL), ("headcount", HEADCOUNT):
            seconds = timed(store, query, begun, all_time=True, known_at=loaded)
            print(f"  {name + ' over all time':24}{seconds:>6.2f} s", flush=True)
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[6_000, 24_000])
    parser.add_argument("--backend", choices=["arcadedb", "memory"], default="arcadedb")
    options = parser.parse_args()
    costs = [measure(size, options.backend) for size in sorted(options.sizes)]
    growth = costs[-1]["selective"][1] / costs[0]["selective"][1]
    share = max(after / first for name, (first, after) in costs[-1].items() if name != "selective")
    print(f"\nselective, largest store over smallest: {growth:.2f} (at most {MOST_GROWTH})")
    print(f"the others, after a commit over first: {share:.2f} (at most {MOST_SHARE_OF_FIRST})")
    return 0 if growth <= MOST_GROWTH and share <= MOST_SHARE_OF_FIRST else 1


if __name__ == "__main__":
    sys.exit(main())
