"""Time a selective query after a one-record commit, in a small store and a large one.

Run as `python benchmarks/sparql.py [--sizes 10000 100000] [--backend memory]`.
It exits 1 if the query costs much more in the largest store than in the smallest.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import ontopin
from ontopin.adapters.storage.arcadedb.backend import ArcadeBackend
from ontopin.adapters.storage.arcadedb.server import LocalServer

MOST_GROWTH = 1.5
STAFF = Path(__file__).parents[1] / "examples" / "staff"
QUERY = """SELECT ?salary ?agent {
    ?job :employee <urn:bench:Person/person/p%d> ; :salary ?salary ;
         pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }"""


def job(n, salary, **more):
    roles = {"employee": f"p{n}", "employer": "globex"}
    return {"type": "Employment", "roles": roles, "properties": {"salary": salary}, **more}


def records(size):
    """Half are people and half their employments, all with one employer."""
    yield {"type": "Organization", "id": "globex", "properties": {"name": "Globex"}}
    for n in range(size // 2):
        yield {"type": "Person", "id": f"p{n}", "properties": {"name": f"Person {n}"}}
        yield job(n, 1, valid_from=f"{2000 + n % 20}-01-01")


def timed(store, n, salary, **point):
    start = time.perf_counter()
    (row,) = store.sparql(QUERY % n, **point).rows
    assert row["salary"].lexical == str(salary)
    return time.perf_counter() - start


def measure(size, commits, backend):
    catalog = ontopin.load_catalog(*sorted(STAFF.glob("*.ttl")), namespace="urn:bench")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = None
        if backend == "arcadedb":
            server = LocalServer(folder, idle_seconds=3600, memory="2g")
            stack.callback(server.stop)
            database = ArcadeBackend(server)
        store = ontopin.PinStore(catalog, backend=database, cache_folder=folder)
        stack.enter_context(store)
        loaded = store.pin_graph(records(size)).commit
        first = timed(store, 0, 1)
        unchanged = statistics.median(timed(store, n, 1) for n in range(20))
        after = []
        for number in range(commits):
            n, salary = number % (size // 2), number + 2
            store.pin_object(job(n, salary))
            after.append(timed(store, n, salary))
        past = timed(store, 0, 1, known_at=loaded, valid_at="2018-06-01")
        files = {f.stat().st_ino: f.stat().st_size for f in folder.glob("sparql/view-*/*")}
    median, mean = statistics.median(after), statistics.mean(after)
    print(
        f"{size:>8,} {first:>7.1f} s {unchanged * 1e3:>7.1f} ms {median * 1e3:>7.0f} ms "
        f"{mean * 1e3:>5.0f} ms {max(after) * 1e3:>5.0f} ms {past:>7.1f} s "
        f"{sum(files.values()) / 2**20:>5.0f} MiB",
        flush=True,
    )
    return median, mean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--backend", choices=["arcadedb", "memory"], default="arcadedb")
    options = parser.parse_args()
    print(f"{'':30}{'after a one-record commit':>28}")
    print("elements     first  unchanged     median     mean    worst  past day      disk")
    costs = [measure(size, options.commits, options.backend) for size in sorted(options.sizes)]
    median, mean = (large / small for small, large in zip(costs[0], costs[-1], strict=True))
    print(f"largest over smallest: median {median:.2f}, mean {mean:.2f} (at most {MOST_GROWTH})")
    return int(max(median, mean) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
