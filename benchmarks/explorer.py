"""What the explorer's pages cost, on a local ArcadeDB: python benchmarks/explorer.py [ELEMENTS]

Half of the elements are people. The rest are their employments, all with one organization.
"""

import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

import httpx

import ontopin
from ontopin.adapters.project.scaffold import create_project
from ontopin.adapters.serve.app import create_app
from ontopin.adapters.serve.server import LOOPBACK, address_of, listen, server_for

STAFF = Path(__file__).parents[1] / "examples" / "staff"
ROUNDS = 9
MOST_TIMES_AN_ELEMENT = 10
STILL_WORKING = 'role="status"'


def records(size: int) -> Iterator[dict[str, object]]:
    yield {"type": "Organization", "id": "hub", "properties": {"name": "Hub"}}
    for n in range(size // 2):
        yield {"type": "Person", "id": f"p{n}", "properties": {"name": f"Person {n} Müller"}}
        roles = {"employee": f"p{n}", "employer": "hub"}
        yield {"type": "Employment", "roles": roles, "valid_from": f"{1990 + n % 30}-01-01"}


@contextmanager
def client_of(store: ontopin.PinStore) -> Generator[httpx.Client]:
    server = server_for(create_app(store))
    with listen(LOOPBACK, 0, has_token=False) as listener:
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=address_of(listener), timeout=600, trust_env=False) as web:
                yield web
        finally:
            server.should_exit = True
            thread.join()


def seconds_for(web: httpx.Client, path: str, wanted: str) -> float:
    start = time.perf_counter()
    text = web.get(path).raise_for_status().text
    seconds = time.perf_counter() - start
    if wanted not in text or STILL_WORKING in text:
        sys.exit(f"{path} does not show {wanted!r}.")
    return seconds


def wait_for_caches(web: httpx.Client, name: str) -> None:
    start = time.perf_counter()
    while STILL_WORKING in (text := web.get("/").raise_for_status().text):
        pass
    if "The store conforms" not in text:
        sys.exit("The first page does not say that the store conforms.")
    print(f"{name:<40}{time.perf_counter() - start:9.1f} s", flush=True)


def measure(store: ontopin.PinStore, web: httpx.Client, size: int) -> bool:
    person, hub = (store.get(name).identity_hash for name in ("Person/p7", "Organization/hub"))
    last = size // 2 - 1
    pages = {
        "an ordinary element": (f"/explore/elements/{person}", "1 as employee"),
        "the first page": ("/", "The store conforms"),
        "a search that fits half": ("/explore/elements?q=muller", "Person 49 Müller"),
        "a search that fits one": (f"/explore/elements?q={last}+muller", f"Person {last} Müller"),
        "a search by a participant's name": (
            f"/explore/elements?type=Employment&q={last}+muller",
            f"p{last} · hub",
        ),
        "a hub": (f"/explore/elements/{hub}", f"{size // 2:,} as employer"),
        "a hub's referrers": (f"/explore/elements/{hub}/referrers", f"{size // 2:,} at this"),
    }
    rounds = [[seconds_for(web, *page) for page in pages.values()] for _ in range(ROUNDS)]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(pages, medians, strict=True):
        print(f"{name:<40}{seconds * 1000:8.0f} ms{seconds / medians[0]:6.1f} x", flush=True)
    return max(medians) <= MOST_TIMES_AN_ELEMENT * medians[0]


def main(size: int) -> None:
    with TemporaryDirectory() as folder:
        model = [STAFF / "staff.ttl"], [STAFF / "staff.shapes.ttl"]
        project = create_project(Path(folder, "project"), *model)
        try:
            with project.open() as store, client_of(store) as web:
                print(f"{store.pin_graph(records(size)).created:,} elements", flush=True)
                wait_for_caches(web, "index and validate, in the background")
            with project.open() as store, client_of(store) as web:
                wait_for_caches(web, "the same, after a restart")
                if not measure(store, web, size):
                    sys.exit(f"A page took over {MOST_TIMES_AN_ELEMENT} times an element's.")
        finally:
            project.local_server().stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
