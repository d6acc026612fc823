"""A project's own ArcadeDB: the server in the arcadedb-embedded wheel, shared by its processes.

A server goes on using files that have been deleted or replaced. So each start puts a new *seal*
file among the database's own, and a server counts as the project's only while that file is intact.
"""

import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import httpx
import psutil

from ...ontology.errors import BackendError
from ..state.folder import ensure_state_folder
from . import supervisor
from .endpoint import Endpoint
from .java import property_in, server_command, server_environment

DATABASE = "ontopin"

_START_SECONDS = 120
_START_ATTEMPTS = 3
_STOP_SECONDS = 60
_ROOT_PATH = "arcadedb.server.rootPath"
_PORT = "arcadedb.server.httpIncomingPort"
_SEAL = "ontopin.seal"
_LOGGING = "handlers=java.util.logging.ConsoleHandler\n.level=WARNING\ncom.arcadedb.level=WARNING\n"
# Without the first, the server would fail on a database folder that holds only the seal.
_NEW_DATABASE = {
    "arcadedb.server.databaseLoadAtStartup": "false",
    "arcadedb.server.defaultDatabases": f"{DATABASE}[]",
}
_OUT_OF_MEMORY = b"java.lang.OutOfMemoryError", b"Too small maximum heap"


class LocalServer:
    """The process itself is the record of whether and where it runs, so no file can go stale."""

    is_local = True
    has_spares = False

    def __init__(self, folder: Path, idle_seconds: float, memory: str) -> None:
        self._folder = folder.resolve()
        self._root = self._folder / "arcadedb"
        self._database = self._root / "databases" / DATABASE
        self._seal_file = self._database / "server.seal"
        self._lock_file = self._database / "database.lck"
        """The server's own lock, which an orderly stop deletes."""
        self._pid_file = self._folder / "server.pid"
        self._password_file = self._folder / "password"
        self._last_used = self._folder / "last-used"
        self._log = self._folder / "server.log"
        self._idle_seconds = idle_seconds
        self._memory = memory
        self._next_touch = 0.0

    def process(self) -> psutil.Process | None:
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(self._pid_file.read_text()))
            if self._was_started_here(process.cmdline()):
                return process
        return None

    def endpoint(self) -> Endpoint | None:
        """`None` unless the server is running. It may still be starting."""
        with suppress(psutil.Error):
            if (process := self.process()) and (command := process.cmdline()):
                url = f"http://127.0.0.1:{property_in(command, _PORT)}"
                seal = property_in(command, _SEAL)
                return Endpoint(url, DATABASE, "root", self._password_file, seal)
        return None

    def reach(self, after_failure: bool = False) -> Endpoint:
        running = None if after_failure else self.endpoint()
        if running and self.is_current(running) and self._password_file.exists():
            return running
        with self._starting_alone():
            return self._usable_endpoint()

    def discard_logs(self) -> None:
        """An orderly stop deletes the write-ahead log. Whoever comes next starts it again."""
        with self._starting_alone():
            self._usable_endpoint()
            self.stop()
            if any(self._database.glob("*.wal")):
                raise BackendError(
                    "the local ArcadeDB did not stop in order, so its write-ahead log may still "
                    "hold erased text.",
                    hint="Run this again.",
                    code="unfinished-erasure",
                )
            self._log.write_bytes(b"")
            shutil.rmtree(self._root / "log", ignore_errors=True)

    def _usable_endpoint(self) -> Endpoint:
        self._last_used.touch()
        self._keep_only_a_usable_server()
        return self._ready_endpoint()

    @contextmanager
    def _starting_alone(self) -> Generator[None]:
        from filelock import FileLock, Timeout

        ensure_state_folder(self._folder)
        try:
            with FileLock(self._folder / "start.lock", timeout=_START_SECONDS * 2):
                yield
        except Timeout as error:
            raise BackendError(
                "another process is stuck starting the local ArcadeDB.",
                hint="End it, and run this again.",
                code="server-not-started",
            ) from error

    def is_current(self, endpoint: Endpoint) -> bool:
        return self._is_intact(endpoint.seal)

    def note_use(self) -> None:
        if time.monotonic() >= self._next_touch:
            self._next_touch = time.monotonic() + self._idle_seconds / 20
            with suppress(OSError):
                self._last_used.touch()

    def cause_of_death(self) -> BackendError | None:
        with suppress(OSError):
            log = self._log.read_bytes()
            if any(words in log for words in _OUT_OF_MEMORY):
                return BackendError(
                    "the local ArcadeDB ran out of memory.",
                    hint=f"Set ONTOPIN_DB_MEMORY to more than {self._memory}, and run this again.",
                    code="out-of-memory",
                )
        return None

    def stop(self) -> bool:
        """Returns whether it was running."""
        servers = self._all_started_here()
        for server in servers:
            self._stop(server)
        return bool(servers)

    def _is_intact(self, seal: str | None) -> bool:
        return seal is not None and seal == supervisor.seal_of(self._seal_file)

    def _was_started_here(self, command: list[str]) -> bool:
        is_our_root = property_in(command, _ROOT_PATH) == str(self._root)
        return is_our_root and "java" in Path(command[0]).name

    def _all_started_here(self) -> list[psutil.Process]:
        """The pid file may be damaged, or a backup's, so every process is looked at."""
        processes = psutil.process_iter(["cmdline"])
        return [each for each in processes if self._was_started_here(each.info["cmdline"] or [])]

    def _keep_only_a_usable_server(self) -> None:
        for server in self._all_started_here():
            seal = property_in(server.info["cmdline"], _SEAL)
            if self._is_intact(seal) and self._password_file.exists():
                self._pid_file.write_text(str(server.pid))
            else:
                self._stop(server)

    def _stop(self, server: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            command = server.cmdline()
            # An orderly stop writes to the folder, so it is only for a server whose files those
            # are. Killing loses nothing: the write-ahead log is replayed at the next start.
            is_ours = self._is_intact(property_in(command, _SEAL))
            deadline = time.monotonic() + (_STOP_SECONDS if is_ours else 0)
            is_asked = False
            while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() >= deadline:
                    server.kill()
                elif not is_asked:  # It may still be starting.
                    port = int(property_in(command, _PORT) or 0)
                    is_asked = supervisor.ask_to_stop(port, self._password_file, server.terminate)
                time.sleep(0.02)
            # Its supervisor reaps it at once, unless that was killed.
            psutil.wait_procs([server], timeout=1)

    def _ready_endpoint(self) -> Endpoint:
        spawned: subprocess.Popen[bytes] | None = None
        starts = 0
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(verify=False, trust_env=False, timeout=5) as probe:
            while time.monotonic() < deadline:
                self._last_used.touch()
                if endpoint := self.endpoint():
                    with suppress(httpx.TransportError):
                        if probe.get(f"{endpoint.url}/api/v1/ready").status_code == 204:
                            return endpoint
                elif spawned is None or spawned.poll() is not None:
                    # Another program can take the port between our choosing it and binding it.
                    if starts == _START_ATTEMPTS:
                        break
                    spawned = self._spawn()
                    starts += 1
                time.sleep(0.03)
        self.stop()
        raise self.cause_of_death() or BackendError(
            "the local ArcadeDB did not start.",
            hint=f"Its log is {self._log}.",
            code="server-not-started",
        )

    def _spawn(self) -> "subprocess.Popen[bytes]":
        if not self._password_file.exists():
            self._password_file.touch(mode=0o600)
        if not self._password_file.read_text():
            self._password_file.write_text(secrets.token_urlsafe(24))
        # Without its user list, the server takes the password from the file afresh.
        (self._root / "config" / "server-users.jsonl").unlink(missing_ok=True)
        seal = self._new_seal()
        (self._root / "log.properties").write_text(_LOGGING)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        watched = [self._pid_file, self._last_used, str(self._idle_seconds), self._seal_file, seal]
        arguments = [*watched, port, self._password_file, *self._command(seal, port)]
        with self._log.open("wb") as log:
            spawned = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__, *arguments],
                cwd=self._root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C in one client must not stop the server for all.
                start_new_session=True,
                env=server_environment(),
            )
        Thread(target=spawned.wait, daemon=True).start()
        return spawned

    def _new_seal(self) -> str:
        self._database.mkdir(parents=True, exist_ok=True)
        token = secrets.token_hex()
        self._leave_one_start_file(token)
        # A new file, since the old one may be a hard link that a backup shares.
        self._seal_file.unlink(missing_ok=True)
        # Its text differs at each start, so that a tool such as rsync restores it with the rest.
        self._seal_file.write_text(token)
        return supervisor.seal_of(self._seal_file) or ""

    def _leave_one_start_file(self, token: str) -> None:
        """Two start files show that a backup was copied over the folder. If the server ran then,
        its write-ahead log would be replayed into the backup's files, and would damage them."""
        earlier = list(self._database.glob("*.start"))
        if len(earlier) > 1 and self._lock_file.exists():
            raise BackendError(
                f"{self._root}: a backup was copied over this database while it ran, so it holds "
                "files of both.",
                hint="Delete that folder, and copy the backup again.",
                code="mixed-files",
            )
        for file in earlier:
            file.unlink()
        (self._database / f"{token}.start").touch()

    def _command(self, seal: str, port: str) -> list[str]:
        is_new = all(file.suffix in (".seal", ".start") for file in self._database.iterdir())
        properties = {
            "java.util.logging.config.file": self._root / "log.properties",
            "arcadedb.server.rootPasswordPath": self._password_file,
            _ROOT_PATH: self._root,
            _PORT: port,
            _SEAL: seal,
        }
        return server_command(self._memory, properties | (_NEW_DATABASE if is_new else {}))
