"""Keeping the service's model the same as the project's files."""

import logging
from pathlib import Path
from threading import Lock
from typing import Self, TypeAlias

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...ontology.errors import BackendError, OntopinError
from ..api import ledger_of
from ..project.project import CONFIG_NAME, Project
from .inputs import service_of

STALE_HEADER = "Ontopin-Model"

_Stamps: TypeAlias = list[tuple[Path, int, int]]

_log = logging.getLogger("ontopin.http")


class FollowedProject:
    """A project's store, under the last model that could be read from its files."""

    def __init__(self, project: Project, agent: str) -> None:
        self._root = project.root
        self._agent = agent
        self._lock = Lock()
        self._stamps: _Stamps | None = _stamps_of(project)
        self._backend = project.backend()
        self.store = project.store_on(self._backend, agent=agent)
        self.problem: str | None = None
        """Why the files cannot be used as they are now."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def refresh(self) -> None:
        """Read the files again if any has changed. Other requests wait for the new model."""
        with self._lock:
            project, stamps = Project(self._root), None
            try:
                stamps = _stamps_of(project)
                if stamps != self._stamps:
                    self._adopt(project)
            except BackendError:
                stamps = None  # The request will report the database. The next one tries again.
            except (OntopinError, OSError) as error:
                if str(error) != self.problem:
                    _log.warning("keeping the last good model: %s", error)
                self.problem = str(error)
            self._stamps = stamps

    def _adopt(self, project: Project) -> None:
        store = project.store_on(self._backend, agent=self._agent)
        ledger_of(store).head()  # This raises if the namespace has changed.
        # Requests may still be using the old store. Its query workers end when it is collected.
        self.store, self.problem = store, None


def _stamps_of(project: Project) -> _Stamps:
    paths = [project.root / CONFIG_NAME, *project.model_files(may_be_none=True)]
    return [(path, (status := path.stat()).st_ctime_ns, status.st_size) for path in paths]


class FollowModel:
    """Gives each request the project's present model, or marks its answer as stale."""

    def __init__(self, app: ASGIApp, project: FollowedProject) -> None:
        self._app = app
        self._project = project

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await run_in_threadpool(self._project.refresh)
        service = service_of(Request(scope))
        service.store, service.model_problem = self._project.store, self._project.problem
        is_stale = service.model_problem is not None

        async def send_with_mark(message: Message) -> None:
            if is_stale and message["type"] == "http.response.start":
                MutableHeaders(scope=message)[STALE_HEADER] = "stale"
            await send(message)

        await self._app(scope, receive, send_with_mark)
