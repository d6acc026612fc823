"""The `[hindsight]` table of ontopin.toml, held against the model."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, ModelError
from ...ontology.layout import Layout
from ...ontology.names import is_iri, local_name, quoted, suggestion, words
from .identity import PREFIX

_BUNDLED_TYPES = {
    "KnowledgeChunk": {"text": "text", "about": "chunk_of"},
    "DecisionRecord": {"text": ["decision", "rationale"]},
}
_OWN_METADATA = ("collection_id", "uid", "source_event_id", "version_iri", "content_hash")


class Rule(NamedTuple):
    """How the elements of a class become documents. Properties are given by IRI."""

    class_iri: str
    text: tuple[str, ...]
    context: str
    about: str | bool
    """The property that leads to the item; `True` for the element itself, `False` for none."""
    metadata: Mapping[str, str]
    """The property behind each key."""


class Config(NamedTuple):
    prefix: str
    rules: tuple[Rule, ...]
    """A subclass comes before its superclasses."""


def read_config(table: Mapping[str, Any], catalog: Catalog) -> Config:
    settings = _table(table, "hindsight", ("prefix", "types"))
    prefix = settings.get("prefix", PREFIX)
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", prefix):
        raise _fault("hindsight", 'prefix must be up to 64 letters, digits, ".", "-" and "_".')
    rules: list[Rule] = []
    if "types" in settings:
        for name, options in _table(settings["types"], "hindsight.types").items():
            rules.append(_rule(name, options, catalog))
        if len({rule.class_iri for rule in rules}) < len(rules):
            raise _fault("hindsight.types", "one type is there under two names. Keep one.")
    else:
        for name, options in _BUNDLED_TYPES.items():
            with suppress(ModelError):
                rules.append(_rule(name, options, catalog))
        if not rules:
            raise ModelError(
                "ontopin.toml: say what to send to Hindsight.",
                hint="For each type, add a table like [hindsight.types.Report] with text = "
                '["title", "summary"].',
            )
    rules.sort(key=lambda rule: -len(catalog.taxonomy.ancestry(rule.class_iri)))
    return Config(prefix, tuple(rules))


def _rule(name: str, table: object, catalog: Catalog) -> Rule:
    where = f"hindsight.types.{name}"
    options = _table(table, where, ("text", "context", "about", "metadata"))
    try:
        class_iri = catalog.class_named(name)
        layout = catalog.layout(class_iri)
        text = [_property(n, layout, catalog, is_link=False) for n in _names(options, "text")]
        details = [_property(n, layout, catalog) for n in _names(options, "metadata")]
        about = options.get("about", True)
        if isinstance(about, str):
            about = _property(about, layout, catalog, is_link=True)
    except ValueError as error:
        raise _fault(where, str(error)) from error
    metadata = {layout.name_of(iri): iri for iri in details}
    context = options.get("context", " ".join(words(local_name(class_iri))).capitalize())
    if not text:
        raise _fault(where, 'name the properties to send, like text = ["title", "summary"].')
    if not isinstance(about, str | bool):
        raise _fault(where, "about must be one property or role in quotes, or false.")
    if not isinstance(context, str):
        raise _fault(where, "context must be text in quotes.")
    if taken := metadata.keys() & _OWN_METADATA:
        raise _fault(where, f"ontopin sets the metadata {quoted(min(taken))} itself. Leave it out.")
    return Rule(class_iri, tuple(dict.fromkeys(text)), context, about, metadata)


def _property(name: str, layout: Layout, catalog: Catalog, is_link: bool | None = None) -> str:
    expanded = catalog.expand(name)
    match layout.named(expanded):
        case [field] if is_link in (None, field.is_link):
            return field.property.iri
        case [field]:
            holds = "links, not text" if field.is_link else "values, not a link to an item"
            raise ValueError(f"{quoted(name)} holds {holds}.")
        case [] if is_iri(expanded):
            return expanded  # RDF input keeps properties that the model does not declare.
        case []:
            hint = suggestion(name, [*layout.fields, *layout.roles])
            raise BadValueError(f"{layout.name} has no property {quoted(name)}.", hint=hint)
        case fields:
            choices = " or ".join(field.property.iri for field in fields)
            raise BadValueError(f"{quoted(name)} could be {choices}.", hint="Write its IRI.")


def _names(options: Mapping[str, Any], key: str) -> list[str]:
    given = options.get(key, [])
    names = cast(list[Any], given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"{key} must be a list of property names in quotes.")
    return names


def _table(value: object, where: str, keys: Collection[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise _fault(where, 'write a table, like [hindsight.types.Report] with text = ["title"].')
    table = cast(Mapping[str, Any], value)
    for key in table:
        if keys is not None and key not in keys:
            raise _fault(where, f"there is no setting {quoted(key)}.{suggestion(key, keys)}")
    return table


def _fault(where: str, problem: str) -> ModelError:
    return ModelError(f"ontopin.toml: [{where}]: {problem}")
