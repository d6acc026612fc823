"""A follower that replaces each changed element's rows stays equal to the store."""

import json
import random
import subprocess
import sys
from contextlib import suppress
from itertools import count, groupby, islice
from threading import Event

import pytest

import ontopin
from ontopin.adapters.memory.backend import MemoryBackend
from support import catalog_from, employment, empty_database, organization, person
from support.drinks import MODEL, date_of, row, seat
from support.exchange import Ticking
from support.questions import EX, rich_store
from support.runs import after_commits
from support.speed import examples

SEATED = MODEL.replace(":Seat ; rdfs:range :Person", ":Seat ; rdfs:range :Member") + (
    ":Member a gufo:Role ; rdfs:subClassOf :Person . :Guest a gufo:Role ; rdfs:subClassOf :Person ."
)
WIDER = f"{SEATED} :Guest rdfs:subClassOf :Member ."
RENAMED = WIDER.replace(":phone ", ":mobile ") + ":mobile pin:formerly :phone ."
SCRIPTS = (
    'def migrate(record):\n    record["properties"].pop("email", None)',
    'def migrate(record):\n    if record.get("id") == "ann":\n        record["id"] = "anne"',
)
PEOPLE = "ann", "bo", "cy"


class Follower:
    def __init__(self, type=None):
        self.type, self.cursor, self.copy = type, 0, {}

    def catch_up(self, store, most_lines=None):
        """It saves its cursor after every line, and has no transactions."""
        for change in islice(store.follow(self.cursor, type=self.type), most_lines):
            self.copy[change.element], self.cursor = change.timeline, change.cursor

    def check(self, store):
        self.catch_up(store)
        rows = store.snapshot(self.type, all_time=True)
        stored = {iri: tuple(found) for iri, found in groupby(rows, lambda e: e.ontology_iri)}
        assert {iri: rows for iri, rows in self.copy.items() if rows} == stored


class Writer:
    """Each public method is one verb, with arguments by chance."""

    def __init__(self, chance, folder):
        self._chance, self._folder, self._numbers = chance, folder, count()
        self._backend, self._clock = MemoryBackend(), Ticking()
        self._models = [RENAMED, WIDER]
        self._store = self._opened(SEATED, self._backend)

    def _opened(self, model, backend):
        store = ontopin.PinStore(
            catalog_from(model), backend=backend, clock=self._clock, strict=False
        )
        if model is SEATED:
            store.pin_object({"type": "Club", "id": "c"})
        return store

    def _year(self):
        return self._chance.randint(2015, 2022)

    def _row(self, id, start=None):
        pick = self._chance.choice
        values = {"email": pick(PEOPLE), "phone": pick("12")}
        type = pick(["Person", "Adult", "Child", "Guest"])
        return row(pick(["tea", "milk"]), start, id=id, **values) | {"type": type}

    def _someone(self):
        return self._chance.choice(["Person/", "Seat/"]) + self._chance.choice(PEOPLE)

    def pin(self):
        rows = [self._row(id, self._year()) for id in self._chance.sample(PEOPLE, 2)]
        self._store.pin_graph(rows, revive=True, batch_size=1)

    def bind(self):
        who, start = self._chance.choice(PEOPLE), self._year()
        self._store.pin_object(seat(who, start, start + 2, id=who), revive=True)

    def sync(self):
        rows = [self._row(id) for id in self._chance.sample(PEOPLE, 2)]
        self._store.sync("hr", rows, as_of=date_of(self._year()), batch_size=1)

    def sync_by_value(self):
        rows = [row(None, id="c1", email=self._chance.choice(PEOPLE), phone="3")]
        self._store.sync("crm", rows, as_of=date_of(self._year()), match="email")

    def match(self):
        self._store.match("crm", "c1", f"Person/{self._chance.choice(PEOPLE)}")

    def prefer(self):
        self._store.prefer(*self._chance.sample(["hr", "crm"], 2))

    def end(self):
        self._store.end(self._someone(), date_of(self._year()))

    def retract(self):
        self._store.retract(self._someone())

    def revert(self):
        self._store.revert(self._chance.choice([*self._store.log()]).commit, force=True)

    def erase(self):
        self._store.erase(self._someone(), "asked", version=self._chance.choice([1, 1, 2, None]))

    def change_model(self):
        if self._models:
            self._store = self._opened(self._models.pop(), self._backend)
            self._store.migrate()
            self._store.pin_object({"type": "Club", "id": f"c{next(self._numbers)}"})

    def migrate(self):
        script = self._folder / f"script{next(self._numbers)}.py"
        script.write_text(self._chance.choice(SCRIPTS))
        self._store.migrate(script)

    def merge(self):
        other = ontopin.PinStore(self._store.catalog, clock=self._clock)
        other.pin_object(self._row(self._chance.choice(PEOPLE), self._year()))
        other.export_bundle(self._folder / "bundle.jsonl")
        self._store.import_bundle(self._folder / "bundle.jsonl")


VERBS = [name for name in vars(Writer) if not name.startswith("_")]


@pytest.mark.slow
def test_a_follower_stays_equal_to_the_store_through_every_verb(tmp_path):
    committed = set()
    for seed in range(examples(30)):
        chance = random.Random(seed)
        writer = Writer(chance, tmp_path)
        followers = [Follower(type) for type in (None, "Adult", "Member")]
        for verb in ["sync", "bind", *chance.sample([*VERBS, "pin", "bind", "sync"], 16)]:
            before = len([*writer._store.log()])
            with suppress(ontopin.RefusedError, ontopin.NotFoundError, ontopin.InputError):
                getattr(writer, verb)()
            if len([*writer._store.log()]) > before:
                committed.add(verb)
            for follower in followers:
                if chance.random() < 0.6:
                    follower.check(writer._store)
                else:
                    follower.catch_up(writer._store, most_lines=chance.randint(0, 2))
        for follower in followers:
            follower.check(writer._store)
    assert committed == set(VERBS)


def lines(store, after=0, **options):
    return [
        (change.element.rpartition("/")[2], change.commit, change.cursor, len(change.timeline))
        for change in store.follow(after, **options)
    ]


def test_an_element_comes_once_and_the_cursor_moves_with_the_last_line(store):
    store.pin_graph([person("ann"), person("bo")], batch_size=1)
    store.pin_object(organization())
    store.pin_object(person("bo", "Bo", valid_from="2030-01-01"))
    store.retract("Person/ann")
    assert lines(store) == [("globex", 3, 0, 1), ("bo", 4, 0, 2), ("ann", 5, 5, 0)]
    assert lines(store, 4) == [("ann", 5, 5, 0)]
    assert lines(store, 5) == []
    assert lines(store, 1, type="Organization") == [("globex", 3, 5, 1)]


def test_a_run_is_not_seen_in_part_and_a_round_ignores_what_lands_during_it(memory_store):
    store, during = memory_store, []
    with after_commits(1, lambda: during.append(lines(store))):
        store.pin_graph([person(f"p{n}") for n in range(600)], batch_size=300)
    assert during == [[]]
    changes = store.follow()
    next(changes)
    store.pin_graph([person(f"p{n}", "New") for n in range(600)])
    rest = list(changes)
    assert {each.properties["name"] for change in rest for each in change.timeline} == {"Dana"}
    assert rest[-1].cursor == 2


def test_a_role_follows_its_relator_and_leaves_out_who_never_had_it(store):
    store.pin_graph([person(), person("eve"), organization()])
    store.pin_object(employment(id="job"))
    assert lines(store, type="Employee") == [("dana", 2, 2, 1)]
    store.retract("Employment/job")
    assert lines(store, 2, type="Employee") == [("dana", 3, 3, 0)]
    assert lines(store, 2, type="Person") == []


@pytest.mark.parametrize("is_linked_back", [False, True])
def test_a_phase_follows_its_situation_until_that_is_erased(is_linked_back):
    def spell(since):
        values = {"concernsNonRigidType": {"@id": EX + "Ill"}, "hasBeginPointInXSDDate": since}
        values |= {"spellOf": "Person/dana"} if is_linked_back else {}
        return {"type": "Spell", "id": "s", "properties": values}

    link = {} if is_linked_back else {"standsInQualifiedInstantiation": "Spell/s"}
    store, follower = rich_store(), Follower("Ill")
    store.pin_graph([person() | {"properties": link}, spell("2020-01-01")])
    follower.check(store)
    assert any(follower.copy.values())
    store.pin_object(spell("2999-01-01"))
    follower.check(store)
    store.erase("Spell/s", "asked")
    follower.check(store)
    assert not any(follower.copy.values())


def test_a_cursor_that_the_store_never_reached_is_refused_at_once(memory_store):
    with pytest.raises(ontopin.NotFoundError, match="no commit 7"):
        memory_store.follow(7)
    with pytest.raises(ontopin.InputError, match='Did you mean "Person"'):
        memory_store.follow(type="Persn")


def test_waiting_goes_on_until_it_is_cancelled(memory_store):
    memory_store.pin_object(person("ann"))
    changes = memory_store.follow(wait=True, cancel=(cancel := Event()))
    assert next(changes).cursor == 1
    memory_store.pin_object(person("bo"))
    assert next(changes).cursor == 2
    cancel.set()
    assert list(changes) == []


def test_waiting_notices_that_the_store_was_replaced(arcade_store):
    arcade_store.pin_object(person("ann"))
    changes = arcade_store.follow(wait=True)
    next(changes)
    empty_database(arcade_store._backend.client.server)
    arcade_store.pin_graph([person("bo"), person("cy")], batch_size=1)
    with pytest.raises(ontopin.ConflictError, match="replaced"):
        next(changes)


def test_the_command_prints_each_round_as_it_lands_and_says_why_it_stopped(project, cli):
    command = [sys.executable, "-m", "ontopin", "follow", "--wait", "--json"]
    cli("pin", "-", input=json.dumps(person()))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            first = json.loads(process.stdout.readline())
            assert first["timeline"] == cli.lines("timeline", "Person/dana")
            cli("retract", "Person/dana")
            gone = {"element": first["element"], "commit": 2, "cursor": 2, "timeline": []}
            assert json.loads(process.stdout.readline()) == gone
        finally:
            process.terminate()
        assert json.loads(process.stdout.readline())["code"] == "interrupted"
    assert process.returncode == 130
