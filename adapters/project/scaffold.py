"""Making a new project, and writing what is generated from its model."""

import itertools
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from ...codegen.files import generate
from ...ontology.catalog import Catalog
from ...ontology.errors import ModelError
from ...shapes.loading import BUNDLED_NAMESPACE, BUNDLED_ONTOLOGY, BUNDLED_SHAPES, load_catalog
from .project import CONFIG_NAME, Project

_CONFIG = """\
# Starts the IRI of every element, so it cannot change once something is pinned.
namespace = {namespace}

# Give a rule of `ontopin check` another severity: "error", "warning" or "off".
[check]
"""


def create_project(
    root: Path,
    ontology: Sequence[Path] = (),
    shapes: Sequence[Path] = (),
    namespace: str | None = None,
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
    catalog = load_catalog(*ontology, *shapes, namespace=namespace)
    for folder, files in (root / "ontology", ontology), (root / "shapes", shapes):
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            if not file.resolve().is_relative_to(folder.resolve()):
                shutil.copyfile(file, _unused(folder / file.name))
    config = _CONFIG.format(namespace=json.dumps(catalog.namespace, ensure_ascii=False))
    (root / CONFIG_NAME).write_text(config, encoding="utf-8")
    with (root / ".gitignore").open("a") as ignored:
        if ignored.tell():
            ignored.write("\n")  # Its last line may have no end.
        ignored.write(".ontopin/\n")
    return Project(root.resolve())


def drifted(project: Project, catalog: Catalog) -> dict[Path, str]:
    """The generated files that are missing or differ, with what they should hold."""
    wanted = {project.root / "generated" / name: text for name, text in generate(catalog).items()}
    return {
        path: text
        for path, text in wanted.items()
        if not path.is_file() or path.read_text(encoding="utf-8", errors="replace") != text
    }


def write_generated(files: dict[Path, str]) -> None:
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


def _unused(path: Path) -> Path:
    """The path, or else a numbered one, since some exporters give every file the same name."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not free.exists())
