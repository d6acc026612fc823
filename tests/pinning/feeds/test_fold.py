"""Three feeds, corrections and preferences in any order, against a short brute-force fold."""

import random
from dataclasses import dataclass, field

import pytest

from support.drinks import date_of, new_store, row, timeline
from support.speed import examples

YEARS = range(2000, 2016)
NEVER = 9999
NAMES = "drink", "email", "phone"


def said_by_feed(extracts):
    """For each year, the values that a feed gives and the end of their row. An extract is its
    rows and its `since`, and a row is its values, its start and its end."""
    seen, years, had_rows = {}, dict.fromkeys(YEARS), False
    for as_of, (rows, since) in sorted(extracts.items()):
        years = dict(years)
        first = rows[0][1] if rows else None
        if first is None:
            for year in range(as_of, YEARS.stop) if rows or had_rows else ():
                years[year] = (rows[0][0], NEVER) if rows else None
        for year in range(since or YEARS.start, YEARS.stop) if first else ():
            covering = [
                (v, end or NEVER) for v, start, end in rows if start <= year < (end or NEVER)
            ]
            years[year] = covering[-1] if covering else None
            if year < first and (witnesses := [time for time in seen if time <= first]):
                held = seen[max(witnesses)][min(year, max(witnesses))]
                years[year] = held if held and year < held[1] else None
        seen[as_of], had_rows = years, bool(rows)
    return {year: held and held[0] for year, held in years.items()}


@dataclass
class Model:
    pinned: dict | None
    extracts: dict = field(default_factory=lambda: {"hr": {}, "old": {}, "it": {}})
    orders: dict = field(default_factory=dict)
    corrections: list = field(default_factory=list)

    def sources(self):
        """For each year, the values of each source, best first."""
        said = {feed: said_by_feed(extracts) for feed, extracts in self.extracts.items()}
        whole = [y for y in YEARS if said["hr"][y] is not None or said["old"][y] is not None]
        pins = {y: self.pinned if y < min(whole, default=NEVER) else None for y in YEARS}
        return {y: {**{feed: said[feed][y] for feed in said}, None: pins[y]} for y in YEARS}

    def uncorrected(self, without=()):
        years = {}
        for year, said in self.sources().items():
            exists = any(said[source] is not None for source in ("hr", "old", None))
            years[year] = {"exists": exists}
            for name in NAMES:
                order = [*self.orders.get(name, self.orders[None]), None]
                values = ((said[f] or {}).get(name) for f in order if f not in without)
                years[year][name] = next(filter(None, values), None)
        return years

    def correct(self, name, value, start, end):
        later = [c[2] for c in self.corrections if c[2] > start and name in (c[0], "exists")]
        rows = [said for feed, said in self.sources()[start].items() if said is not None and feed]
        if (patch := self.sources()[start]["it"]) is not None and not patch.get(name):
            rows.remove(patch)
        corrected = None if end else self.uncorrected(["it"] * (name == "exists"))[start]
        known = rows if len(rows) > 1 else []
        end = end or min(later, default=NEVER)
        self.corrections.append((name, value, start, end, corrected, known))

    def baseline(self, under, name, start, corrected, known):
        """A value is no news if a row gave it at the time, or if no feed is left to give one."""
        sources, baseline = self.sources(), dict(corrected)
        is_unfed = all(sources[y]["hr"] is sources[y]["old"] is None for y in YEARS if y <= start)
        for each, now in under[start].items():
            is_patched = name != "exists" and (sources[start]["it"] or {}).get(each)
            was_given = any(({"exists": True} | row).get(each) == now for row in known)
            if was_given or (is_unfed and not is_patched):
                baseline[each] = now
        return baseline

    def believed(self):
        years = self.uncorrected()
        for name, value, start, end, corrected, known in self.corrections:
            under = self.uncorrected(["it"] * (name == "exists"))
            baseline = corrected and self.baseline(under, name, start, corrected, known)
            watched = ["exists", *NAMES] if name == "exists" else ["exists", name]
            for year in range(start, min(end, YEARS.stop)):
                if baseline and any(under[year][each] != baseline[each] for each in watched):
                    break
                years[year][name] = value
        return {
            year: {name: said[name] for name in NAMES if said[name]} if said["exists"] else None
            for year, said in years.items()
        }


def by_year(store):
    stretches = store.timeline("Person/dana") if store.get_history("Person/dana") else []
    return dict.fromkeys(YEARS) | {
        year: each.properties
        for each in stretches
        for year in YEARS
        if each.believed_from.year <= year < (each.believed_to.year if each.believed_to else NEVER)
    }


def record(values, start=None, end=None):
    return row(None, start, end) | {"properties": dict(values)}


def random_extract(chance, feed, as_of):
    def values():
        names = chance.sample(NAMES, chance.randint(1, 2))
        return {name: chance.choice("AB") for name in names}

    kinds = {"hr": "-uuu", "old": "-uddd", "it": "-uud"}
    if (kind := chance.choice(kinds[feed])) != "d":
        return [(values(), None, None)] * (kind == "u"), None
    starts = sorted(chance.sample([2001, 2004, 2006, 2009, 2012], chance.randint(1, 2)))
    ends = [*starts[1:], 2014]
    rows = [(values(), s, chance.choice([None, e])) for s, e in zip(starts, ends, strict=True)]
    if feed == "it":  # As in a table, each row names every column.
        rows = [(dict.fromkeys(NAMES) | said, start, end) for said, start, end in rows]
    return rows, chance.choice([None, None, None, as_of - 2])


class Trial:
    def __init__(self, store, chance):
        self.store, self.chance = store, chance
        self.model = Model(chance.choice([None, {"drink": "pinned", "phone": "pinned"}]))
        self.undoable = []
        if self.model.pinned:
            store.pin_object(record(self.model.pinned, 2000))
        self.prefer(None)

    def prefer(self, name):
        order = self.chance.sample(["hr", "old", "it"], 3)
        self.store.prefer(*order, property=name)
        self.model.orders[name] = order

    def load(self, feed, as_of, extract):
        rows, since = extract
        return self.store.sync(
            feed,
            [record(*cells) for cells in rows],
            as_of=date_of(as_of),
            since=date_of(since),
            patch=feed == "it",
            max_ended=1,
        )

    def sync(self):
        feed = self.chance.choice(["hr", "old", "it"])
        as_of, extracts = (
            self.chance.choice([2003, 2005, 2006, 2008, 2011]),
            self.model.extracts[feed],
        )
        replaced = extracts.get(as_of)
        is_like_another = extracts and self.chance.random() < 0.3
        rows, since = (
            self.chance.choice(list(extracts.values()))
            if is_like_another
            else random_extract(self.chance, feed, as_of)
        )
        extracts[as_of] = rows, since and min(since, as_of)
        if commit := self.load(feed, as_of, extracts[as_of]).commit:
            self.undoable = [each for each in self.undoable if each[1:3] != (feed, as_of)]
            self.undoable.append((commit, feed, as_of, replaced))

    def revert(self):
        if self.undoable:
            commit, feed, as_of, replaced = self.undoable.pop(
                self.chance.randrange(len(self.undoable))
            )
            extracts = self.model.extracts[feed]
            undone = extracts.pop(as_of)
            revert = self.store.revert(commit).commit
            if replaced:
                extracts[as_of] = replaced
                self.undoable.append((revert, feed, as_of, undone))

    def withdraw_feed(self):
        feed = self.chance.choice(["hr", "old", "it"])
        if self.model.extracts[feed] and not self.model.corrections:
            believed, commit = self.model.believed(), self.store.revert(feed=feed).commit
            self.undoable = [each for each in self.undoable if each[1] != feed]
            if self.chance.random() < 0.5:
                self.store.revert(commit)
                assert by_year(self.store) == believed
            else:
                self.model.extracts[feed].clear()

    def correct(self):
        believed, start = self.model.believed(), self.chance.choice(YEARS[1:-2])
        is_held = any(rows for each in self.model.extracts.values() for rows, _ in each.values())
        if not is_held or None in (believed[start - 1], believed[start], believed[start + 1]):
            return
        # Once a correction stands, the element must stay held, or the correction becomes a pin.
        if 2002 not in self.model.extracts["it"]:
            self.model.extracts["it"][2002] = [({}, 1990, 1991)], None
            self.load("it", 2002, self.model.extracts["it"][2002])
            return
        name = self.chance.choice([*NAMES, "exists"])
        if name == "exists":
            self.store.end("Person/dana", date_of(start))
            self.model.correct(name, False, start, None)
        else:
            value, end = f"h{len(self.model.corrections)}", self.chance.choice([None, start + 2])
            self.store.pin_graph([record({name: value}, start, end)], patch=True)
            self.model.correct(name, value, start, end)

    def step(self):
        def prefer():
            self.prefer(self.chance.choice([None, *NAMES]))

        steps = [*[self.sync] * 7, *[self.correct] * 3, self.revert, self.revert, prefer]
        self.chance.choice([*steps, self.withdraw_feed])()
        assert by_year(self.store) == self.model.believed()


def play(store, seed, steps):
    trial = Trial(store, random.Random(seed))
    for _ in range(steps):
        trial.step()
    head = store.verify()
    assert head.problems == ()
    for feed, extracts in trial.model.extracts.items():
        assert [trial.load(feed, *each).commit for each in extracts.items()] == [None] * len(
            extracts
        )
    return trial


@pytest.mark.parametrize("seed", range(examples(60)))
def test_any_order_of_work_gives_the_timeline_of_the_brute_force_fold(seed):
    play(new_store(), seed, steps=25)


@pytest.mark.slow
def test_arcadedb_gives_those_timelines_too(arcade_store):
    with new_store(arcade_store._backend) as store:
        play(store, seed=1, steps=25)


@pytest.mark.parametrize("seed", range(examples(15)))
def test_the_same_extracts_in_another_order_give_the_same_stretches(seed):
    chance = random.Random(seed)
    extracts = [
        (feed, as_of, random_extract(chance, feed, as_of))
        for feed in ("hr", "old", "it")
        for as_of in chance.sample(range(2003, 2012), 3)
    ]
    timelines = []
    for _ in range(2):
        trial = Trial(new_store(), random.Random(seed))
        for each in chance.sample(extracts, len(extracts)):
            trial.load(*each)
        timelines.append(timeline(trial.store))
    assert timelines[0] == timelines[1]
