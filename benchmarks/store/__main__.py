"""ontopin against its peers, in wall time: `uv run --group benchmark python benchmarks/store`."""

import argparse
import os
import platform
import sys
from collections.abc import Iterator

import ours
import peers
from workload import Figures

SMALL = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true", help="1,000,000 records, not 100,000")
    size = 1_000_000 if parser.parse_args().million else 100_000

    figures: dict[tuple[str, int], Figures] = {}
    contenders = {"glue": peers.run_glue, "Fluree": peers.run_fluree, "ontopin": ours.run}
    for records in SMALL, size:
        for name, run in contenders.items():
            if name != "glue" or records == SMALL:
                print(f"{name} at {records:,}...", file=sys.stderr)
                figures[name, records] = run(records)

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    runs = [(name, records) for records in (SMALL, size) for name in ("ontopin", "Fluree")]
    _print_table(
        ["Measure", *(f"{name}, {records:,}" for name, records in runs)],
        _figure_rows([figures[run] for run in runs]),
    )
    print(
        f"The glue records {1 / figures['glue', SMALL].seconds['record']:,.0f} a second, "
        f"at {SMALL:,}."
    )
    print("Fluree has no valid time, and lighter provenance.\n")
    ratios = _target_rows(
        figures["ontopin", size],
        figures["ontopin", SMALL],
        figures["Fluree", size],
        figures["glue", SMALL],
    )
    _print_table([f"At {size:,}", "Ratio", "Target", "Met"], ratios)


def _figure_rows(runs: list[Figures]) -> Iterator[list[str]]:
    def rate(seconds: float) -> str:
        return f"{1 / seconds:,.0f}/s"

    def duration(seconds: float) -> str:
        return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"

    for label, measure, shown in (
        ("record", "record", rate),
        ("the ceiling", "ceiling", rate),
        ("record, a fifth relators", "mixed", rate),
        ("change", "change", rate),
        ("the same input again", "again", rate),
        ("one element as of the past", "past element", duration),
        ("the whole graph as of the past", "past graph", duration),
        ("`ontopin get`", "get", duration),
        ("`import httpx, pydantic`", "imports", duration),
    ):
        yield [
            label,
            *(shown(run.seconds[measure]) if measure in run.seconds else "" for run in runs),
        ]
    yield ["disk", *(f"{run.disk / 1e6:,.0f} MB" for run in runs)]


def _target_rows(
    large: Figures, small: Figures, fluree: Figures, glue: Figures
) -> Iterator[list[str]]:
    own, theirs = large.seconds, fluree.seconds
    for label, ratio, least in (
        ("record rate, to Fluree's", theirs["record"] / own["record"], 1.25),
        ("record rate, to the glue's", glue.seconds["record"] / own["record"], 15),
        ("record rate, to the ceiling", own["ceiling"] / own["record"], 0.7),
        ("change rate, to Fluree's", theirs["change"] / own["change"], 2),
        ("rate of the same input again, to our record rate", own["record"] / own["again"], 2),
        ("speed of one past element, to Fluree's", theirs["past element"] / own["past element"], 5),
    ):
        yield [label, f"{ratio:.2f}", f"at least {least}", "yes" if ratio >= least else "no"]
    for label, ratio, most in (
        ("time for the past graph, to Fluree's", own["past graph"] / theirs["past graph"], 2),
        ("disk, to Fluree's", large.disk / fluree.disk, 1),
        (f"cost of a record, to that at {SMALL:,}", own["record"] / small.seconds["record"], 1.25),
        (
            f"cost of a point read, to that at {SMALL:,}",
            own["past element"] / small.seconds["past element"],
            1.25,
        ),
        ("time of `ontopin get`, to the imports'", own["get"] / own["imports"], 3),
    ):
        yield [label, f"{ratio:.2f}", f"at most {most}", "yes" if ratio <= most else "no"]


def _print_table(header: list[str], rows: Iterator[list[str]]) -> None:
    for row in header, ["---"] * len(header), *rows:
        print(f"| {' | '.join(row)} |")
    print()


if __name__ == "__main__":
    main()
