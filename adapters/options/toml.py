"""Tables of ontopin.toml, and the errors that say what is wrong in one."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic_core import ErrorDetails

from ...ontology.errors import BadValueError, ModelError
from ...ontology.names import quoted, suggestion
from .declaring import declared_in, in_words


class ConfigTable(BaseModel):
    """A table that refuses unknown settings, and explains a bad one in plain words.

    Each field's `description` ends the sentence "NAME must be ...".
    """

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
            raise cls._error_for(first) from None

    @classmethod
    def _error_for(cls, details: ErrorDetails) -> BadValueError:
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


_Table = TypeVar("_Table", bound=ConfigTable)


def table_of(options: type) -> type[ConfigTable]:
    """A table whose settings are the options in a subclass of `Options`."""
    fields: dict[str, Any] = {}
    for name, annotation, option in declared_in(options):
        examples = [option.example] if option.example else None
        words = in_words(annotation, in_toml=True)
        fields[name] = annotation, Field(None, description=words, examples=examples)
    config = ConfigDict(strict=True, arbitrary_types_allowed=True)
    return create_model(options.__name__, __base__=ConfigTable, __config__=config, **fields)


def read_table(table: type[_Table], settings: Mapping[str, Any], *path: str) -> _Table:
    """`path` is where the table stands in the file, for errors."""
    try:
        return table.model_validate(settings)
    except ValidationError as error:
        details = error.errors()[0]
        explanation = _explanation(details)
        assert explanation, "every table explains its errors"
        name = ".".join(map(str, (*path, *details["loc"])))
        raise config_error(name, explanation.problem, explanation.hint) from None


def config_error(table_name: str, problem: str, hint: str | None = None) -> ModelError:
    where = f"ontopin.toml: [{table_name}]" if table_name else "ontopin.toml"
    return ModelError(f"{where}: {problem}", hint=hint, code="bad-setting")


def _explanation(details: ErrorDetails) -> BadValueError | None:
    cause = details.get("ctx", {}).get("error")
    return cause if isinstance(cause, BadValueError) else None
