"""Random histories for `rich_store`, with inverse links, relators and situations."""

from contextlib import suppress
from random import Random

import ontopin
from support import day, employment, organization, person
from support.questions import EX

DAYS = [
    day(text) for text in ("2020-01-01", "2020-06-01", "2021-01-01", "2022-03-05", "2023-01-01")
]
PEOPLE = "dana", "eve", "finn"


def random_record(random):
    who, other = random.sample(PEOPLE, 2)
    begin, end = (time.date() for time in sorted(random.sample(DAYS, 2)))
    points = {"hasBeginPointInXSDDate": begin, "hasEndPointInXSDDate": end}
    ill = points | {"concernsNonRigidType": {"@id": EX + "Ill"}}
    values = {
        "age": 1,
        "rank": random.randint(1, 2),
        "likes": f"Person/{other}",
        "knows": f"Person/{other}",
        "worksFor": "globex",
        "standsInQualifiedInstantiation": random.choice([ill, "Spell/s"]),
        "standsInQualifiedParthood": "Spell/s",
    }
    chosen = dict(random.sample(sorted(values.items()), 3)) | {"name": random.choice("XY")}
    spell = random.choice([ill, ill | {"spellOf": f"Person/{who}"}, points])
    spell = spell | {"concernsTemporaryWhole": "Organization/globex"}
    return random.choice(
        [
            *[{"type": random.choice(["Person", "Employee"]), "id": who, "properties": chosen}] * 3,
            *[employment(who, salary=random.randint(1, 3), id=who + random.choice("ab"))] * 2,
            {"type": "Spell", "id": "s", "properties": spell},
            organization(name=random.choice("XY")),
        ]
    )


def write_at_random(store, random, count):
    for _ in range(count):
        start, end = sorted(random.sample(DAYS, 2))
        record = random_record(random) | {"valid_from": start}
        with suppress(ontopin.RefusedError, ontopin.NotFoundError):
            if random.random() < 0.9:
                store.pin_object(
                    record | random.choice([{}, {"valid_to": end}]), revive=True, strict=False
                )
            else:
                store.end(f"{record['type']}/{record['id']}", start, strict=False)


def random_history(store, seed):
    first = [*map(person, PEOPLE), organization(), {"type": "Spell", "id": "s"}]
    store.pin_graph([record | {"valid_from": DAYS[0]} for record in first])
    write_at_random(store, Random(seed), 30)
