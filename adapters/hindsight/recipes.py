"""The `[hindsight]` table of ontopin.toml, checked against the model."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, ModelError
from ...ontology.layout import Layout
from ...ontology.names import is_iri, local_name, quoted, suggestion, words
from ..options.toml import config_error
from ..project.config import HindsightTable, HindsightTypeTable
from .identity import PREFIX

_BUNDLED_TYPES = {
    "KnowledgeChunk": HindsightTypeTable(text=("text",), about="chunk_of"),
    "DecisionRecord": HindsightTypeTable(text=("decision", "rationale")),
}
_OWN_METADATA = ("collection_id", "uid", "source_event_id", "version_iri", "content_hash")


class Recipe(NamedTuple):
    """How the elements of a class become documents. Properties are given by IRI."""

    class_iri: str
    text: tuple[str, ...]
    context: str
    about: str | bool
    """The property that links to the item. `True` means the element itself, and `False` none."""
    metadata: Mapping[str, str]
    """The property that gives each metadata key its value."""


class RecipeBook(NamedTuple):
    prefix: str
    recipes: tuple[Recipe, ...]
    """A subclass comes before its superclasses."""


def read_recipes(table: HindsightTable, catalog: Catalog) -> RecipeBook:
    if table.types is None:
        recipes = _bundled_recipes(catalog)
    else:
        recipes = [_recipe(name, options, catalog) for name, options in table.types.items()]
    if len({recipe.class_iri for recipe in recipes}) < len(recipes):
        raise config_error("hindsight.types", "one type is there under two names.", "Keep one.")
    recipes.sort(key=lambda recipe: -len(catalog.taxonomy.ancestry(recipe.class_iri)))
    return RecipeBook(table.prefix or PREFIX, tuple(recipes))


def _bundled_recipes(catalog: Catalog) -> list[Recipe]:
    recipes: list[Recipe] = []
    for name, options in _BUNDLED_TYPES.items():
        with suppress(ModelError):
            recipes.append(_recipe(name, options, catalog))
    if not recipes:
        raise config_error(
            "",
            "say what to send to Hindsight.",
            'For each type, add a table like [hindsight.types.Report] with text = ["title"].',
        )
    return recipes


def _recipe(name: str, options: HindsightTypeTable, catalog: Catalog) -> Recipe:
    table_name = f"hindsight.types.{name}"
    try:
        class_iri = catalog.class_named(name)
        layout = catalog.layout(class_iri)
        text = [_property(given, layout, catalog, is_link=False) for given in options.text]
        details = [_property(given, layout, catalog) for given in options.metadata]
        about = options.about
        if isinstance(about, str):
            about = _property(about, layout, catalog, is_link=True)
    except BadValueError as error:
        raise config_error(table_name, error.problem, error.hint) from error
    metadata = {layout.name_of(iri): iri for iri in details}
    if taken := metadata.keys() & _OWN_METADATA:
        problem = f"ontopin sets the metadata {quoted(min(taken))} itself."
        raise config_error(table_name, problem, "Leave it out.")
    context = options.context
    if context is None:
        context = " ".join(words(local_name(class_iri))).capitalize()
    return Recipe(class_iri, tuple(dict.fromkeys(text)), context, about, metadata)


def _property(name: str, layout: Layout, catalog: Catalog, is_link: bool | None = None) -> str:
    expanded = catalog.expand(name)
    match catalog.fields_named(layout, name):
        case [field] if is_link in (None, field.is_link):
            return field.property.iri
        case [field]:
            holds = "links, not text" if field.is_link else "values, not a link to an item"
            raise BadValueError(f"{quoted(name)} holds {holds}.")
        case [] if is_iri(expanded):
            return expanded  # RDF input keeps properties that the model does not declare.
        case []:
            hint = suggestion(name, [*layout.fields, *layout.roles])
            raise BadValueError(f"{layout.name} has no property {quoted(name)}.", hint=hint)
        case fields:
            choices = " or ".join(field.property.iri for field in fields)
            raise BadValueError(f"{quoted(name)} could be {choices}.", hint="Write its IRI.")
