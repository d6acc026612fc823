"""The public ontologies in ../shared/corpus, which a checkout may be without."""

import csv
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="needs ../shared/corpus")


def _sources():
    if not CORPUS.is_dir():
        return []
    with (CORPUS / "SOURCES.tsv").open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


SLUGS = sorted({row["slug"] for row in _sources() if row["role"] == "ontology"})


def files(slug, *roles):
    """The slug's files in these roles (ontology, shapes, data); by default, its whole model."""
    return [
        CORPUS / slug / row["file"]
        for row in _sources()
        if row["slug"] == slug and row["role"] in (roles or ("ontology", "shapes"))
    ]
