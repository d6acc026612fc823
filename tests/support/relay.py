"""A second address for a real ArcadeDB, on a line that can be cut, slowed or frozen."""

import socket
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpx

from ontopin.adapters.arcadedb import resending, watching


def is_commit(body):
    return b"CREATE (:ProvenanceVertex" in body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        relay.requests.append((self.path, self.headers))
        if relay.is_frozen:
            relay.closed.wait()
            return

        def pass_on():
            url = relay.target + self.path
            return relay.http.request(self.command, url, content=body, headers=headers)

        with suppress(ConnectionError, httpx.RequestError):
            reply = relay.intercept(body, pass_on) if self.command == "POST" else pass_on()
            if reply is not None:
                self.send_response(reply.status_code)
                for name, value in reply.headers.items():
                    if name.startswith("x-"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Relay(ThreadingHTTPServer):
    """Set `intercept` to meddle with each POST. If it returns `None`, the connection drops."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = target
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.http = httpx.Client(timeout=120, trust_env=False, verify=False)
        self.intercept = lambda body, pass_on: pass_on()
        self.requests = []
        self.is_frozen = False
        self.closed = Event()
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def cut(self):
        """From now on, a connection is refused."""
        self.closed.set()
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.cut()
        self.http.close()


@contextmanager
def dead_address():
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{never_listening.getsockname()[1]}"


def shorten_waits(monkeypatch, seconds):
    monkeypatch.setattr(watching, "_SECONDS_BETWEEN_PROBES", seconds / 10)
    monkeypatch.setattr(watching, "_SILENCE_SECONDS", seconds)
    monkeypatch.setattr(watching, "_SILENCE_SECONDS_OF_THE_ONLY_ADDRESS", seconds)
    monkeypatch.setattr(resending, "_PATIENCE_SECONDS", seconds)
    monkeypatch.setattr(resending, "_PAUSE_SECONDS", seconds / 100)
