"""A user's project: its ontopin.toml, its model files, and the store that they describe."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, cast

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import ModelError
from ...ontology.graph import EXPORT_ONTOUML, ExportSettings, Graph, is_ontouml
from ...ontology.vocabulary import RDF_MEDIA_TYPES
from ...pinning.ports.backend import Backend
from ...pinning.read.ledger import Clock
from ...shapes import loading
from ..api import PinStore
from ..memory.backend import MemoryBackend
from ..options.calls import ArgumentError, checked
from ..options.values import UNCHECKED
from ..state.folder import ensure_state_folder

if TYPE_CHECKING:
    from ..arcadedb.endpoint import Server
    from ..arcadedb.server import LocalServer
    from .config import ProjectConfig
    from .environment import Settings

CONFIG_NAME = "ontopin.toml"
_MODEL_CODE = ("ontology/*.*", "ontology/*/*.py", "shapes/*.*", "shapes/*/*.py")
# Protégé keeps this list of imports beside an ontology. It is XML, but not RDF.
_PROTEGE_CATALOG = "catalog-v001.xml"


class LoadedModel(NamedTuple):
    catalog: Catalog
    error_count: int
    """How many errors `check` finds."""


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls, folder: str | os.PathLike[str] | None = None) -> "Project":
        """The project in this folder; with none given, in the working folder or above it."""
        start = Path(folder or ".").resolve()
        for candidate in (start,) if folder else (start, *start.parents):
            if (candidate / CONFIG_NAME).is_file():
                return cls(candidate)
        raise ModelError(
            f"there is no {CONFIG_NAME} in {start}.",
            hint="Name a project with --project, or make one with `ontopin init DIR`.",
            code="no-project",
        )

    @cached_property
    def config(self) -> "ProjectConfig":
        from .config import read_config

        return read_config(self.root / CONFIG_NAME)

    @property
    def state_folder(self) -> Path:
        """Holds the local database and its password, so only its owner may enter it."""
        folder = self.root / ".ontopin"
        ensure_state_folder(folder)
        return folder

    def model_files(self, may_be_none: bool = False) -> list[Path]:
        files = [
            *self._files_of("ontology", self.config.ontology),
            *self._files_of("shapes", self.config.shapes),
        ]
        if not (files or may_be_none):
            raise ModelError(
                f"{self.root} has no model.",
                hint=f"Put a .ttl file in its ontology folder. {EXPORT_ONTOUML}",
            )
        return files

    @property
    def export_settings(self) -> ExportSettings:
        return ExportSettings(self.config.encoding, self.config.base)

    def read_model(self) -> "tuple[Catalog, Graph]":
        graph = loading.read_model(self.model_files(), self.root, self.export_settings)
        return loading.catalog_of(graph, self.config.namespace), graph

    def error_count(self, catalog: Catalog, graph: Graph) -> int:
        from ...shapes.check.rules import check

        findings = check(catalog, graph, self.config.check)
        return sum(finding.severity == "error" for finding in findings)

    @cached_property
    def model(self) -> LoadedModel:
        """The model, from a cache that holds until its files or ontopin's own code change.

        With no files it is empty. Such a project can restore a bundle, and read it under the
        models that the bundle holds.
        """
        if not self.model_files(may_be_none=True):
            return LoadedModel(loading.catalog_of(Graph(), self.config.namespace), 0)
        cache, key = self.state_folder / "catalog.json", self._fingerprint()
        with suppress(OSError, ValueError):
            # The first line is parsed only when a query asks for the model's triples.
            source, summary = cache.read_bytes().split(b"\n")
            cached_key, document, prefixes, error_count = orjson.loads(summary)
            if cached_key == key:
                return LoadedModel(Catalog.from_document(document, prefixes, source), error_count)
        catalog, graph = self.read_model()
        error_count = self.error_count(catalog, graph)
        with suppress(OSError):
            summary = orjson.dumps([key, catalog.document, catalog.prefixes, error_count])
            cache.write_bytes(catalog.source + b"\n" + summary)
        return LoadedModel(catalog, error_count)

    @cached_property
    def settings(self) -> "Settings":
        from .environment import read_settings

        return read_settings()

    def local_server(self) -> "LocalServer":
        from ..arcadedb.server import LocalServer

        settings = self.settings
        return LocalServer(
            self.state_folder, settings.ontopin_db_idle_seconds, settings.ontopin_db_memory
        )

    def open(self, *, agent: str | None = None, clock: Clock | None = None) -> PinStore:
        return self.store_on(self.backend(), agent=agent, clock=clock)

    def backend(self) -> Backend:
        return MemoryBackend() if self.settings.pin_backend == "memory" else self.database()

    def store_on(
        self, backend: Backend, *, agent: str | None = None, clock: Clock | None = None
    ) -> PinStore:
        cache_folder = None if isinstance(backend, MemoryBackend) else self.state_folder
        return PinStore(
            self.model.catalog,
            backend=backend,
            clock=clock,
            agent=agent,
            cache_folder=cache_folder,
            feeds=self.config.feeds,
            strict=self.config.strict,
            wait_seconds=self.settings.ontopin_wait_seconds,
        )

    def database(self) -> Backend:
        from ..arcadedb.backend import ArcadeBackend
        from ..state.locks import set_up_lock

        folder = self.state_folder
        return ArcadeBackend(self._server(), partial(set_up_lock, folder), state_folder=folder)

    def _server(self) -> "Server":
        endpoints = self.settings.outside_endpoints()
        if len(endpoints) > 1:
            from ..arcadedb.nodes import Nodes

            return Nodes(endpoints, self.state_folder)
        return endpoints[0] if endpoints else self.local_server()

    def _files_of(self, setting: str, names: tuple[str, ...] | None) -> Iterator[Path]:
        """The files that `ontology` or `shapes` names. By default, those in the folder so named."""
        for name in (setting,) if names is None else names:
            path = self.root / name
            if path.is_dir():
                yield from sorted(filter(_is_model_file, path.rglob("[!.]*")))
            elif path.exists():
                yield path
            elif names is not None:
                raise ModelError(
                    f"{CONFIG_NAME}: {setting} names {path}, which does not exist.",
                    hint="Give its path from the project's folder.",
                    code="bad-setting",
                )

    def _fingerprint(self) -> str:
        digest = hashlib.sha256(repr(self.config).encode())
        for path in self.model_files():
            digest.update(os.fsencode(path) + hashlib.sha256(path.read_bytes()).digest())
        package = Path(__file__).parents[2]
        for path in sorted(p for pattern in _MODEL_CODE for p in package.glob(pattern)):
            digest.update(f"{path.name} {path.stat().st_mtime_ns}".encode())
        return digest.hexdigest()


def _is_model_file(path: Path) -> bool:
    if path.suffix.lower() == ".json" and path.is_file():
        try:
            return is_ontouml(orjson.loads(path.read_bytes()))
        except orjson.JSONDecodeError:
            return True  # It may be an export in another encoding. Its reader says what is wrong.
    is_rdf = path.suffix.lower() in RDF_MEDIA_TYPES and path.name != _PROTEGE_CATALOG
    return is_rdf and path.is_file()


load_catalog = checked(loading.load_catalog)


@checked
def open(
    project_dir: str | os.PathLike[str] | None = None,
    *,
    agent: str | None = None,
    clock: Clock | None = None,
    token: Annotated[str | None, UNCHECKED] = None,
) -> PinStore:
    """Open a project's store, or the store behind an `ontopin serve`. Use it with `with`.

    Args:
        project_dir: The project's folder, or a service's address such as "https://pins.example.org".
            By default, ONTOPIN_URL, or else the working folder or one above it.
        agent: Who the store's writes are attributed to. By default, your user name. With a named
            token, its name is the agent, and this says on whose behalf it acts.
        token: What a service knows you by. By default, ONTOPIN_TOKEN.
        clock: A function that returns the time as an aware `datetime`, for tests.

    Raises:
        ModelError: There is no project, or its settings or model cannot be used.
    """
    place = service_address() if project_dir is None else project_dir
    is_remote = isinstance(place, str) and (project_dir is None or "://" in place)
    if not isinstance(cast(object, token), str | None):  # `checked` would show it.
        raise ArgumentError("token cannot be that.", hint="Give text.")
    if (clock if is_remote else token) is not None:
        raise ArgumentError(
            "a service has its own clock." if is_remote else "a project's folder needs no token.",
            hint="Leave it out." if is_remote else "Give a service's address, with https://.",
        )
    if not is_remote:
        return Project.find(place).open(agent=agent, clock=clock)
    from ..remote.store import RemoteStore
    from .environment import read_settings

    token = os.environ.get("ONTOPIN_TOKEN") if token is None else token
    return RemoteStore(str(place), token, agent, read_settings().ontopin_wait_seconds)


def service_address() -> str | None:
    return os.environ.get("ONTOPIN_URL") or None
