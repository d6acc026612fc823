"""Time a selective query after a one-record commit, and a selective join over all time.

Run as `python benchmarks/sparql.py [--sizes 10000 100000] [--backend memory] [--only over-time]`.
It exits 1 if the first costs much more in the largest store than in the smallest, or the second
more than ten times a first query on its store.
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

MOST_GROWTH = 1.5
MOST_TIMES_FIRST = 10
OVER_TIME_SIZE = 10_000
CHANGE_POINTS = 2_000
STAFF = Path(__file__).parents[1] / "examples" / "staff"
QUERY = """SELECT ?salary ?agent {
    ?job :employee <urn:bench:Person/person/p%d> ; :salary ?salary ;
         pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }"""
SEES_EVERYTHING = "ASK { ?s ?p ?o }"
OVER_TIME = {
    "selective join": "SELECT * { ?job :employee <urn:bench:Person/person/p7> ; :salary ?salary }",
    "headcount": "SELECT (COUNT(*) AS ?staff) { ?who a :Employee }",
}


def job(n, salary, **more):
    roles = {"employee": f"p{n}", "employer": "globex"}
    return {"type": "Employment", "roles": roles, "properties": {"salary": salary}, **more}


def records(size, starts):
    """Half are people and half their employments, all with one employer."""
    since = {"valid_from": starts[0]}
    yield {"type": "Organization", "id": "globex", "properties": {"name": "Globex"}, **since}
    for n in range(size // 2):
        yield {"type": "Person", "id": f"p{n}", "properties": {"name": f"Person {n}"}, **since}
        yield job(n, 1, valid_from=starts[n % len(starts)])


def timed(store, n, salary, **point):
    start = time.perf_counter()
    (row,) = store.sparql(QUERY % n, **point).rows
    assert row["salary"].lexical == str(salary)
    return time.perf_counter() - start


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
        store = ontopin.PinStore(catalog, backend=database, cache_folder=folder)
        yield stack.enter_context(store), folder


def measure_over_time(backend):
    """Every change point is one that the join can see, since it changes some salary."""
    starts = [date(2015, 1, 1) + timedelta(days=n) for n in range(CHANGE_POINTS)]

    def seconds(query, **options):
        start = time.perf_counter()
        count = len(store.sparql(query, timeout=600, **options).rows)
        return time.perf_counter() - start, count

    with new_store(backend) as (store, _):
        store.pin_graph(records(OVER_TIME_SIZE, starts))
        store.verify()  # So that the first query does not also pay for warming the server.
        first, _ = seconds(OVER_TIME["selective join"])
        print(f"{OVER_TIME_SIZE:,} elements, {CHANGE_POINTS:,} change points")
        print(f"first query, about the state alone: {first:.1f} s", flush=True)
        ratios = {}
        for name, query in OVER_TIME.items():
            for options in {"all_time": True}, {"every": "year"}:
                took, count = seconds(query, **options)
                ratios.setdefault(name, took / first)
                print(f"{name}, {options}: {took:.1f} s, {count:,} rows", flush=True)
    ratio = ratios["selective join"]
    print(f"the join over all time, over the first: {ratio:.1f} (at most {MOST_TIMES_FIRST})")
    return ratio <= MOST_TIMES_FIRST


def measure(size, commits, backend):
    with new_store(backend) as (store, folder):
        starts = [date(2000 + n, 1, 1) for n in range(20)]
        loaded = store.pin_graph(records(size, starts)).commit
        first = timed(store, 0, 1)
        unchanged = statistics.median(timed(store, n, 1) for n in range(20))
        after = []
        for number in range(commits):
            n, salary = number % (size // 2), number + 2
            store.pin_object(job(n, salary))
            after.append(timed(store, n, salary))
        past = timed(store, 0, 1, known_at=loaded, valid_at="2018-06-01")
        files = {f.stat().st_ino: f.stat().st_size for f in folder.glob("read-model/**/*")}
        start = time.perf_counter()
        assert store.sparql(SEES_EVERYTHING).boolean
        whole = time.perf_counter() - start
    median, mean = statistics.median(after), statistics.mean(after)
    print(
        f"{size:>8,} {first:>7.1f} s {unchanged * 1e3:>7.1f} ms {median * 1e3:>7.0f} ms "
        f"{mean * 1e3:>5.0f} ms {max(after) * 1e3:>5.0f} ms {past:>7.1f} s "
        f"{sum(files.values()) / 2**20:>5.0f} MiB {whole:>7.1f} s",
        flush=True,
    )
    return median, mean


def measure_growth(options):
    print(f"{'':30}{'after a one-record commit':>28}")
    print(
        "elements     first  unchanged     median     mean    worst  past day      disk     whole"
    )
    costs = [measure(size, options.commits, options.backend) for size in sorted(options.sizes)]
    median, mean = (large / small for small, large in zip(costs[0], costs[-1], strict=True))
    print(f"largest over smallest: median {median:.2f}, mean {mean:.2f} (at most {MOST_GROWTH})")
    return max(median, mean) <= MOST_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--backend", choices=["arcadedb", "memory"], default="arcadedb")
    parser.add_argument("--only", choices=["commits", "over-time"])
    options = parser.parse_args()
    is_met = [
        options.only == "commits" or measure_over_time(options.backend),
        options.only == "over-time" or measure_growth(options),
    ]
    return 0 if all(is_met) else 1


if __name__ == "__main__":
    sys.exit(main())
