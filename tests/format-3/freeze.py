"""The script with which release 0.3.0 wrote this folder. Copy it to freeze a later format.

It refuses to run again here, since a store that a later release wrote would prove nothing.
"""

import io
import json
import shutil
import sys
import tarfile
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import ontopin
from ontopin.adapters.api.caller import Caller, current_caller
from ontopin.adapters.files.transfers import Upload
from ontopin.adapters.project.project import Project
from ontopin.adapters.state import processes

HERE = Path(__file__).parent.resolve()
MODEL = (HERE / "library.ttl").read_text()
FIRST_MODEL = (
    MODEL.replace(" ; pin:formerly :email", "").replace(":address", ":email").replace("/2>", "/1>")
)
SCRIPT = """
def migrate(record):
    properties = record.get("properties", {})
    if record["type"] == "Book":
        record["id"] = record["id"].upper()
    if properties.get("name") in ("Anna", "Bo"):
        properties["name"] += " Berg"
    if properties.get("name") == "Eve Ek":
        record["valid_to"] = "2024-09-01"
"""
BOOK = {
    "title": {"@value": "Émile", "@language": "fr"},
    "author": ["dana", "ann"],
    "printing": {"name": "First"},
    "pages": 2**60,
    "price": "12.50",
    "weight": 1e21,
    "published": "1762-05-01",
    "acquired": "2020-03-01T09:30:00+01:00",
    "rare": True,
}
NOW = {"valid_at": "2024-06-01"}
READS = [
    ("snapshot", {"all_time": True}),
    ("snapshot", {"type": "Book", "known_at": 4, **NOW}),
    ("history", {"reference": "Person/gone"}),
    ("history", {"reference": "Person/kim"}),
    ("blame", {"reference": "Person/ann", "all": True, **NOW}),
    ("blame", {"reference": "Person/eve", "all": True, **NOW}),
    ("conflicts", NOW),
    ("feeds", {}),
    ("unmatched", {"feed": "crm"}),
    ("log", {}),
]

seconds = count()


def clock():
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=next(seconds))


def file(name, *lines):
    """An input whose IRI is no path of the machine that runs this."""
    return Upload(name, f"file:///data/{name}", lambda: io.BytesIO("\n".join(lines).encode()))


def record(type, id, properties=None, **more):
    return {"type": type, "id": id, "properties": properties or {}, **more}


def person(id, name, **more):
    return record("Person", id, {"name": name}, **more)


def loan(id, borrower, **more):
    return record("Loan", id, roles={"borrower": borrower, "item": "emile"}, **more)


def sync_people(store, feed, as_of, *rows, **options):
    rows = file(f"{feed}-{as_of}.csv", "id,name,email", *rows)
    return store.sync(feed, rows, type="Person", as_of=as_of, **options)


def pin_by_hand(store):
    first = [person("ann", "Annie"), person("dana", "Dana", valid_from="2020-01-01")]
    first.append(record("Book", "emile", BOOK, derived_from=["https://example.org/catalogue"]))
    store.pin_graph(first, batch_size=1, sources=["urn:library:cards"])
    step = {"subject": "Book/emile", "trigger": "shelve"}
    others = [record("Book", "typo"), record("BookStep", None, step), person("kim", "hunter2")]
    others += [record("Shelf", None, {"name": "A1"}), record("Reading", "first")]
    store.pin_graph(others)
    store.pin_object(record("Book", "emile", state="shelved", valid_from="2020-04-01"), patch=True)
    store.pin_graph([person("dana", "Dana", valid_from="2022-01-01")])
    store.pin_graph([person("dana", "Dana", valid_from="2023-01-01")], patch=True)
    store.pin_object(person("kim", "Kim", valid_from="0001-01-01", derived_from=["Person/dana"]))
    store.end("Person/kim", "2024-01-01")
    store.retract("Book/typo")


def sync_feeds(store):
    rows = ["ann,Ann,ann@example.org", "bo,Bo,desk@example.org", "cy,Cy,"]
    rows += ["gone,Gone,gone@example.org", "hal,Hal,hal@example.org"]
    sync_people(store, "members", "2021-01-01", *rows)
    store.prefer("members", "crm")
    rows = ["c1,Anna,ann@example.org", "c2,Desk,desk@example.org", "c3,Dee,", "c4,Flo,"]
    rows += ["c5,Went,gone@example.org", "c6,swordfish,hal@example.org"]
    crm = file("crm.csv", "id,name,email", *rows)
    lent = loan("first", "c1", valid_from="2021-02-01", valid_to="2021-03-01")
    lent["derived_from"] = ["https://example.org/slips/1"]
    store.sync("crm", [lent], crm, type="Person", match="email", as_of="2021-01-01")
    store.match("crm", "c2", none=True)
    rows = "late,old@example.org,2021-01-01", "late,late@example.org,2022-01-01"
    mail = file("mail.csv", "id,email,valid_from", *rows)
    store.sync("mail", mail, type="Person", patch=True, as_of="2022-06-01")
    store.pin_object(loan("second", "cy", valid_from="2022-01-01"))
    rows = [record("Person", "ann", {"name": "Ann", "email": "ann@example.org"})]
    rows += [record("Person", "bo", {"nmae": "Bo"}), person("gone", "Gone"), person("hal", "Hal")]
    options = {"since": "2022-06-01", "cascade": True, "on_reject": lambda _: None}
    store.sync("members", rows, as_of="2023-01-01", **options)


def correct_and_take_back(store):
    with_token = current_caller.set(Caller("nightly"))
    email = {"name": "Ann Lee", "email": "ann@example.org"}
    store.pin_object(record("Person", "ann", email, valid_from="2023-06-01"), agent="clerk")
    current_caller.reset(with_token)
    store.pin_object(person("crm:c3", "Dee Dee", valid_from="2021-03-01", valid_to="2021-04-01"))
    store.match("crm", "c3", "Person/dana")
    store.end("Person/crm:c4", "2024-01-01")
    store.erase("Person/hal", "Incident 1", feed="crm", property="name")
    store.revert(sync_people(store, "members", "2024-01-01", "bo,Oops,", max_ended=9).commit)
    store.prefer("members", "crm", "badges", property="name")
    sync_people(store, "badges", "2022-01-01", "ann,A.,")
    store.revert(feed="badges")
    store.erase("Person/gone", "Request 2")
    store.erase("Person/kim", "Incident 3", version=1)


def merge_and_repair(store):
    with ontopin.PinStore(store.catalog, clock=clock, agent="branch") as other:
        sync_people(other, "branch", "2022-01-01", "eve,Eve,")
        other.pin_object(person("eve", "Eve Ek", valid_from="2023-01-01"))
        other.export_bundle("branch.jsonl")
    store.import_bundle("branch.jsonl")
    originals = [{"text": "git branch -d"}, {"text": "git branch -D"}]
    store.repair.adopt([{"id": "m1", "text": "git branch -d", "originals": originals}])
    store.repair.plan("plan.jsonl")
    store.repair.apply("plan.jsonl")


def migrate_and_sign(store):
    store.migrate()
    store.migrate(file("tidy.py", SCRIPT))
    store.checkpoint(key="audit.key", output=HERE / "checkpoint.json")
    store.prove("Person/ann", key="audit.key", output=HERE / "proof.json", **NOW)
    shutil.copy("audit.key.pub", HERE)
    store.pin_object(person("last", "Last"), defer_graph=True)


def save(store):
    store.export_bundle(HERE / "bundle.jsonl")
    with (HERE / "reads.jsonl").open("w") as output:
        for verb, arguments in READS:
            result = [each.model_dump(mode="json") for each in getattr(store, verb)(**arguments)]
            print(json.dumps({"verb": verb, "arguments": arguments, "result": result}), file=output)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if (HERE / "bundle.jsonl").exists():
    sys.exit("This store is frozen.")
processes._this_machine = lambda: ("library", "0")  # The lease names the last writer's machine.
with TemporaryDirectory() as folder, chdir(folder):
    Path("ontopin.toml").write_text('namespace = "urn:library"\nontology = ["library.ttl"]\n')
    try:
        for model, steps in [
            (FIRST_MODEL, [pin_by_hand, sync_feeds, correct_and_take_back, merge_and_repair]),
            (MODEL, [migrate_and_sign, save]),
        ]:
            Path("library.ttl").write_text(model)
            with ontopin.open(".", agent="desk", clock=clock) as store:
                for step in steps:
                    step(store)
    finally:
        Project.find().local_server().stop()
    with tarfile.open(HERE / "database.tar.xz", "w:xz") as archive:
        archive.add(".ontopin/arcadedb/databases/ontopin", "ontopin", filter=anonymous)
