"""What ontopin.toml may say.

To add a setting, add a field to a table. Its `description` ends the sentence "NAME must be ...".
"""

import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from ...ontology.errors import BadValueError, ModelError
from ...ontology.names import quoted, suggestion


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


PropertyNames = Annotated[
    tuple[str, ...],
    BeforeValidator(_listed),
    Field(description="a list of property names in quotes"),
]


class ConfigTable(BaseModel):
    """A table that refuses unknown settings, and words what is wrong with its own."""

    # Deferred, so that a command builds only the validator that it uses.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, value: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(value)
        except ValidationError as error:
            # A misspelt setting is also a missing one, and the misspelling is the cause.
            first = min(error.errors(), key=lambda details: details["type"] == "missing")
            if _explanation(first):
                raise
            raise cls._worded(first) from None

    @classmethod
    def _worded(cls, details: ErrorDetails) -> BadValueError:
        if not details["loc"]:
            settings = ", ".join(cls.model_fields)
            return BadValueError("this must be a table.", hint=f"Its settings are: {settings}.")
        name = str(details["loc"][0])
        if name not in cls.model_fields:
            hint = suggestion(name, cls.model_fields)
            return BadValueError(f"there is no setting {quoted(name)}.", hint=hint)
        field = cls.model_fields[name]
        hint = f"For example: {field.examples[0]}" if field.examples else None
        if details["type"] == "missing":
            return BadValueError(f"{name} is missing.", hint=hint)
        if details["type"] == "literal_error":
            setting = ".".join(map(str, details["loc"]))
            choices = details.get("ctx", {})["expected"]
            return BadValueError(
                f"{setting} cannot be {quoted(details['input'])}.", hint=f"Choose {choices}."
            )
        return BadValueError(f"{name} must be {field.description}.", hint=hint)


class HindsightTypeTable(ConfigTable):
    text: PropertyNames = Field(min_length=1, examples=['text = ["title", "summary"]'])
    context: str | None = Field(default=None, description="text in quotes")
    about: str | StrictBool = Field(
        default=True, description="one property or role in quotes, or false"
    )
    metadata: PropertyNames = ()


class HindsightTable(ConfigTable):
    prefix: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9_.-]{1,64}$",
        description='up to 64 letters, digits, ".", "-" and "_"',
    )
    types: dict[str, HindsightTypeTable] | None = Field(
        default=None,
        description="a table for each type",
        examples=['[hindsight.types.Report] with text = ["title"]'],
    )


_Template = str | StrictBool | int | float | date
_Text = Annotated[str | None, Field(description="text in quotes")]
_Members = Annotated[
    dict[str, _Template | list[_Template]],
    Field(
        description="a table of names and templates", examples=['properties = { name = "{Name}" }']
    ),
]


class RecordTable(ConfigTable):
    """One record to make of each row. `{Column}` stands for that column's cell."""

    type: str = Field(description="the name of a class in quotes", examples=['type = "Company"'])
    id: _Text = None
    iri: _Text = None
    state: _Text = None
    valid_from: str | date | None = Field(default=None, description="a template or a date")
    valid_to: str | date | None = Field(default=None, description="a template or a date")
    derived_from: str | list[str] | None = Field(default=None, description="a template, or a list")
    properties: _Members = {}
    roles: _Members = {}

    def own_keys(self) -> dict[str, Any]:
        """The record's own keys that it sets."""
        given = self.model_dump(exclude={"type", "properties", "roles"}, exclude_none=True)
        return {"@id" if key == "iri" else key: template for key, template in given.items()}


class FeedTable(ConfigTable):
    """All but `records` are keywords of `store.sync`."""

    type: _Text = None
    format: _Text = None
    map: dict[str, str | list[str]] | None = Field(
        default=None,
        description="a table of columns and names",
        examples=['map = { "Staff no" = "id", Desk = "" }'],
    )
    columns: str | list[str] | None = Field(default=None, description="a list of names in quotes")
    sheet: _Text = None
    null: str | list[str] | None = Field(default=None, description="text in quotes, or a list")
    backslash_escapes: StrictBool | None = Field(default=None, description="true or false")
    inclusive_end: StrictBool | None = Field(default=None, description="true or false")
    date_format: _Text = None
    century_from: StrictInt | None = Field(default=None, description="a year, like 1930")
    epoch: Literal["s", "ms", "us", "ns"] | None = None
    decimal: _Text = None
    encoding: _Text = None
    timezone: _Text = None
    patch: StrictBool | None = Field(default=None, description="true or false")
    max_ended: StrictInt | None = Field(default=None, ge=0, description="a whole number, 0 or more")
    records: tuple[RecordTable, ...] = Field(
        default=(), description="a list of tables", examples=["[[feeds.NAME.records]]"]
    )


class ProjectConfig(ConfigTable):
    namespace: str = Field(description="text in quotes", examples=['namespace = "urn:acme:staff"'])
    ontology: tuple[str, ...] | None = Field(
        default=None, description="a list of paths", examples=['ontology = ["model/staff.ttl"]']
    )
    shapes: tuple[str, ...] | None = Field(
        default=None,
        description="a list of paths",
        examples=['shapes = ["model/staff.shapes.ttl"]'],
    )
    strict: StrictBool = Field(default=False, description="true or false")
    check: dict[str, Literal["error", "warning", "off"]] = Field(
        default={}, description="a table, [check]"
    )
    feeds: dict[str, FeedTable] = Field(
        default={}, description="a table for each feed", examples=["[feeds.staff]"]
    )
    hindsight: HindsightTable | None = None


_Table = TypeVar("_Table", bound=ConfigTable)


def read_config(file: Path) -> ProjectConfig:
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise config_error("", str(error)) from error
    return read_table(ProjectConfig, settings)


def read_table(table: type[_Table], settings: Mapping[str, Any], *path: str) -> _Table:
    """`path` is where the table stands in the file, for errors."""
    try:
        return table.model_validate(settings)
    except ValidationError as error:
        details = error.errors()[0]
        explanation = _explanation(details)
        assert explanation, "every table words its errors"
        name = ".".join(map(str, (*path, *details["loc"])))
        raise config_error(name, explanation.problem, explanation.hint) from None


def config_error(table_name: str, problem: str, hint: str | None = None) -> ModelError:
    where = f"ontopin.toml: [{table_name}]" if table_name else "ontopin.toml"
    return ModelError(f"{where}: {problem}", hint=hint, code="bad-setting")


def _explanation(details: ErrorDetails) -> BadValueError | None:
    cause = details.get("ctx", {}).get("error")
    return cause if isinstance(cause, BadValueError) else None
