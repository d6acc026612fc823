"""Time a feed's first, unchanged and slightly changed extracts, and weigh each in a bundle.

Run as `python benchmarks/sync.py [--rows 100000]`. It exits 1 if the unchanged extract adds
100 KB or more to a bundle.
"""

import argparse
import csv
import shutil
import sys
import tempfile
import time
from pathlib import Path

import ontopin
from ontopin.adapters.project import Project

MOST_BYTES_UNCHANGED = 100_000
STAFF = Path(__file__).parents[1] / "examples" / "staff"


def write_extract(path, ids, renamed=()):
    with path.open("w", newline="") as file:
        rows = ((n, f"Person {n}{' Jr' if n in renamed else ''}") for n in ids)
        csv.writer(file).writerows([("id", "name"), *rows])


def measure(folder, size):
    """Returns the bytes that each extract adds to a whole bundle."""
    hundredth = size // 100
    extracts = {
        "first": (range(size), (), (size, 0, 0)),
        "unchanged": (range(size), (), (0, 0, 0)),
        "1% new, 1% changed, 1% gone": (
            range(hundredth, size + hundredth),
            range(hundredth, 2 * hundredth),
            (hundredth, hundredth, hundredth),
        ),
    }
    file, bundle = folder / "people.csv", folder / "bundle.jsonl"
    added, bundle_bytes, head = {}, 0, 0
    print(f"| Extract of {size:,} rows | Rows/s | Commits | Added to a bundle |\n|---|---|---|---|")
    with ontopin.open(folder) as store:
        store.verify()  # Starts the server.
        for day, (name, (ids, renamed, expected)) in enumerate(extracts.items(), 1):
            write_extract(file, ids, renamed)
            start = time.perf_counter()
            result = store.sync("hr", file, type="Person", as_of=f"2024-01-0{day}")
            rate = size / (time.perf_counter() - start)
            if (result.created, result.updated, result.ended) != expected:
                raise SystemExit(f"wrong answer: {result}")
            store.export_bundle(bundle)
            added[name] = bundle.stat().st_size - bundle_bytes
            print(f"| {name} | {rate:,.0f} | {result.commit - head} | {added[name]:,} bytes |")
            bundle_bytes, head = bundle.stat().st_size, result.commit
    return added


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    size = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copytree(STAFF, folder / "ontology", ignore=shutil.ignore_patterns("*.json"))
        (folder / "ontopin.toml").write_text('namespace = "urn:bench"\n')
        try:
            added = measure(folder, size)
        finally:
            Project(folder).local_server().stop()
    sys.exit(added["unchanged"] >= MOST_BYTES_UNCHANGED)


if __name__ == "__main__":
    main()
