"""The arguments and options that several commands share."""

from collections.abc import Callable
from functools import cache, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from ...ontology.names import counted
from ...pinning.read.display_names import DisplayNames
from ..api import PinStore, ledger_of
from ..options.calls import options_of
from ..options.declaring import DeclaredOption
from ..project.project import Project, service_address
from ..project.project import open as open_project_or_service
from .output import warn

ProjectOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The project's folder. By default, the working folder or one above."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON; for a list, JSON Lines.")]
ReferenceArgument = Annotated[
    str, typer.Argument(metavar="REF", help="Type/id, an IRI or an identity hash.")
]
_Command = Callable[..., None]


def with_options(command: _Command) -> _Command:
    """Give a command a flag for each option in its `**options: Unpack[...]`.

    The command receives only the options that were given, so that a feed's settings can apply.
    """
    declared = [each for each in options_of(command) if not each.option.is_python_only]

    @wraps(command)
    def run(**arguments: Any) -> None:
        for each in declared:
            if (value := arguments.pop(each.name)) is not None:
                arguments[each.name] = _parsed(each, value)
        command(**arguments)

    own = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for parameter in signature(command).parameters.values()
        if parameter.kind is not Parameter.VAR_KEYWORD
    ]
    parameters = [*own, *map(_parameter, declared)]
    parameters.sort(key=lambda parameter: parameter.name in ("as_json", "project"))
    # Typer finds a command's flags in these two.
    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@cache  # Most options are shared by several commands.
def _parameter(declared: DeclaredOption) -> Parameter:
    option = declared.option
    flag = typer.Option(
        declared.flag,
        metavar=option.metavar,
        help=f"{option.help} May be given again." if option.is_repeatable else option.help,
        ge=declared.minimum,
        show_default=option.default is not None,
    )
    annotation = Annotated[declared.typed_as | None, flag]
    return Parameter(
        declared.name, Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
    )


def _parsed(declared: DeclaredOption, value: object) -> object:
    try:
        return declared.option.parse(value) if declared.option.parse else value
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=declared.flag) from error


def open_store(project: Path | None) -> PinStore:
    """The service at ONTOPIN_URL if that is set, unless a project is named."""
    return open_project_or_service(project)


def local_project(project: Path | None, command: str) -> Project:
    """For a command that must not act on a project nearby, where its user means a service's."""
    if project is None and service_address():
        from ..remote.verbs import stays_local

        raise stays_local(f"`ontopin {command}`")
    return Project.find(project)


def display_names(store: PinStore) -> DisplayNames:
    return DisplayNames(ledger_of(store))


def mention_errors(error_count: int) -> None:
    """Warn of the model's errors. They do not stop a command, since many ontologies have some."""
    if error_count:
        errors = counted(error_count, "error")
        warn(f"the model has {errors}; going on anyway. `ontopin check` lists them.")
