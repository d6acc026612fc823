"""Writes by chance to a small staff, for tests that compare two ways of reading them."""

from contextlib import suppress

import ontopin
from support import employment, organization
from support.questions import EX

PEOPLE = "dana", "eve"


def random_write(store, random, days):
    start, end = sorted(random.sample(days, 2))
    interval = random.choice([{}, {"valid_from": start}, {"valid_from": start, "valid_to": end}])
    who, job = random.choice(PEOPLE), random.choice("ab")
    nested = {"name": random.choice("XYZ"), EX + "home": {"name": random.choice("XY")}}
    claims = random.choice([{}, {}, {"worksFor": "globex"}])
    record = random.choice(
        [
            {
                "type": random.choice(["Person", "Employee"]),
                "id": who,
                "properties": nested | claims,
            },
            organization(name=random.choice("XYZ")),
            *[employment(who, salary=random.randint(1, 3), id=who + job)] * 2,
        ]
    )
    target = random.choice([f"Person/{who}", "Organization/globex", f"Employment/{who}{job}"])
    chance, agent = random.random(), random.choice(["ann", "bob", "cy", "di"])
    with suppress(ontopin.RefusedError, ontopin.NotFoundError):
        if chance < 0.75:
            store.pin_object(
                record | interval, revive=True, agent=agent, sources=["urn:x:hr"], strict=False
            )
        elif chance < 0.9:
            store.end(target, start, agent=agent, strict=False)
        else:
            store.retract(target, agent=agent, strict=False)
