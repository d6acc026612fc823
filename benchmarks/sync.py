"""What a feed costs: in a bundle, on disk beside the last release, as it grows old, and to match.

Run as `python benchmarks/sync.py [--rows 100000] [--only bundle|disk|age|match]`.
benchmarks/store has the speed of `sync`.
"""

import argparse
import json
import statistics
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import ontopin

sys.path.insert(0, str(Path(__file__).with_name("store")))
from project import RELEASE, THIS_ENVIRONMENT, fresh_project, install_release
from workload import ONTOLOGY, SHAPES, expect, report, write_lines

EXTRACTS = 300


class Extract(NamedTuple):
    ids: range
    renamed: range = range(0)
    created: int = 0
    ended: int = 0

    def records(self):
        for number in self.ids:
            name = f"Person {number} Jr" if number in self.renamed else f"Person {number}"
            yield {"type": "Person", "id": str(number), "properties": {"name": name}}


def bundle_bytes(size, folder):
    bundle = folder / "bundle.jsonl"
    hundredth = size // 100
    extracts = {
        "The first": Extract(range(size), created=size),
        "Unchanged": Extract(range(size)),
        "1% new, 1% changed, 1% gone": Extract(
            range(hundredth, size + hundredth),
            renamed=range(hundredth, 2 * hundredth),
            created=hundredth,
            ended=hundredth,
        ),
    }
    print(f"| Extract of {size:,} rows | Added to a bundle |\n|---|---|")
    before = 0
    with ontopin.PinStore(ontopin.load_catalog(ONTOLOGY, SHAPES, namespace="urn:bench")) as store:
        for day, (name, extract) in enumerate(extracts.items(), 1):
            result = store.sync("hr", extract.records(), as_of=f"2024-01-0{day}")
            expect(
                (result.created, result.updated, result.ended),
                (extract.created, len(extract.renamed), extract.ended),
            )
            store.export_bundle(bundle)
            print(f"| {name} | {bundle.stat().st_size - before:,} bytes |")
            before = bundle.stat().st_size


def disk_bytes(size, folder):
    install_release(folder / "release")
    extract = write_lines(folder / "reports.jsonl", map(report, range(size)))
    sizes = []
    for environment in folder / "release", THIS_ENVIRONMENT:
        with fresh_project(environment) as project:
            project.write("sync", "reports", extract, "--as-of", "2024-01-01", created=size)
            sizes.append(project.database_bytes())
    print(
        f"A first extract of {size:,} Reports takes {sizes[1] / 1e6:.0f} MB of database, "
        f"{sizes[1] / sizes[0]:.3f} times as much as in release {RELEASE}."
    )


def seconds_by_age(size, _):
    """Each extract changes another hundredth of the rows, so the feed's marks grow fourfold."""
    size, seconds = size // 20, []
    with fresh_project(THIS_ENVIRONMENT) as project, ontopin.open(project.folder) as store:
        for day in range(EXTRACTS + 2):
            records = [
                {"type": "Person", "id": str(n), "properties": {"name": f"v{(day + n) // 100}"}}
                for n in range(size)
            ]
            start = time.process_time() + project.server_cpu_seconds()
            result = store.sync("hr", records, as_of=date(2024, 1, 1) + timedelta(day))
            seconds.append(time.process_time() + project.server_cpu_seconds() - start)
            expect((result.created, result.updated), (0, size // 100) if day else (size, 0))
    young, old = (statistics.median(seconds[n - 3 : n + 2]) for n in (30, EXTRACTS))
    print(
        f"Of {size:,} rows, extract 30 takes {young:.2f} s and extract {EXTRACTS} takes "
        f"{old:.2f} s of CPU, {old / young:.2f} times as long. Each is the median of five."
    )


def matching(size, folder):
    """A second feed adds a score to each Report of the first, which it knows by id or by code."""
    print("| Second feed | Seconds | Python's peak memory |\n|---|---|---|")
    for rows, is_matched in (size, False), (size, True), (size // 2, True):
        first = write_lines(folder / "first.jsonl", map(unscored, range(rows)))
        scored = (report(n) | ({"id": f"s{n}"} if is_matched else {}) for n in range(rows))
        second = write_lines(folder / "second.jsonl", scored)
        how = ["--match", "code"] if is_matched else []
        with fresh_project(THIS_ENVIRONMENT) as project:
            project.write("sync", "reports", first, "--as-of", "2024-01-01", created=rows)
            run = project.write(
                "sync", "scores", second, "--as-of", "2024-01-01", *how, updated=rows
            )
        expect(json.loads(run.output)["matched"], rows * is_matched)
        name = f"{rows:,} rows, by {'--match' if is_matched else 'id'}"
        print(f"| {name} | {run.seconds:.0f} | {run.memory / 1e6:.0f} MB |", flush=True)


def unscored(number):
    record = report(number)
    del record["properties"]["score"]
    return record


def main():
    measures = {
        "bundle": bundle_bytes,
        "disk": disk_bytes,
        "age": seconds_by_age,
        "match": matching,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--only", choices=measures)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else measures:
            measures[name](arguments.rows, Path(folder))


if __name__ == "__main__":
    main()
