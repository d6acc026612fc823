"""A throwaway ontopin project, driven from the command line as a user would drive it."""

import json
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil

from measuring import ENVIRONMENT, Finished, bytes_in, run
from workload import CHECKOUT, ONTOLOGY, OWNERS, SHAPES, expect, people, write_lines

RELEASE = "71381fb"
THIS_ENVIRONMENT = Path(sys.prefix)
_STILL_INDEXING = "is being indexed"


def install_release(environment: Path) -> None:
    """From this repository's history, for this Python, unless it is there already."""
    if (environment / "bin" / "ontopin").exists():
        return
    source = f"git+{CHECKOUT.as_uri()}@{RELEASE}"
    run(["uv", "venv", "--python", sys.executable, environment], CHECKOUT)
    run(["uv", "pip", "install", "--compile-bytecode", "--python", environment, source], CHECKOUT)


class Project:
    def __init__(self, environment: Path, folder: Path) -> None:
        self.folder = folder
        self.server_memory = 0
        """The most that it held during any command so far."""
        self._programs = environment / "bin"
        self._server: psutil.Process | None = None
        self._status: dict[str, Any] = {}

    def start(self) -> None:
        self.ontopin("init", ".", "--ontology", ONTOLOGY, "--shapes", SHAPES)
        self._status = json.loads(self.ontopin("db", "start", "--json").output)
        self._server = psutil.Process(self._status["pid"])
        self.write("pin", write_lines(self.folder / "people.jsonl", people()), created=OWNERS)

    def ontopin(self, *arguments: object) -> Finished:
        return self._run("ontopin", *arguments)

    def write(self, *arguments: object, **counts: int) -> Finished:
        """`pin` or `sync`, which must report these counts, and nothing else done."""
        finished = self.ontopin(*arguments, "--json")
        result = json.loads(finished.output)
        outcomes = "created", "updated", "unchanged", "ended", "rejected"
        expect({name: result[name] for name in outcomes if result.get(name)}, counts)
        return finished

    def seconds_to_read(self, *arguments: object) -> float:
        """The arguments are those of reads.py."""
        return float(self._run("python", Path(__file__).with_name("reads.py"), *arguments).output)

    def live_reports(self) -> int:
        """Asks the server itself, since ontopin's own reads do not need the live graph."""
        status = self._status
        response = httpx.post(
            f"{status['url']}/api/v1/query/{status['database']}",
            json={"language": "sql", "command": "SELECT count(*) AS reports FROM Report"},
            auth=(status["user"], Path(status["password_file"]).read_text()),
            timeout=300,
            trust_env=False,
        )
        (row,) = response.raise_for_status().json()["result"]
        return row["reports"]

    def server_cpu_seconds(self) -> float:
        assert self._server, "it has been started"
        return sum(self._server.cpu_times()[:2])

    def query(self, text: str, *options: object) -> tuple[list[dict[str, str]], Finished]:
        """The rows, with each value as text."""
        finished = self.ontopin("sparql", text, "--json", *options)
        rows = json.loads(finished.output)["results"]["bindings"]
        return [{name: term["value"] for name, term in row.items()} for row in rows], finished

    def drop_query_caches(self) -> None:
        """Leave only what writing made, so that the next query is a first one again."""
        state = self.folder / ".ontopin"
        for path in *state.glob("sparql"), *state.glob("read-model/*/epochs"):
            rmtree(path)

    def query_cache_bytes(self) -> int:
        state = self.folder / ".ontopin"
        return sum(map(bytes_in, [*state.glob("sparql"), *state.glob("read-model")]))

    def seconds_to_search(self, words: str, wanted: str) -> float:
        """From the start of `serve` until the explorer's search has found something."""
        (token_file := self.folder / "token").write_text(token := secrets.token_hex(32))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [self._programs / "ontopin", "serve", "--port", str(port)]
        web = httpx.Client(auth=("", token), timeout=600, trust_env=False)
        address = f"http://127.0.0.1:{port}/explore/elements"
        start, page = time.perf_counter(), _STILL_INDEXING
        with (
            web,
            subprocess.Popen(
                [*command, "--token-file", token_file],
                cwd=self.folder,
                env=ENVIRONMENT,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as server,
        ):
            try:
                while _STILL_INDEXING in page and server.poll() is None:
                    time.sleep(0.02)
                    with suppress(httpx.ConnectError):
                        page = web.get(address, params={"q": words}).raise_for_status().text
                seconds = time.perf_counter() - start
            finally:
                server.terminate()
        expect(wanted if wanted in page else page, wanted)
        return seconds

    def database_bytes(self) -> int:
        """Stops the server first, which deletes its write-ahead log."""
        self.stop()
        return bytes_in(self.folder / ".ontopin" / "arcadedb" / "databases")

    def stop(self) -> None:
        if self._server:
            self.ontopin("db", "stop")
            self._server = None

    def _run(self, program: str, *arguments: object) -> Finished:
        finished = run([self._programs / program, *arguments], self.folder, self._server)
        self.server_memory = max(self.server_memory, finished.server_memory)
        return finished


@contextmanager
def fresh_project(environment: Path) -> Generator[Project]:
    """It holds only the reports' owners, and its server has just started."""
    with TemporaryDirectory() as folder:
        project = Project(environment, Path(folder))
        try:
            project.start()
            yield project
        finally:
            project.stop()
