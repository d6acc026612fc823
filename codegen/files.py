"""`generate`: every file that comes from a Catalog."""

import orjson

from ..ontology.catalog import Catalog
from .identifiers import class_names
from .python_models import models_module
from .records_schema import records_schema
from .reference import reference_page
from .rendering import render
from .schema import schema_ddl, vertex_types
from .stereotypes import stereotype_map


def generate(catalog: Catalog) -> dict[str, str]:
    """The text of each file, by its path. It depends on what the model says, and nothing else."""
    names = class_names(catalog)
    subtypes = vertex_types(catalog)
    entries = stereotype_map(catalog, names, subtypes)
    return {
        "models.py": models_module(catalog, names),
        "records.schema.json": _json(records_schema(catalog, names)),
        "reference.md": reference_page(catalog, names),
        "schema.sql": schema_ddl(subtypes),
        "stereotypes.json": _json(entries),
        "stereotypes.py": render("stereotypes.py.j2", entries=entries),
    }


def _json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
