"""Projects whose databases were written by a release, and are kept as it left them."""

import shutil
import tarfile
from contextlib import contextmanager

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
