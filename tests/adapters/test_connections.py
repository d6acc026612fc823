"""Proxy variables as people really set them. Only servers of this test's own are asked."""

import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest

import ontopin
from ontopin.adapters import connections
from ontopin.adapters.connections import connections_to


class Echo(BaseHTTPRequestHandler):
    """Says what was asked for: a proxy is asked for a whole URL, and a server for a path."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def echo(monkeypatch):
    """Stands for both a proxy and a server on another machine."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(connections, "_THIS_MACHINE", ())
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ({"NO_PROXY": "fd00::/8"}, False),
        ({"NO_PROXY": "fd00::/8, [::1], *.example.org", "HTTP_PROXY": "http://ECHO"}, True),
        ({"ALL_PROXY": "ECHO"}, True),
        ({"ALL_PROXY": "socks5://ECHO", "http_proxy": "http://ECHO"}, True),
        ({"ALL_PROXY": "socks5://ECHO", "NO_PROXY": "fd00::/8,127.0.0.1"}, False),
        ({"HTTP_PROXY": "http://ECHO", "NO_PROXY": "ECHO"}, False),
        ({"HTTPS_PROXY": "socks4://ECHO"}, False),
    ],
)
def test_only_the_proxy_that_is_meant_for_a_server_counts(echo, monkeypatch, variables, is_proxied):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("ECHO", echo))
    with connections_to(httpx.URL(f"http://{echo}"), httpx.Timeout(30)) as http:
        assert http.get("/x").text == (f"http://{echo}/x" if is_proxied else "/x")


@pytest.mark.parametrize("proxy", ["socks4://me:secret@ECHO", "http://me:secret@ECHO:port"])
def test_an_unusable_proxy_is_named_without_its_password(echo, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy.replace("ECHO", echo))
    with pytest.raises(ontopin.BackendError, match="ALL_PROXY cannot be used") as raised:
        ontopin.hindsight.Client(f"http://{echo}", "bank")
    assert "secret" not in str(raised.value)
