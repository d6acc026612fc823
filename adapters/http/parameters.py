"""The parameters in a URL."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from fastapi import Path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from ..options.declaring import DeclaredOption, Expected, declared_in, note_in
from ..options.values import COMMIT_OR_TIME, TIME

_OFFSET_THAT_LOST_ITS_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$")


def typed_time(text: str | None) -> str | None:
    """An empty field means now, and in a URL the + of an offset reads as a space."""
    return _OFFSET_THAT_LOST_ITS_PLUS.sub(r"\1+\2", (text or "").strip()) or None


TypedTime = Annotated[str | None, AfterValidator(typed_time)]
IdentityHash = Annotated[
    str, Path(pattern="^[0-9a-f]{64}$", description="SHA-256 of the element's `ontology_iri`.")
]


class Parameters(BaseModel):
    """Unknown names are refused: a misspelt `valid_at` would answer for the wrong time."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class VerbParameters(Parameters):
    """A route's own parameters, beside those that `parameters_of` takes from a verb's options."""

    option_names: ClassVar[Mapping[str, str]]
    """For each parameter that is an option, the keyword that the store's method takes."""

    def keywords(self) -> dict[str, Any]:
        """The verb's options, as the store's method names them."""
        return {keyword: getattr(self, name) for name, keyword in self.option_names.items()}


def parameters_of(*options: type) -> type[VerbParameters]:
    """A model of a URL's parameters, in which each option is named as on the command line."""
    declared = (each for group in options for each in declared_in(group))
    named = {_name_in_url(each): each for each in declared if not each.option.is_python_only}
    fields = {name: _field_of(each) for name, each in named.items()}
    model = create_model("Parameters", __base__=VerbParameters, **fields)
    model.option_names = {name: each.name for name, each in named.items()}
    return model


def _name_in_url(declared: DeclaredOption) -> str:
    return declared.flag.partition("/")[0].removeprefix("--").replace("-", "_")


def _field_of(declared: DeclaredOption) -> Any:
    option, kind = declared.option, declared.typed_as
    default = option.default
    if option.is_repeatable:
        default = list[str]()
    elif kind is bool and "/" not in declared.flag:
        default = False
    elif note_in(declared.annotation, Expected) in (TIME, COMMIT_OR_TIME):
        kind = TypedTime
    elif default is None:
        kind |= None
    field = Field(
        default,
        description=option.in_http or option.help,
        examples=[option.example] if option.example else None,
        ge=declared.minimum,
    )
    return kind, field
