"""Ontology and shape files to one Catalog."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import quote

from ..ontology.catalog import Catalog
from ..ontology.errors import ModelError
from ..ontology.graph import ExportSettings, Graph
from ..ontology.names import is_iri, namespace_of, quoted
from ..ontology.resolving import resolve
from .splitting import with_shapes

BUNDLED_NAMESPACE = "urn:agentarmy:mc"
BUNDLED_ONTOLOGY = Path(__file__).parents[1] / "ontology" / "middle-core.ttl"
BUNDLED_SHAPES = Path(__file__).with_name("middle-core.shapes.ttl")


def load_catalog(
    *files: str | os.PathLike[str],
    namespace: str | None = None,
    encoding: str | None = None,
    base: str | None = None,
) -> Catalog:
    """Read ontology and shape files as one model, for `PinStore`.

    The catalog's `namespace` and `schema_version` are public.

    Args:
        files: The paths of RDF files and OntoUML JSON exports, in any order.
        namespace: Starts the IRI of every element. By default, it is made from the ontology's IRI.
        encoding: The encoding of the OntoUML exports. By default, UTF-8.
        base: Starts the IRIs of an export's terms. By default, it is made from the model's name.

    Raises:
        ModelError: A file cannot be read, or the namespace is not an IRI.
    """
    return catalog_of(read_model(map(Path, files), None, ExportSettings(encoding, base)), namespace)


@cache
def bundled_catalog() -> Catalog:
    return load_catalog(BUNDLED_ONTOLOGY, BUNDLED_SHAPES, namespace=BUNDLED_NAMESPACE)


def read_model(
    files: Iterable[Path], root: Path | None = None, settings: ExportSettings | None = None
) -> Graph:
    """The triples of all the files, whose places are named relative to `root`."""
    graph = Graph()
    for path in files:
        name = os.path.relpath(path, root) if root else str(path)
        if path.suffix.lower() == ".json":
            from ..ontology.ontouml.conversion import add_export

            add_export(graph, path, name, settings or ExportSettings())
        else:
            graph.read(path, name)
    return graph


def catalog_of(model: Graph, namespace: str | None = None) -> Catalog:
    if namespace is not None and not is_iri(namespace):
        raise ModelError(
            f"the namespace {quoted(namespace)} is not an IRI, like urn:acme:staff.",
            code="bad-namespace",
        )
    catalog = resolve(model, namespace or "")
    if namespace is None:
        catalog = replace(catalog, namespace=_default_namespace(catalog))
    return with_shapes(catalog, model)


def _default_namespace(catalog: Catalog) -> str:
    """Made from the ontology alone, so that two projects with one model give the same hashes."""
    used = Counter(namespace_of(catalog.renames.first(c.iri)) for c in catalog.domain_concepts)
    commonest = next((namespace for namespace, _ in used.most_common(1)), "model")
    parts = commonest.split("://")[-1].replace("#", "/").split("/")
    return ":".join(["urn:ontopin", *(quote(part, safe="") for part in parts if part)])
