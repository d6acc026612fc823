"""Each step does one thing to a store and to its beliefs. `checks.py` then compares the two."""

from contextlib import suppress
from copy import deepcopy
from itertools import count

import pytest

import ontopin
from ontopin.pinning.gate.open_run import OpenRun
from support import Clock, catalog_from
from support.runs import StoppedError, after_commits, stop

from .beliefs import FED, ROWS, YEARS, Beliefs, Run, Told
from .checks import check

_MODEL = """
:Person a gufo:Kind . :Club a gufo:Kind . :Report a gufo:Kind .
:name rdfs:domain :Person . :code rdfs:domain :Person . :email rdfs:domain :Person .
:badge rdfs:domain :Person .
:Seat a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Seat rdfs:subClassOf [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Club ] .
:club a owl:DatatypeProperty ; rdfs:domain :Seat .  # So the Club's role is stored by its IRI.
"""
OLD_MODEL = f"""{_MODEL}
:size rdfs:domain :Person ; rdfs:range xsd:string .
:holder rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Seat ; rdfs:range :Person ."""
NEW_MODEL = f"""{_MODEL}
:Group a gufo:Category . :Club rdfs:subClassOf :Group .
:size rdfs:domain :Person ; rdfs:range xsd:integer .
:sitter rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Seat ; rdfs:range :Person ;
    pin:formerly :holder ."""
_NEW_CODES = """
def migrate(record):
    if "code" in record["properties"]:
        record["properties"]["code"] = "NEW-" + record["properties"]["code"]
"""
_NEW_IDS = """
def migrate(record):
    if record["type"] == "Person" and ":" not in record["id"]:
        record["id"] = "new-" + record["id"]
"""
_FEEDS = "hr", "it", "crm"
_FIRST = YEARS[0]
WEIGHTS = {
    "sync": 10, "revert": 8, "pin": 4, "correct": 3, "work_elsewhere": 3, "merge": 3, "end": 2,
    "retract": 2, "prefer": 2, "judge": 2, "migrate_codes": 2, "migrate_ids": 2, "derive": 2,
    "erase_secret": 2, "erase": 1, "withdraw_feed": 1, "change_model": 1, "restore": 1,
}  # fmt: skip


def day(year):
    return f"{year}-01-01"


class Site:
    """A store, with the folder of its caches and all that it has been told."""

    def __init__(self, machine, beliefs):
        self.beliefs, self.runs = beliefs, []
        self.follower, self.cursor = {}, 0
        self.folder = machine.folder / f"site-{next(machine.numbers)}"
        self._backend, self._clock, self._stores = (
            machine.new_backend(self.folder),
            machine.clock,
            [],
        )
        self.open(NEW_MODEL if beliefs.has_new_model else OLD_MODEL)

    def open(self, model):
        options = {"clock": self._clock, "agent": "tester", "cache_folder": self.folder}
        self.store = ontopin.PinStore(catalog_from(model), backend=self._backend, **options)
        self._stores.append(self.store)

    def close(self):
        for store in self._stores:
            store.close()


class Machine:
    def __init__(self, chance, folder, new_backend, asks_sparql):
        """Each seed favours other verbs, so that rare ones also meet."""
        self.weights = {v: w * chance.choice([1, 1, 4]) for v, w in WEIGHTS.items()}
        self.chance, self.folder, self.new_backend = chance, folder, new_backend
        self.clock, self.numbers, self.story = Clock(), count(1), []
        self.asks_sparql = asks_sparql
        self.may_kill = False
        self.site, self.branch = Site(self, Beliefs()), None
        self.forked_at = 0
        self.prefer()
        for feed, ids in ("hr", FED), ("crm", ROWS):
            self.load(feed, _FIRST, {id: self.row(id) for id in ids})
        seat = {"type": "Seat", "id": "1", "roles": {"holder": "c", "Club": "k"}}
        self.store.pin_graph([{"type": "Club", "id": "k"}, seat | {"valid_from": day(_FIRST)}])
        self.site.runs.clear()
        self.may_kill = True

    @property
    def store(self):
        return self.site.store

    @property
    def beliefs(self):
        return self.site.beliefs

    def close(self):
        for site in filter(None, [self.site, self.branch]):
            site.close()

    def step(self, verb=None):
        """A verb is tried until it finds something to do."""
        told = len(self.story)
        while len(self.story) == told:
            getattr(self, verb or self.chance.choices([*self.weights], self.weights.values())[0])()
        check(self.site, self.asks_sparql)

    def write(self, verb, *arguments, cells=None, may_refuse=(), **options):
        """Call a method of the store, whose process is sometimes killed at the first attempt."""
        self.clock.advance(minutes=1)
        self.story.append(f"{self.site.folder.name}: {verb}{arguments} {options}")
        method = getattr(self.store, verb)
        try:
            result = None
            if self.may_kill and self.chance.random() < 0.1:
                result = self._killed(lambda: method(*arguments, **options))
            result = result or method(*arguments, **options)
        except ontopin.RefusedError as error:
            if not {fault.code for fault in error.faults} <= {*may_refuse}:
                raise
            self.story[-1] += f" was refused: {error.faults[0].code}"
            return None
        self.story[-1] += f" made commit {result.commit}"
        former = self.beliefs.set(cells or {}, len(self.story))
        if cells and result.commit:
            self.site.runs.append(
                Run(
                    verb,
                    result.commit,
                    former,
                    arguments[0] if verb == "revert" and arguments else None,
                )
            )
        return result

    def _killed(self, write):
        """Returns the result only if the write was over before the kill."""
        with pytest.MonkeyPatch.context() as patch, suppress(StoppedError):
            patch.setattr(OpenRun, "take_back", lambda _: None)
            with after_commits(self.chance.randint(1, 2), stop):
                return write()
        self.story[-1] += " was killed, and"
        check(self.site, self.asks_sparql)
        return None

    def row(self, id):
        names = ["name", *self.chance.sample(["code", "code", "email", "size"], 2)]
        badge = {"badge": "c"} if id in ("c", "c2") else {}
        return {name: Told(next(self.numbers)) for name in names} | badge

    def record(self, id, row, years=None):
        values = {name: str(value) for name, value in row.items()}
        times = {"valid_from": day(years.start), "valid_to": day(years.stop)} if years else {}
        return {"type": "Person", "id": id, "properties": values, **times}

    def some_years(self):
        start = self.chance.choice(YEARS)
        return range(start, min(start + self.chance.randint(1, 4), YEARS.stop))

    def reference(self, who):
        return f"Person/{self.beliefs.id_of(who)}"

    def sync(self):
        """An extract may be the latest, late, or in place of another. Most rows are as before."""
        beliefs, chance = self.beliefs, self.chance
        feed, year = chance.choice(["hr", *_FEEDS]), chance.choice(YEARS[1:])
        earlier = chance.choice([*beliefs.extracts(feed).values()] or [{}])
        rows = {}
        for id in ROWS if feed == "crm" else FED:
            is_retracted = beliefs.cells.get(("retracted", beliefs.home(feed, id)))
            if (feed, id) == ("hr", "c") or (chance.random() < 0.75 and not is_retracted):
                fresh = self.row(id)
                changes = chance.sample(sorted(fresh), chance.choice([0, 0, 1, 2]))
                rows[id] = earlier.get(id, fresh) | {name: fresh[name] for name in changes}
                if not beliefs.secrets.isdisjoint(rows[id].values()):
                    rows[id] = earlier[id]  # It is left out, so nothing new in it would be stored.
        self.load(feed, year, rows)

    def load(self, feed, year, rows):
        id_of = str if feed == "crm" else self.beliefs.id_of
        how = {"it": {"patch": True}, "crm": {"match": "badge"}}.get(feed, {})
        records = [self.record(id_of(id), row) for id, row in rows.items()]
        cells = {("extract", feed, year): rows}
        self.write("sync", feed, records, as_of=day(year), max_ended=9, cells=cells, **how)

    def prefer(self):
        order = self.chance.sample(_FEEDS, 3)
        if order not in [last for _, last in self.beliefs.all_of("preference")[-1:]]:
            self.write("prefer", *order, cells={("preference", len(self.story)): order})

    def withdraw_feed(self):
        feed = self.chance.choice(["it", "crm"])
        if cells := {("extract", feed, year): None for year in self.beliefs.extracts(feed)}:
            self.write("revert", feed=feed, cells=cells)

    def judge(self):
        id, beliefs = self.chance.choice(["c1", "c1", "c2"]), self.beliefs
        own = f"crm:{id}"
        who = self.chance.choice([own, *(["a", "b"] if id == "c1" else ["c"])])
        is_seen = any(id in rows for rows in beliefs.extracts("crm").values())
        if is_seen and not any(map(beliefs.is_gone, [who, beliefs.home("crm", id)])):
            verdict = None if who == own else self.reference(who)
            self.write("match", "crm", id, verdict, none=not verdict, cells={("judged", id): who})

    def correct(self):
        who, years, beliefs = self.chance.choice(FED), self.some_years(), self.beliefs
        if all(beliefs.told(who, y) and not beliefs.rests_on_a_secret(who, y) for y in years):
            said = {self.chance.choice(["code", "email"]): Told(next(self.numbers))}
            cells = {("correction", len(self.story)): (who, years, said)}
            record = self.record(beliefs.id_of(who), said, years)
            self.write("pin_graph", [record], patch=True, cells=cells)

    def pin(self, who=None):
        who, years = who or self.chance.choice("xxy"), self.some_years()
        row, is_erased, told = self.row(who), who in self.beliefs.erased, self.beliefs.told
        if (held := told(who, years.start)) and held != told(who, years.start - 1):
            # With the same start and an earlier end, it would also correct that version's end.
            years = range(
                years.start, 1 + max(y for y in YEARS if y in years or told(who, y) == held)
            )
        cells = {("pin", who, year): row for year in years}
        record = self.record(self.beliefs.id_of(who), row, years)
        may_refuse = ["erased"] * is_erased
        result = self.write("pin_graph", [record], revive=True, cells=cells, may_refuse=may_refuse)
        assert (result is None) == is_erased

    def end(self):
        who, year = self.chance.choice("xxy"), self.chance.choice(YEARS[1:])
        told = [self.beliefs.told(who, y) for y in range(year - 1, YEARS.stop)]
        is_known = not any(self.beliefs.rests_on_a_secret(who, y) for y in YEARS)
        if told[0] and told[1] and is_known:
            length = next((n for n, each in enumerate(told[1:]) if each != told[1]), len(told) - 1)
            cells = {("pin", who, y): None for y in range(year, year + length)}
            self.write("end", self.reference(who), day(year), cells=cells)

    def retract(self):
        who = self.chance.choice("abxy")
        if years := [year for year in YEARS if self.beliefs.told(who, year)]:
            pins = {("pin", who, year): None for year in years}
            cells = {("retracted", who): True} if who in FED else pins
            self.write("retract", self.reference(who), cells=cells)

    def derive(self):
        """A report is made from one version of x."""
        year = self.chance.choice(YEARS)
        if (told := self.beliefs.told("x", year)) and not self.beliefs.rests_on_a_secret("x", year):
            id = f"r{len(self.story)}"
            used = self.store.get(self.reference("x"), valid_at=day(year))
            years = range(used.valid_from.year, used.valid_to.year)
            report = {"type": "Report", "id": id, "derived_from": [used.iri]}
            self.write("pin_graph", [report], cells={("report", id): (years, told)})

    def revert(self):
        runs = self.site.runs
        if not runs:
            return
        index = self.chance.choice([len(runs) - 1, self.chance.randrange(len(runs))])
        run, later = runs[index], runs[index + 1 :]
        if ("ids",) in self.beliefs.cells and any(each.reverted == run.commit for each in later):
            return  # To revert it a second time would change nothing under the old ids.
        if run.commit is None:
            return
        if ("ids",) in run.former and later:
            return  # Later rows have the other ids, so they would be about somebody else.
        if run.is_of_migration and any(each.verb == "import_bundle" for each in later):
            return  # What the other store's script converted came in converted.
        may_refuse = (
            ["changed-since"] if later or self.beliefs.secrets or self.beliefs.erased else []
        )
        if ("ids",) in self.beliefs.cells or any(each.is_of_migration for each in later):
            may_refuse.append("unmigrated")
        if any(
            key[0] == "judged" and was in self.beliefs.erased for key, was in run.former.items()
        ):
            return  # A row cannot be matched to somebody who was erased.
        cells = {key: was for key, was in run.former.items() if was != self.beliefs.cells.get(key)}
        self.write("revert", run.commit, cells=cells, may_refuse=may_refuse)

    def migrate_codes(self):
        """A script is applied once, even if it is edited, unless it is asked for again."""
        script, again = self.folder / "codes.py", self.chance.random() < 0.3
        script.write_text(f"# Edit {len(self.story)}{_NEW_CODES}")
        is_due = again or not self.beliefs.all_of("script")
        cells = {("script", next(self.numbers)): True} if is_due else {}
        may_refuse = [] if is_due else ["already-applied"]
        self.write("migrate", script, again=again, cells=cells, may_refuse=may_refuse)

    def migrate_ids(self):
        if ("ids",) not in self.beliefs.cells:
            (script := self.folder / "ids.py").write_text(_NEW_IDS)
            may_refuse = ["erased-id"] if self.beliefs.secrets else []
            self.write("migrate", script, cells={("ids",): True}, may_refuse=may_refuse)

    def change_model(self):
        """Until `migrate`, the new model takes no write and changes no answer. Then the old one."""
        site, beliefs = self.site, self.beliefs
        has_sizes = any("size" in (beliefs.told("c", year) or {}) for year in YEARS)
        if beliefs.has_new_model or not has_sizes or beliefs.secrets:
            return
        old = site.store
        site.open(NEW_MODEL)
        club = [{"type": "Club", "id": "stray"}]
        with pytest.raises(ontopin.ModelError):
            self.store.pin_graph(club)
        with pytest.raises(ontopin.ModelError):
            self.store.erase(self.reference("c"), "Asked")
        with pytest.raises(ontopin.InputError, match="Group"):
            list(self.store.snapshot("Group"))
        check(site, self.asks_sparql)
        self.write("migrate")
        assert len(list(self.store.snapshot("Group"))) == 1
        beliefs.has_new_model = True
        site.runs = [run for run in site.runs if not run.is_of_migration]
        with pytest.raises(ontopin.RefusedError, match="migrate"):
            old.pin_graph(club)

    def erase(self):
        beliefs, who = self.beliefs, self.chance.choice("abxy")
        if who in FED or any(key[:2] == ("pin", who) for key in beliefs.cells):
            self.write("erase", self.reference(who), "Asked")
            beliefs.erased |= {who, "crm:c1"} if beliefs.home("crm", "c1") == who else {who}

    def erase_secret(self):
        """The value of a year that is past, or one that a feed goes on sending."""
        who, year, beliefs = self.chance.choice("abx"), self.chance.choice(YEARS), self.beliefs
        name, told = self.chance.choice(["name", "code"]), beliefs.told(who, year) or {}
        if name in told and not beliefs.rests_on_a_secret(who, year):
            version = self.store.get(self.reference(who), valid_at=day(year)).iri
            try:
                self.write("erase", version, "Leaked", property=name)
                beliefs.secrets.add(told[name])
            except ontopin.InputError as error:
                self.story[-1] += " was refused"
                if error.code != "still-believed":
                    raise

    def copy(self):
        bundle, site = self.folder / "copy.jsonl", Site(self, deepcopy(self.beliefs))
        self.store.export_bundle(bundle)
        site.store.import_bundle(bundle)
        return site

    def restore(self):
        """The work goes on in a store that was restored from a backup."""
        self.story.append("restore")
        restored = self.copy()
        restored.runs = self.site.runs
        restored.follower, restored.cursor = self.site.follower, self.site.cursor
        self.site.close()
        self.site = restored

    def work_elsewhere(self):
        if not self.branch:
            self.branch, self.forked_at = self.copy(), len(self.story)
        ours, self.site = self.site, self.branch
        try:
            verbs = [self.sync, self.sync, self.correct, self.prefer]
            self.chance.choice([*verbs, lambda: self.pin(f"z{self.forked_at}")])()
        finally:
            self.site = ours

    def merge(self):
        if not self.branch:
            return
        bundle, ours, theirs = self.folder / "theirs.jsonl", self.beliefs, self.branch.beliefs
        self.branch.store.export_bundle(bundle)
        cells = {
            key: value
            for key, value in theirs.cells.items()
            if theirs.told_at(key) > max(self.forked_at, ours.told_at(key))
        }
        migrations = [(each.all_of("script"), each.all_of("ids")) for each in (ours, theirs)]
        are_alike = migrations[0] == migrations[1] and ours.has_new_model == theirs.has_new_model
        may_refuse = [] if are_alike else ["unmigrated"]
        if any(ours.home("crm", id) != theirs.home("crm", id) for id in ROWS):
            may_refuse.append("matched-twice")
        result = self.write("import_bundle", bundle, cells=cells, may_refuse=may_refuse)
        if result and result.mode == "restore" and cells and result.commit:
            # We had done nothing meanwhile, so their runs came as they were, and not as one.
            self.site.runs[-1] = self.site.runs[-1]._replace(commit=None)
        self.branch.close()
        self.branch = None
