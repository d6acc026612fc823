"""The `check` command."""

from collections import Counter
from dataclasses import asdict

import typer

from ..project import Project
from .options import JsonOption, ProjectOption
from .output import print_json_lines, printable

app = typer.Typer()


@app.command(epilog="Example: ontopin check")
def check(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Hold the model to UFO's rules, and its shapes to its ontology. Errors exit 1.

    In the check table of ontopin.toml, set a rule's name to "error", "warning" or "off".
    """
    from ...shapes import rules

    found = Project.find(project)
    catalog, model = found.read_model()
    findings = rules.check(catalog, model, found.config.get("check", {}))
    counts = Counter(finding.severity for finding in findings)
    if as_json:
        print_json_lines(map(asdict, findings))
    else:
        # Errors come last, where a long list of warnings cannot push them off the screen.
        for finding in sorted(findings, key=lambda finding: finding.severity == "error"):
            print(printable(str(finding)))
        classes = _counted(len(catalog.domain_concepts), "class", "classes")
        errors = _counted(counts["error"], "error", "errors")
        print(f"Checked {classes}: {errors}, {_counted(counts['warning'], 'warning', 'warnings')}.")
    if counts["error"]:
        raise typer.Exit(1)


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
