"""What a feed's first, unchanged and slightly changed extracts each add to a bundle.

Run as `python benchmarks/sync.py [--rows 100000]`. benchmarks/store has the speed of `sync`.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import ontopin

sys.path.insert(0, str(Path(__file__).with_name("store")))
from workload import ONTOLOGY, SHAPES, expect


class Extract(NamedTuple):
    ids: range
    renamed: range = range(0)
    created: int = 0
    ended: int = 0

    def records(self):
        for number in self.ids:
            name = f"Person {number} Jr" if number in self.renamed else f"Person {number}"
            yield {"type": "Person", "id": str(number), "properties": {"name": name}}


def measure(size, bundle):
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
    bundle_bytes = 0
    with ontopin.PinStore(ontopin.load_catalog(ONTOLOGY, SHAPES, namespace="urn:bench")) as store:
        for day, (name, extract) in enumerate(extracts.items(), 1):
            result = store.sync("hr", extract.records(), as_of=f"2024-01-0{day}")
            expect(
                (result.created, result.updated, result.ended),
                (extract.created, len(extract.renamed), extract.ended),
            )
            store.export_bundle(bundle)
            print(f"| {name} | {bundle.stat().st_size - bundle_bytes:,} bytes |")
            bundle_bytes = bundle.stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    with TemporaryDirectory() as folder:
        measure(parser.parse_args().rows, Path(folder, "bundle.jsonl"))


if __name__ == "__main__":
    main()
