"""Projects whose databases were written by a release, and are kept as it left them."""

import json
import shutil
import tarfile
from contextlib import contextmanager

import ontopin
from ontopin.adapters.project.project import Project
from support import ROOT

FORMAT_1_HEAD = "a9c0a6af60b9925c996eb7da0a3729d4146f98811d6f77b3d801a80ee8fbf19f"
"""Of commit 6. Commits 1 and 2 are one load of dana, lee and kim, the first two until 9999-12-31.
Commit 3 has a book and a loan. Commit 4 has the people `short` and `long`, whose names are
SHORT-SECRET-7f3a and 200 KB of LONG-SECRET-91c2. Commit 5 renames kim, and 6 retracts `short`."""


@contextmanager
def frozen_project(folder, format=1):
    """Its local server is stopped at the end."""
    source = ROOT / "tests" / f"format-{format}"
    (folder / "ontology").mkdir(parents=True)
    shutil.copy(source / "library.ttl", folder / "ontology")
    (folder / "ontopin.toml").write_text('namespace = "urn:library"\n')
    project = Project(folder)
    with tarfile.open(source / "database.tar.xz") as archive:
        archive.extractall(project.state_folder / "arcadedb" / "databases", filter="data")
    try:
        yield folder
    finally:
        project.local_server().stop()


@contextmanager
def frozen_store(folder, format, form):
    """`form` is "database", or "bundle" for a store in memory that the bundle is restored to."""
    source = ROOT / "tests" / f"format-{format}"
    if form == "database":
        with frozen_project(folder, format), ontopin.open(folder) as store:
            yield store
    else:
        catalog = ontopin.load_catalog(source / "library.ttl", namespace="urn:library")
        with ontopin.PinStore(catalog) as store:
            store.import_bundle(source / "bundle.jsonl")
            yield store


def assert_reads_as_frozen(store, format, scratch):
    source = ROOT / "tests" / f"format-{format}"
    header, *lines = _json_lines(source / "bundle.jsonl")
    result = store.verify()
    assert (result.problems, result.head_hash) == ((), header["head_hash"])
    for read in _json_lines(source / "reads.jsonl"):
        found = getattr(store, read["verb"])(**read["arguments"])
        for item, expected in zip(found, read["result"], strict=True):
            # A later release may add fields.
            assert item.model_dump(mode="json", include=set(expected)) == expected
    store.export_bundle(scratch / "again.jsonl")
    assert _json_lines(scratch / "again.jsonl") == [header | {"format_version": 3}, *lines]


def _json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
