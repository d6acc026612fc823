"""A project's own ArcadeDB: the server in the arcadedb-embedded wheel, shared by its processes."""

import importlib.util
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import httpx
import psutil

from ....ontology.errors import BackendError
from .endpoint import Endpoint

DATABASE = "ontopin"

_START_SECONDS = 120
_START_ATTEMPTS = 3
_ROOT_PATH = "-Darcadedb.server.rootPath="
_PORT = "-Darcadedb.server.httpIncomingPort="
_JAVA_OPTIONS = (
    "--enable-native-access=ALL-UNNAMED",
    "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    "--add-opens=java.base/java.nio.channels.spi=ALL-UNNAMED",
    "--add-exports=java.management/sun.management=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    # G1 keeps pauses short with work in the background, which a bulk load has no core for.
    "-XX:+UseParallelGC",
    "-Xms256m",
    "-Darcadedb.polyglotEngineEnabled=false",
    # By default a commit is acknowledged before it is synced to disk.
    "-Darcadedb.txWalFlush=1",
    "-Darcadedb.server.httpIncomingHost=127.0.0.1",
)
_LOGGING = "handlers=java.util.logging.ConsoleHandler\n.level=WARNING\ncom.arcadedb.level=WARNING\n"


class LocalServer:
    """The process itself is the record of whether and where it runs, so no file can go stale."""

    def __init__(self, folder: Path, idle_seconds: float, memory: str) -> None:
        self._folder = folder.resolve()
        self._root = self._folder / "arcadedb"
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
            if self._is_ours(process.cmdline()):
                return process
        return None

    def endpoint(self) -> Endpoint | None:
        """If the server is running; it may still be starting."""
        with suppress(psutil.Error, StopIteration):
            if process := self.process():
                port = next(word for word in process.cmdline() if word.startswith(_PORT))
                url = f"http://127.0.0.1:{port.removeprefix(_PORT)}"
                return Endpoint(url, DATABASE, "root", self._password_file)
        return None

    def reach(self, after_failure: bool = False) -> Endpoint:
        if not after_failure and self._password_file.exists() and (running := self.endpoint()):
            return running
        from filelock import FileLock, Timeout

        self._root.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self._folder / "start.lock", timeout=_START_SECONDS * 2):
                return self._ready_endpoint()
        except Timeout as error:
            raise BackendError("another process is stuck starting ArcadeDB. End it.") from error

    def note_use(self) -> None:
        if time.monotonic() >= self._next_touch:
            self._next_touch = time.monotonic() + self._idle_seconds / 20
            with suppress(OSError):
                self._last_used.touch()

    def stop(self) -> bool:
        """Returns whether it was running."""
        process = self.process() or self._lost_process()
        if process is None:
            return False
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            deadline = time.monotonic() + 60
            while process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    process.kill()  # Its log replays every commit at the next start.
                time.sleep(0.02)
            # Its supervisor reaps it at once, unless that was killed.
            psutil.wait_procs([process], timeout=1)
        return True

    def _is_ours(self, command: list[str]) -> bool:
        return f"{_ROOT_PATH}{self._root}" in command and "java" in Path(command[0]).name

    def _lost_process(self) -> psutil.Process | None:
        """A server whose pid file was damaged still holds the database, so it must be found."""
        found = (
            p for p in psutil.process_iter(["cmdline"]) if self._is_ours(p.info["cmdline"] or [])
        )
        return next(found, None)

    def _ready_endpoint(self) -> Endpoint:
        self._last_used.touch()
        if not self._password_file.exists():
            self.stop()
        if not self.process() and (lost := self._lost_process()):
            self._pid_file.write_text(str(lost.pid))
        supervisor: subprocess.Popen[bytes] | None = None
        attempts = 0
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(verify=False, trust_env=False, timeout=5) as probe:
            while time.monotonic() < deadline:
                self._last_used.touch()
                if endpoint := self.endpoint():
                    with suppress(httpx.TransportError):
                        if probe.get(f"{endpoint.url}/api/v1/ready").status_code == 204:
                            return endpoint
                elif supervisor is None or supervisor.poll() is not None:
                    # Another program can take the port between our choosing it and binding it.
                    if (attempts := attempts + 1) > _START_ATTEMPTS:
                        break
                    supervisor = self._spawn()
                time.sleep(0.03)
        raise BackendError(f"the local ArcadeDB did not start. Its log is {self._log}.")

    def _spawn(self) -> "subprocess.Popen[bytes]":
        if not self._password_file.exists():
            self._password_file.touch(mode=0o600)
        if not self._password_file.read_text():
            self._password_file.write_text(secrets.token_urlsafe(24))
        # Without its user list, the server takes the password from the file afresh.
        (self._root / "config" / "server-users.jsonl").unlink(missing_ok=True)
        (self._root / "log.properties").write_text(_LOGGING)
        script = Path(__file__).with_name("supervisor.py")
        watch = [self._pid_file, self._last_used, str(self._idle_seconds)]
        with self._log.open("wb") as log:
            supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", script, *watch, *self._command()],
                cwd=self._root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C in one client must not stop the server for all.
                start_new_session=True,
                # The server would read these as its own settings.
                env={k: v for k, v in os.environ.items() if not k.upper().startswith("ARCADEDB")},
            )
        Thread(target=supervisor.wait, daemon=True).start()
        return supervisor

    def _command(self) -> list[str]:
        # Importing the package would load a JVM bridge into this process.
        spec = importlib.util.find_spec("arcadedb_embedded")
        if spec is None or spec.origin is None:
            raise BackendError(
                "arcadedb-embedded is not installed.", hint="Install it, or set ARCADEDB_URL."
            )
        wheel = Path(spec.origin).parent
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        return [
            str(wheel / "jre" / "bin" / "java"),
            f"-Xmx{self._memory}",
            *_JAVA_OPTIONS,
            f"-Djava.util.logging.config.file={self._root / 'log.properties'}",
            f"-Darcadedb.server.rootPasswordPath={self._password_file}",
            f"{_ROOT_PATH}{self._root}",
            f"{_PORT}{port}",
            *("-cp", str(wheel / "jars" / "*")),
            "com.arcadedb.server.ArcadeDBServer",
        ]
