"""Unique Python names for classes and properties, unchanged wherever Python allows."""

import hashlib
import keyword
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache

from ..ontology.catalog import Catalog
from ..ontology.fields import Field
from ..ontology.names import local_name, namespace_of, pascal_case, snake_case

# A class with one of these names would shadow something that the generated module needs.
_NOT_FOR_CLASSES = frozenset({*keyword.kwlist, "ValueError"})
_RECORD_KEYS = "id iri state valid_from valid_to derived_from other_types other_properties"
_USED_IN_ANNOTATIONS = "bool datetime decimal float int pydantic self str typing"
_INHERITED = """
    Config construct copy dict from_orm json model_computed_fields model_config model_construct
    model_copy model_dump model_dump_json model_extra model_fields model_fields_set
    model_json_schema model_parametrized_name model_post_init model_rebuild model_validate
    model_validate_json model_validate_strings mro parse_file parse_obj parse_raw register schema
    schema_json from_element to_record to_reference update_forward_refs validate
"""
_NOT_FOR_ATTRIBUTES = frozenset(
    {*keyword.kwlist, *f"{_RECORD_KEYS} {_USED_IN_ANNOTATIONS} {_INHERITED}".split()}
)


def class_names(catalog: Catalog) -> dict[str, str]:
    """The Python name of each class, by IRI."""

    @cache
    def plain(iri: str) -> str:
        name = _identifier(local_name(iri), "Class")
        name = name if name[0].isupper() else _identifier(pascal_case(name), "Class")
        return f"{name}_" if name in _NOT_FOR_CLASSES else name

    return _unique_names(
        (concept.iri for concept in catalog.domain_concepts),
        lambda iri: plain(iri) if plain(iri) == local_name(iri) else None,
        plain,
        lambda iri: _identifier(f"{pascal_case(_namespace_name(iri))}_{plain(iri)}", "Class"),
        lambda iri: f"{plain(iri)}_{_digest(iri)}",
    )


def attribute_names(fields: Collection[Field]) -> dict[str, str]:
    """The Python name of each field, by its `name`, which may be an IRI."""
    names = {field.name: _attribute(field.property.name) for field in fields}
    if len(set(names.values())) == len(names):
        return names
    return _unique_names(
        names,
        lambda key: key if key == names[key] else None,
        names.get,
        lambda key: _attribute(f"{snake_case(_namespace_name(key))}_{names[key]}"),
        lambda key: f"{names[key]}_{_digest(key)}",
    )


def _unique_names(keys: Iterable[str], *choices: Callable[[str], str | None]) -> dict[str, str]:
    """Give each key its first choice of name that is free and that no other key also chooses."""
    names = dict.fromkeys(keys, "")
    for choose in choices:
        wanted = {key: choose(key) for key, name in names.items() if not name}
        demand = Counter([*names.values(), *wanted.values()])
        names |= {key: name for key, name in wanted.items() if name and demand[name] == 1}
    return names


@lru_cache(maxsize=65_536)
def _attribute(name: str) -> str:
    identifier = _identifier(snake_case(local_name(name)) if ":" in name else name, "field_")
    return f"{identifier}_" if identifier in _NOT_FOR_ATTRIBUTES else identifier


def _identifier(name: str, start: str) -> str:
    # Python reads identifiers in NFKC, and takes a leading underscore to mean private.
    name = unicodedata.normalize("NFKC", name)
    if not name.isidentifier():
        name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    name = name.lstrip("_")
    return name if name.isidentifier() else start + name


def _namespace_name(iri: str) -> str:
    return local_name(namespace_of(iri))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:8]
