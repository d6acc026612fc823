"""What ontopin.toml may say. To add a setting, add a field to its table."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool

from ..options.feeds import FeedTable
from ..options.toml import ConfigTable, config_error, read_table


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


PropertyNames = Annotated[
    tuple[str, ...],
    BeforeValidator(_listed),
    Field(description="a list of property names in quotes"),
]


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
    encoding: str | None = Field(
        default=None, description="text in quotes", examples=['encoding = "cp1252"']
    )
    base: str | None = Field(
        default=None, description="text in quotes", examples=['base = "https://example.org/bank#"']
    )
    strict: StrictBool | None = Field(default=None, description="true or false")
    check: dict[str, Literal["error", "warning", "off"]] = Field(
        default={}, description="a table, [check]"
    )
    feeds: dict[str, FeedTable] = Field(
        default={}, description="a table for each feed", examples=["[feeds.staff]"]
    )
    hindsight: HindsightTable | None = None


def read_config(file: Path) -> ProjectConfig:
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise config_error("", str(error)) from error
    return read_table(ProjectConfig, settings)
