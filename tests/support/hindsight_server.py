"""A small stand-in for Hindsight on 127.0.0.1, with the habits of the real one that can bite."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, unquote
from uuid import uuid4

TOKEN = "fictional-s3cret"
BANK = "/v1/default/banks/test"

DROP = "drop the connection, having done nothing"
DROP_AFTER = "do the work, then drop the connection"


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def line(self):
        return f"{self.method} {self.path}"

    @property
    def json(self):
        return json.loads(self.body)


class FakeHindsight:
    """Queued retains are carried out only when one is polled, so they can be raced."""

    def __init__(self):
        self.url = None
        self.version = "1.2.0"
        self.token = TOKEN
        self.is_working = True
        self.connections = 0
        self.requests = []
        self.documents = {}
        self.operations = {}
        self.observations = []
        self.rejects = self.fails_on = None
        """Text that gets a 422, and text that fails its operation."""
        self.stumbles_on = None
        """Text that is stored with an extraction error, unless it is there already."""
        self._has_bank = False
        self._queue = []
        self._faults = []

    def fail(self, pattern, answer, times=1):
        """Give the next requests that match (status, body, headers), `DROP` or `DROP_AFTER`."""
        self._faults += [(pattern, answer)] * times

    def recover(self):
        self._faults.clear()

    def asked(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.line)]

    def texts(self):
        self.work()
        return sorted(document["content"] for document in self.documents.values())

    def work(self):
        while self.is_working and self._queue:
            name, items = self._queue.pop(0)
            if self.fails_on and any(self.fails_on in item["content"] for item in items):
                self.operations[name] = {"status": "failed", "error_message": "the LLM declined"}
            else:
                outcome = {"extraction_errors_count": self._store(items)}
                self.operations[name] = {"status": "completed", "result_metadata": outcome}

    def answer(self, request):
        self.requests.append(request)
        for fault in self._faults:
            if re.search(fault[0], request.line):
                self._faults.remove(fault)
                if fault[1] is DROP_AFTER:
                    self._route(request)
                return None if fault[1] in (DROP, DROP_AFTER) else fault[1]
        return self._route(request)

    def _route(self, request):
        path, _, query = request.path.partition("?")
        if path == "/version":
            return 200, {"api_version": self.version}
        if not path.startswith("/v1/default/banks"):
            return 404, {"detail": "Not Found"}
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"detail": "Authentication failed: Invalid API key"}
        match request.method, *map(unquote, path.split("/")[5:]):
            case ["GET"]:
                return 200, {"banks": []}
            case "POST", "memories":
                return self._retain(request.json)
            case "GET", "operations", name:
                self.work()
                state = self.operations.get(name, {"status": "not_found"})
                return 200, {"operation_id": name, **state}
            case _ if not self._has_bank:
                return 404, {"detail": "Bank 'test' not found"}
            case "POST", "memories", "recall":
                return 200, self._recall(request.json)
            case "GET", "memories", "list":
                options = dict(parse_qsl(query))
                ids = self.documents[options["document_id"]]["memory_ids"]
                page = ids[int(options["offset"]) :][: int(options["limit"])]
                return 200, {"items": [{"id": name} for name in page], "total": len(ids)}
            case "GET", "documents":
                return 200, {"items": [], "total": len(self.documents)}
            case "DELETE", "documents", name if self.documents.pop(name, None):
                return 200, {"success": True}
        return 404, {"detail": "Document not found"}

    def _retain(self, body):
        items, name = body["items"], body.get("operation_id")
        for item in items:
            if self.rejects and self.rejects in item["content"]:
                return 422, {"detail": [{"msg": "content is not allowed", "input": item}]}
        self._has_bank = True
        if not body.get("async"):
            self._store(items)
        elif name not in self.operations:
            self.operations[name] = {"status": "pending"}
            self._queue.append((name, items))
        return 200, {"success": True, "items_count": len(items), "operation_id": name}

    def _store(self, items):
        """Returns the number of extraction errors."""
        errors = 0
        for item in items:
            old = self.documents.get(item["document_id"])
            if old and old["content"] == item["content"]:
                old.update(tags=item["tags"], metadata=item["metadata"])
            elif self.stumbles_on and self.stumbles_on in item["content"]:
                self.documents[item["document_id"]] = item | {"memory_ids": []}
                errors += 1
            else:
                self.documents[item["document_id"]] = item | {"memory_ids": [str(uuid4())]}
        return errors

    def _recall(self, body):
        facts = {
            document["memory_ids"][0]: {
                "id": document["memory_ids"][0],
                "text": document["content"],
                "type": "world",
                **{key: document[key] for key in ("document_id", "metadata", "tags")},
            }
            for document in self.documents.values()
        }
        results = [
            memory
            for memory in (*facts.values(), *self.observations)
            if not body["tags"] or set(body["tags"]) & set(memory["tags"])
        ]
        sources = {name for memory in results for name in memory.get("source_fact_ids", ())}
        return {"results": results, "source_facts": {s: facts[s] for s in sources & facts.keys()}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.fake.answer(Request(self.command, self.path, self.headers, body))
        if answer is None:
            self.close_connection = True
            return
        status, reply, headers = (*answer, {})[:3]
        content = reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = _handle  # noqa: N815

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    def get_request(self):
        self.fake.connections += 1
        return super().get_request()


@contextmanager
def serving():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.fake = FakeHindsight()
        server.fake.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server.fake
        finally:
            server.shutdown()


def point_at(fake, folder, monkeypatch):
    """Set the environment as a user of this server would."""
    (folder / "token").write_text(f"{TOKEN}\n")
    monkeypatch.setenv("HINDSIGHT_URL", fake.url)
    monkeypatch.setenv("HINDSIGHT_BANK", "test")
    monkeypatch.setenv("HINDSIGHT_TOKEN_FILE", str(folder / "token"))


def decision(id="drafts", text="Keep drafts for 30 days", rationale=None, **more):
    properties = {"decision": text, "rationale": rationale}
    return {"type": "DecisionRecord", "id": id, "properties": properties, **more}
