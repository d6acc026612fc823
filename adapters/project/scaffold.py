"""Making a new project, and writing what is generated from its model."""

import itertools
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from ...codegen.files import generate
from ...ontology.catalog import Catalog
from ...ontology.errors import ModelError
from ...ontology.graph import ExportSettings, Graph
from ...shapes.loading import (
    BUNDLED_NAMESPACE,
    BUNDLED_ONTOLOGY,
    BUNDLED_SHAPES,
    catalog_of,
    read_model,
)
from ..model_tests.starter import starter_tests
from ..model_tests.suite import FOLDERS
from .project import CONFIG_NAME, Project

_COMMENTS = {
    "namespace": "Starts the IRI of every element, so it cannot change once something is pinned.",
    "base": "Starts the IRIs of the OntoUML model's classes and properties.",
    "encoding": "The encoding of the OntoUML export.",
}
_CHECK_TABLE = """\
# Give a rule of `ontopin check` another severity: "error", "warning" or "off".
[check]
"""


def create_project(
    root: Path,
    ontology: Sequence[Path] = (),
    shapes: Sequence[Path] = (),
    namespace: str | None = None,
    encoding: str | None = None,
) -> Project:
    """Make a project, by default of the bundled model. If it does not load, write nothing."""
    if (root / CONFIG_NAME).exists():
        raise ModelError(
            f"{root} is already a project.",
            hint="Edit its files, or choose another folder.",
            code="project-exists",
        )
    if not ontology:
        ontology, shapes = [BUNDLED_ONTOLOGY], [BUNDLED_SHAPES, *shapes]
        namespace = namespace or BUNDLED_NAMESPACE
    graph = read_model([*ontology, *shapes], None, ExportSettings(encoding))
    catalog = catalog_of(graph, namespace)
    for folder, files in (root / "ontology", ontology), (root / "shapes", shapes):
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            if not file.resolve().is_relative_to(folder.resolve()):
                shutil.copyfile(file, _unused(folder / file.name))
    # With the base written down, the IRIs stay when the Visual Paradigm project is renamed.
    base = graph.conversions[0].base if len(graph.conversions) == 1 else None
    config = _config(namespace=catalog.namespace, base=base, encoding=encoding)
    (root / CONFIG_NAME).write_text(config, encoding="utf-8")
    with (root / ".gitignore").open("a") as ignored:
        if ignored.tell():
            ignored.write("\n")  # Its last line may have no end.
        ignored.write(".ontopin/\n# Private keys, as `ontopin checkpoint` makes.\n*.key\n*.pem\n")
    if not any((root / "tests" / name).exists() for name in FOLDERS):
        write_files({root / "tests" / name: text for name, text in starter_tests(catalog).items()})
    return Project(root.resolve())


def _config(**settings: str | None) -> str:
    lines = (
        f"# {_COMMENTS[name]}\n{name} = {json.dumps(value, ensure_ascii=False)}\n\n"
        for name, value in settings.items()
        if value is not None
    )
    return "".join(lines) + _CHECK_TABLE


def drifted(project: Project, catalog: Catalog, graph: Graph) -> dict[Path, str]:
    """The generated files that are missing or differ, with what they should hold."""
    files = generate(catalog, [conversion.turtle for conversion in graph.conversions])
    wanted = {project.root / "generated" / name: text for name, text in files.items()}
    return {
        path: text
        for path, text in wanted.items()
        if not path.is_file() or path.read_text(encoding="utf-8", errors="replace") != text
    }


def write_files(files: dict[Path, str]) -> None:
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


def _unused(path: Path) -> Path:
    """The path, or else a numbered one, since some exporters give every file the same name."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not free.exists())
