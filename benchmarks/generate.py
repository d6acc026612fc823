"""Time load, check and generate on synthetic models, against rdflib's time to parse them.

Run as `python benchmarks/generate.py [CLASSES...]`. It exits 1 if a target is missed.

A bare model has few triples to parse, but gives as many generated classes as a full one. So
rdflib's time is a yardstick only for the full model, and the bare one must be no slower.
"""

import gc
import random
import sys
import tempfile
import time
from pathlib import Path

import rdflib

from ontopin.codegen.files import generate
from ontopin.shapes.check.rules import check
from ontopin.shapes.loading import catalog_of, read_model

MOST_TIMES_RDFLIB = 5
# In ten times the classes, sorting alone gives 1.4, and work that is quadratic would give 10.
MOST_GROWTH_PER_CLASS = 2
RUNS = 5

HEADER = """
@prefix : <https://example.org/synthetic#> .
@prefix gufo: <http://purl.org/nemo/gufo#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def family(n, other, is_bare):
    """Ten classes. A bare family has no text, properties or shapes, and is the quicker to parse."""
    classes = {
        "Category": ("Category", "gufo:FunctionalComplex"),
        "Kind": ("Kind", f":Category{n}, :Category{other}"),
        "SubKind": ("SubKind", f":Kind{n}"),
        "Young": ("Phase", f":Kind{n}"),
        "Old": ("Phase", f":Kind{n}"),
        "Giver": ("Role", f":SubKind{n}, :Old{n}"),
        "Taker": ("Role", f":Kind{n}"),
        "Gift": ("Kind", "gufo:Relator"),
        "Weight": ("Kind", "gufo:Quality"),
        "Meeting": ("EventType", "gufo:Event"),
    }
    for name, (stereotype, parents) in classes.items():
        text = f'rdfs:label "{name} {n}"@en ; rdfs:comment "A made-up {name}, number {n}."@en'
        yield f":{name}{n} a owl:Class, gufo:{stereotype} ; rdfs:subClassOf {parents} ;"
        yield "." if is_bare else f"    {text} ."
    if is_bare:
        return
    for name, owner, datatype in ("name", "Category", "string"), ("size", "Kind", "integer"):
        yield (
            f":{name}{n} a owl:DatatypeProperty ; "
            f"rdfs:domain :{owner}{n} ; rdfs:range xsd:{datatype} ."
        )
    for name, target in ("giver", f"Giver{n}"), ("taker", f"Taker{other}"):
        yield (
            f":{name}{n} a owl:ObjectProperty ; rdfs:subPropertyOf gufo:mediates ; "
            f"rdfs:domain :Gift{n} ; rdfs:range :{target} ."
        )
    yield f":Young{n} owl:disjointWith :Old{n} ."
    yield (
        f":Shape{n} a sh:NodeShape ; sh:targetClass :Kind{n} ; "
        f"sh:property [ sh:path :size{n} ; sh:minInclusive 0 ; sh:minCount 1 ; sh:maxCount 1 ] ."
    )


def synthetic_model(classes, is_bare):
    chance = random.Random(0)
    families = classes // 10
    lines = (
        line for n in range(families) for line in family(n, chance.randrange(families), is_bare)
    )
    return HEADER + "\n".join(lines)


def ontopin_loop(path):
    model = read_model([path])
    catalog = catalog_of(model)
    check(catalog, model, {})
    for name, text in generate(catalog).items():
        path.with_name(name).write_text(text, encoding="utf-8")


def seconds(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(classes, is_bare):
    """The least CPU time of each over the runs, which alternate."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.ttl")
        path.write_text(synthetic_model(classes, is_bare), encoding="utf-8")
        runs = [
            (seconds(lambda: rdflib.Graph().parse(path)), seconds(lambda: ontopin_loop(path)))
            for _ in range(RUNS)
        ]
    return map(min, zip(*runs, strict=True))


def report(sizes, is_bare):
    """The times at the largest size, and how much the time per class grew up to it."""
    print(f"\n{'Bare' if is_bare else 'Full'} model")
    print("classes  rdflib parse  load + check + generate  ratio")
    per_class = []
    for classes in sizes:
        parse, ours = measure(classes, is_bare)
        per_class.append(ours / classes)
        print(f"{classes:7,} {parse:11.2f} s {ours:22.2f} s {ours / parse:6.1f}")
    growth = per_class[-1] / per_class[0]
    print(f"Time per class grew {growth:.2f} times.")
    return parse, ours, growth


def main(sizes):
    parse, full, full_growth = report(sizes, is_bare=False)
    _, bare, bare_growth = report(sizes, is_bare=True)
    if full > MOST_TIMES_RDFLIB * parse:
        sys.exit(f"The full model took over {MOST_TIMES_RDFLIB} times as long as parsing it.")
    if bare > full:
        sys.exit("The bare model took longer than the full one.")
    if max(full_growth, bare_growth) > MOST_GROWTH_PER_CLASS:
        sys.exit(f"The time per class grew over {MOST_GROWTH_PER_CLASS} times.")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [400, 4000])
