"""The `check` command."""

from dataclasses import asdict

import typer

from ..project import Project
from .options import JsonOption, ProjectOption
from .output import print_json_lines, printable

app = typer.Typer()


@app.command(epilog="Example: ontopin check")
def check(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Hold the model to UFO's rules, and its shapes to its ontology. Errors exit 1."""
    from ...shapes import rules

    found = Project.find(project)
    findings = rules.check(*found.read_model(), found.config.get("check", {}))
    if as_json:
        print_json_lines(map(asdict, findings))
    else:
        for finding in findings:
            print(
                printable(f"{finding.file}:{finding.line}: {finding.severity}: {finding.message}")
            )
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(1)
