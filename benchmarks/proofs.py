"""What checkpoints and proofs cost: from the command line, and in a tree that is far larger.

Run as `python benchmarks/proofs.py [--rows 100000] [--leaves 1000000]`. The larger tree has the
store's leaves, and then random ones, since the cost of a path does not depend on what it passes.
"""

import argparse
import json
import random
import sys
import time
from pathlib import Path

import ontopin
from ontopin.adapters.api import read_model_of
from ontopin.adapters.proofs.keys import private_key
from ontopin.pinning.proofs.tree import Tree, add_leaves

sys.path.insert(0, str(Path(__file__).with_name("store")))
from project import THIS_ENVIRONMENT, fresh_project
from workload import expect, report, write_lines

PUBLIC_KEY = "--public-key", "audit.key.pub"


def in_the_store(project, rows):
    def timed(name, *arguments):
        run = project.ontopin(*arguments, "--json")
        print(f"| {name} | {run.seconds:.1f} | {run.memory / 1e6:.0f} MB |", flush=True)
        return json.loads(run.output)

    records = write_lines(project.folder / "reports.jsonl", map(report, range(rows)))
    project.write("pin", records, created=rows)
    print(f"| With {rows:,} Reports | Seconds | Python's peak memory |\n|---|---|---|")
    signing = "checkpoint", "--key", "audit.key", "--output", "checkpoint.json"
    first = timed("The first `checkpoint`, which makes the tree", *signing)
    expect(timed("The next", *signing)["root_hash"], first["root_hash"])
    proving = "prove", f"Report/d{rows // 2}", "--key", "audit.key", "--output", "proof.json"
    proof = timed("`prove`", *proving)
    expect(json.loads(proof["payload"])["size"], rows // 2)
    for flag, file in ("--proof", "proof.json"), ("--checkpoint", "checkpoint.json"):
        expect(timed(f"`verify {flag}`", "verify", flag, file, *PUBLIC_KEY)["ok"], True)
    expect(timed("`verify` alone", "verify")["ok"], True)
    return proof


def in_a_larger_tree(folder, proof, size):
    key, chance = private_key(folder / "audit.key"), random.Random(0)
    first_size = proof["checkpoint"]["tree_size"]
    others = [chance.randbytes(32) for _ in range(size - first_size)]
    with ontopin.open(folder) as store, read_model_of(store).open_tree() as cache:
        cache.catch_up(None)
        with cache._db.writing():
            add_leaves(cache, first_size, others)
        start = time.perf_counter()
        tree = Tree(cache, size)
        path = [sibling.hex() for sibling in tree.path(proof["index"])]
        seconds = time.perf_counter() - start

    def signed(kind, fields, **changed):
        del fields["signature"]
        return kind.signed(key, **fields | changed)

    root = tree.root.hex()
    checkpoint = signed(ontopin.Checkpoint, proof["checkpoint"], tree_size=size, root_hash=root)
    larger = signed(ontopin.Proof, proof, path=path, checkpoint=checkpoint.model_dump())
    expect(ontopin.verify_proof(larger, public_key=folder / "audit.key.pub").ok, True)
    on_disk = sum(file.stat().st_size for file in folder.rglob("tree.sqlite"))
    print(
        f"\nWith {size:,} leaves, a proof has {len(path)} hashes in its path, and takes "
        f"{len(larger.model_dump_json(indent=2).encode()):,} bytes. Finding the root and the path "
        f"takes {seconds * 1e3:.0f} ms, in a cache of {on_disk / 1e6:.0f} MB."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--leaves", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with fresh_project(THIS_ENVIRONMENT) as project:
        proof = in_the_store(project, arguments.rows)
        if arguments.leaves > proof["checkpoint"]["tree_size"]:
            in_a_larger_tree(project.folder, proof, arguments.leaves)


if __name__ == "__main__":
    main()
