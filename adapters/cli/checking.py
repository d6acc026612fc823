"""The `check` command."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from ...ontology.graph import ExportSettings
from ...ontology.names import counted, printable
from ..project.project import CONFIG_NAME, Project
from .options import JsonOption, ProjectOption
from .output import print_json_lines

app = typer.Typer()

_FilesArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE]...",
        help="A project's file stands for its whole model. Other files make one model together.",
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The encoding of OntoUML exports. By default, UTF-8."),
]


class _ModelFiles(NamedTuple):
    files: list[Path]
    root: Path
    """Findings give their files' paths relative to this folder."""
    namespace: str | None = None
    severities: Mapping[str, str] = {}
    exports: ExportSettings = ExportSettings()


@app.command(epilog="Example: ontopin check ontology/staff.ttl")
def check(
    files: _FilesArgument = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Hold the model to OWL's and UFO's rules, and its shapes to its ontology. Errors exit 1.

    In the check table of ontopin.toml, set a rule's name to "error", "warning" or "off".
    """
    from ...ontology.check.rule import ModelFinding
    from ...shapes.check import rules
    from ...shapes.loading import catalog_of, read_model

    findings: list[ModelFinding] = []
    class_count = 0
    for model in _models(files or [], project):
        exports = model.exports._replace(encoding=encoding) if encoding else model.exports
        graph = read_model(model.files, model.root, exports)
        catalog = catalog_of(graph, model.namespace)
        findings += rules.check(catalog, graph, model.severities)
        class_count += len(catalog.domain_concepts)
    counts = Counter(finding.severity for finding in findings)
    if as_json:
        print_json_lines(map(asdict, findings))
    else:
        # Errors come last, where a long list of warnings cannot push them off the screen.
        for finding in sorted(findings, key=lambda finding: finding.severity == "error"):
            print(printable(str(finding)))
        classes = counted(class_count, "class", "classes")
        errors = counted(counts["error"], "error")
        print(f"Checked {classes}: {errors}, {counted(counts['warning'], 'warning')}.")
    if counts["error"]:
        raise typer.Exit(1)


def _models(files: list[Path], folder: Path | None) -> Iterator[_ModelFiles]:
    """A project is checked whole: pre-commit names only changed files, which can break others."""
    root = Path.cwd()
    loose = list(dict.fromkeys(file.resolve() for file in files))
    if folder or not files:
        project = Project.find(folder)
        model = _model_of(project, root if files else project.root)
        own = {file.resolve() for file in model.files}
        yield model._replace(files=[*model.files, *(file for file in loose if file not in own)])
        return
    for project in dict.fromkeys(filter(None, map(_project_above, files))):
        model = _model_of(project, root)
        own = {file.resolve() for file in (*model.files, project.root / CONFIG_NAME)}
        if not own.isdisjoint(loose):
            loose = [file for file in loose if file not in own]
            yield model
    if loose:
        yield _ModelFiles(loose, root)


def _model_of(project: Project, root: Path) -> _ModelFiles:
    config = project.config
    return _ModelFiles(
        project.model_files(), root, config.namespace, config.check, project.export_settings
    )


def _project_above(file: Path) -> Project | None:
    folders = (file.parent.resolve() / file.name).parents
    return next((Project(f) for f in folders if (f / CONFIG_NAME).is_file()), None)
