"""What it costs to sync through `serve` from an empty folder, beside the same sync in the project.

Run as `python benchmarks/remote.py [--rows 100000] [--rounds 3]`. A missed target exits 1.
"""

import argparse
import json
import statistics
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).with_name("store")))
from measuring import ENVIRONMENT, run
from project import THIS_ENVIRONMENT, fresh_project
from workload import expect, report, write_lines

TARGET = 1.25
ONTOPIN = THIS_ENVIRONMENT / "bin" / "ontopin"


@contextmanager
def service(project):
    """Gives the variables that a worker needs."""
    token = json.loads(project.ontopin("token", "add", "job", "--feed", "reports", "--json").output)
    with subprocess.Popen(
        [ONTOPIN, "serve", "--port", "0"],
        cwd=project.folder,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            yield {
                "ONTOPIN_URL": process.stdout.readline().strip(),
                "ONTOPIN_TOKEN": token["token"],
            }
        finally:
            process.terminate()


def timed_sync(extract, size, is_remote):
    """Each has a new database, and includes starting the command."""
    command = ONTOPIN, "sync", "reports", extract, "--as-of", "2024-01-01", "--json"
    with fresh_project(THIS_ENVIRONMENT) as project:
        if is_remote:
            with service(project) as variables:
                finished = run(command, extract.parent, **variables)
        else:
            finished = run(command, project.folder)
        expect((json.loads(finished.output)["created"], project.live_reports()), (size, size))
    return finished


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    seconds = {False: [], True: []}
    print("| Sync | Seconds | The command's peak memory |\n|---|---|---|")
    with TemporaryDirectory() as worker:
        extract = write_lines(Path(worker, "reports.jsonl"), map(report, range(arguments.rows)))
        for is_remote in [False, True] * arguments.rounds:
            finished = timed_sync(extract, arguments.rows, is_remote)
            seconds[is_remote].append(finished.seconds)
            name = "remote" if is_remote else "local"
            print(
                f"| {name} | {finished.seconds:.1f} | {finished.memory / 1e6:.0f} MB |", flush=True
            )
    ratio = statistics.median(seconds[True]) / statistics.median(seconds[False])
    print(
        f"A remote sync of {arguments.rows:,} rows takes {ratio:.2f} times as long as a local one. "
        f"The target is at most {TARGET}."
    )
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
