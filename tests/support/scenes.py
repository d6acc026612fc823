"""For each verb that writes, a store to start from and one run, and all that readers see of it.

The clock stands still, so the same scene gives the same hashes in any store.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import ontopin
from support import Clock, employment, organization, person, report, staff_catalog
from support.legacy_corpus import FORCED, SAFE, collapsed

PEOPLE = 8
SECRET = "Secret Name"
_NAMES = "SELECT ?who ?name { ?who :name ?name } ORDER BY ?who"
_COMMITS = "SELECT ?commit { GRAPH ?g { ?commit pin:finishesRun ?finishes } } ORDER BY ?commit"
_NEW_IDS = """
def migrate(record):
    if record["type"] == "Person":
        record["id"] = "new-" + record["id"]
"""


def open_store(backend=None, **options):
    options = {"clock": Clock(), "agent": "tester"} | options
    return ontopin.PinStore(staff_catalog(), backend=backend, **options)


def people(name, count=PEOPLE, **more):
    return [person(f"p{n}", f"{name} {n}", **more) for n in range(count)]


def staff(name="Old", count=PEOPLE):
    jobs = [employment(f"p{n}", salary=len(name) + n) for n in range(count)]
    return [organization(name=name), *people(name, count), *jobs, report(owner="p0")]


def hire(store, _folder):
    store.pin_graph(staff())


def sync_monday(store, _folder):
    store.sync("hr", people("Monday"), as_of="2025-01-06")


def sync_tuesday(store, _folder):
    store.sync("hr", people("Tuesday", PEOPLE + 2)[1:], as_of="2025-01-07")


def hire_and_pin_wrongly(store, folder):
    hire(store, folder)
    store.pin_graph(staff("Wrong", PEOPLE + 2), activity="wrong")


def revert(store, _folder):
    store.revert(next(c.commit for c in store.log() if c.provenance.activity == "wrong"))


def hire_and_write_script(store, folder):
    hire(store, folder)
    (folder / "new_ids.py").write_text(_NEW_IDS)


def hire_with_secrets(store, folder):
    hire(store, folder)
    store.pin_graph(person("p0", f"{SECRET} {n}", valid_from=f"202{n}-01-01") for n in range(6))


def export_later_work(store, folder):
    """The bundle goes on from the store's own history, with an erasure in the middle."""
    hire_with_secrets(store, folder)
    store.export_bundle(folder / "theirs.jsonl")
    with open_store(agent="them") as theirs:
        theirs.import_bundle(folder / "theirs.jsonl")
        theirs.pin_graph(people("Theirs")[1:])
        theirs.erase("Person/p0", "Asked", version=7)
        theirs.pin_graph(people("Later", PEOPLE + 2)[1:])
        theirs.export_bundle(folder / "theirs.jsonl")


def diverge(store, folder):
    export_later_work(store, folder)
    store.pin_object(person("ours"))


def import_bundle(store, folder):
    store.import_bundle(folder / "theirs.jsonl")


def adopt(store, _folder):
    store.repair.adopt(
        collapsed(f"m{n}", SAFE, FORCED, fields=[str(n)], withdrawn=n == 0) for n in range(4)
    )


def adopt_and_plan(store, folder):
    adopt(store, folder)
    store.repair.plan(folder / "plan.jsonl")


def apply_plan(store, folder):
    store.repair.apply(folder / "plan.jsonl")


def adopt_and_apply(store, folder):
    adopt_and_plan(store, folder)
    apply_plan(store, folder)


class Scene(NamedTuple):
    """Each is called with a store, and a folder for its files."""

    set_up: Callable[[ontopin.PinStore, Path], object]
    run: Callable[[ontopin.PinStore, Path], object]


SCENES = {
    "pin": Scene(hire, lambda store, _: store.pin_graph(staff("New", PEOPLE + 2))),
    "sync": Scene(sync_monday, sync_tuesday),
    "end": Scene(
        hire, lambda store, _: store.end("Organization/globex", "2025-01-01", cascade=True)
    ),
    "retract": Scene(hire, lambda store, _: store.retract("Organization/globex", cascade=True)),
    "revert": Scene(hire_and_pin_wrongly, revert),
    "migrate": Scene(
        hire_and_write_script, lambda store, folder: store.migrate(folder / "new_ids.py")
    ),
    "restore": Scene(export_later_work, import_bundle),
    "merge": Scene(diverge, import_bundle),
    "erase": Scene(hire_with_secrets, lambda store, _: store.erase("Person/p0", "Asked")),
    "adopt": Scene(hire, adopt),
    "apply": Scene(adopt_and_plan, apply_plan),
    "undo": Scene(adopt_and_apply, lambda store, folder: store.repair.undo(folder / "plan.jsonl")),
}


def seen(store, folder, *, with_sparql=False):
    """What each way of reading gives. A query needs a process of its own, which is slow."""
    references = "Person/p0", "Person/p1", f"Person/p{PEOPLE}", "Organization/globex"
    store.export_bundle(folder / "seen.jsonl")
    verified = store.verify()
    answers = {
        "log": list(store.log()),
        "changes": [store.changes(commit.commit) for commit in store.log()],
        "snapshot": list(store.snapshot(all_time=True)),
        "get": [store.get_live(reference) for reference in references],
        "history": [store.get_history(reference) for reference in references],
        "validate": list(store.validate()),
        "export": (folder / "seen.jsonl").read_text(),
        "verify": (verified.head_hash, verified.entries, verified.elements),
    }
    with suppress(ontopin.NotFoundError):
        answers["lineage"] = store.lineage("Person/p1")
    if with_sparql:
        answers["sparql"] = [store.sparql(query).rows for query in (_NAMES, _COMMITS)]
    return answers


def before_and_after(scene, folder, *, with_sparql=False):
    """What readers see of a store in memory in which nothing goes wrong."""
    with open_store() as store:
        scene.set_up(store, folder)
        before = seen(store, folder, with_sparql=with_sparql)
        scene.run(store, folder)
        return before, seen(store, folder, with_sparql=with_sparql)
