"""Times reads through the Python API, and prints the seconds.

This is a script, run in a project's folder by the Python of the ontopin that is measured.
"""

import argparse
import statistics
import time
from collections import Counter

import ontopin
from workload import expect, sampled

POINT_READS = 1_000


def point_read(store: ontopin.PinStore, size: int, commit: int, seed: int) -> float:
    """The median, over reports chosen by the seed."""
    times = []
    for number in sampled(size, POINT_READS, seed):
        start = time.perf_counter()
        properties = store.get(f"Report/d{number}", known_at=commit).properties
        times.append(time.perf_counter() - start)
        expect((properties["size"], properties["status"]), (number, "draft"))
    return statistics.median(times)


def snapshot(store: ontopin.PinStore, size: int, commit: int) -> float:
    start = time.perf_counter()
    reports = store.snapshot("Report", known_at=commit)
    statuses = Counter(each.properties["status"] for each in reports if each.provenance.agent)
    seconds = time.perf_counter() - start
    expect(statuses, {"draft": size})
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("read", choices=["point", "snapshot"])
    parser.add_argument("size", type=int, help="how many reports the store has")
    parser.add_argument("commit", type=int, help="one at which they were all drafts")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ontopin.open() as store:
        if options.read == "point":
            print(point_read(store, options.size, options.commit, options.seed))
        else:
            print(snapshot(store, options.size, options.commit))


if __name__ == "__main__":
    main()
