"""This checkout beside the release and Fluree: `uv run --group benchmark python benchmarks/store`.

Figures go to standard error as they come, and Markdown tables to standard output at the end.
"""

import argparse
import importlib.util
import os
import platform
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

import ontopin_runs
import tables
from figures import Figures, Samples
from project import RELEASE, THIS_ENVIRONMENT, install_release

CONTENDERS = "release", "checkout", "fluree", "deferred"
"""Each runs next to those that it is compared with."""


class Contender(NamedTuple):
    column: str
    run: Callable[[], Figures]


def main() -> None:
    options = _options()
    with TemporaryDirectory() as temporary:
        if options.million:
            sizes = options.size, 10 * options.size
            contenders = [
                Contender(f"{size:,} reports", partial(ontopin_runs.growth, size)) for size in sizes
            ]
        else:
            release = (options.release or Path(temporary, "release")).absolute()
            names = [name for name in CONTENDERS if name in options.only]
            contenders = [_contender(name, options.size, release) for name in names]
        columns = _take_turns(contenders, options.runs)

    print(
        f"{platform.platform()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}."
    )
    print(f"Runs: {options.runs}. Each figure is the median, with the least and the most.")
    if options.million:
        tables.print_figures(columns)
        tables.print_growth(*columns.values())
    else:
        print(f"Reports: {options.size:,}.")
        tables.print_figures(columns)
        tables.print_ratios(columns)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python benchmarks/store", description=__doc__)
    parser.add_argument("--size", type=_positive, default=100_000, help="how many reports")
    parser.add_argument("--runs", type=_positive, default=4, help="of each contender; 4 by default")
    parser.add_argument(
        "--release",
        type=Path,
        metavar="DIR",
        help=f"a virtual environment of release {RELEASE} to use; it is made if it is not there",
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--only",
        nargs="+",
        choices=CONTENDERS,
        default=CONTENDERS,
        help="`deferred` is this checkout's --defer-graph, catch-up and sync",
    )
    choice.add_argument(
        "--million",
        action="store_true",
        help="measure this checkout alone, at --size and at ten times that",
    )
    return parser.parse_args()


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def _contender(name: str, size: int, release: Path) -> Contender:
    if name == "checkout":
        return Contender(
            tables.CHECKOUT_NAME, partial(ontopin_runs.everyday, THIS_ENVIRONMENT, size)
        )
    if name == "deferred":
        return Contender(tables.CHECKOUT_NAME, partial(ontopin_runs.deferred_and_synced, size))
    if name == "release":
        install_release(release)
        return Contender(tables.RELEASE_NAME, partial(ontopin_runs.everyday, release, size))
    if importlib.util.find_spec("fluree") is None:
        raise SystemExit("Fluree is not installed. Run this with `uv run --group benchmark`.")
    import fluree_run

    return Contender(tables.FLUREE_NAME, partial(fluree_run.figures, size))


def _take_turns(contenders: Sequence[Contender], runs: int) -> dict[str, Samples]:
    """Every other round goes backwards, so that a drift in the machine's speed favours none."""
    columns: dict[str, Samples] = {contender.column: {} for contender in contenders}
    for number in range(1, runs + 1):
        for contender in contenders if number % 2 else reversed(contenders):
            for measure, value in contender.run():
                columns[contender.column].setdefault(measure, []).append(value)
                figure = f"{measure.label}: {measure.unit.shown(value)}"
                print(f"Run {number} | {contender.column} | {figure}", file=sys.stderr)
    return columns


if __name__ == "__main__":
    main()
