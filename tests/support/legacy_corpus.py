"""A store that deduplicates on a normalised hash, written apart from ontopin's rule."""

import hashlib

FIELDS = ["ops", "fact"]
SAFE, FORCED = "git branch -d topic", "git branch -D topic"
UPPER_PATH, LOWER_PATH = "see /srv/App/Config.yml", "see /srv/app/config.yml"
NESTED, FLAT = "if ok:\n    run()\n    stop()\n", "if ok:\n    run()\nstop()\n"


def lossy_hash(text, fields=FIELDS):
    return hashlib.sha256(
        "\x1f".join([*fields, " ".join(text.lower().split())]).encode()
    ).hexdigest()


def collapsed(id, *writes, retained=None, fields=FIELDS, **more):
    """The first write survives. Only those numbered in `retained` keep their text."""
    assert len({lossy_hash(text, fields) for text in writes}) == 1
    originals = [
        {
            "text": text if retained is None or number in retained else None,
            "producer": f"agent-{number}",
            "source": f"https://example.org/runs/{number}",
            "time": f"2023-0{number + 1}-01T00:00:00Z",
        }
        for number, text in enumerate(writes)
    ]
    digest = lossy_hash(writes[0], fields)
    return {
        "id": id,
        "hash": digest,
        "fields": fields,
        "text": writes[0],
        "originals": originals,
        **more,
    }


def corpus():
    """Each kind of loss with both originals, either one, and none."""
    pairs = {"flag": (SAFE, FORCED), "path": (UPPER_PATH, LOWER_PATH), "indent": (NESTED, FLAT)}
    kept = {"both": {0, 1}, "first": {0}, "second": {1}, "none": set()}
    return [
        collapsed(f"{kind}-{name}", *pair, retained=retained, fields=[kind, name])
        for kind, pair in pairs.items()
        for name, retained in kept.items()
    ]


def live_texts(store, **when):
    return sorted(e.properties["text"] for e in store.snapshot("pin:ExactText", **when))


def successor(store, reference, text):
    (found,) = (s for s in store.repair.resolve(reference).successors if s.text == text)
    return found.element.ontology_iri


def repaired(store, file, *records):
    store.repair.adopt(records)
    store.repair.plan(file)
    return store.repair.apply(file)
