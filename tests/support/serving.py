"""The real HTTP server, in a thread, on a free port of 127.0.0.1."""

import hashlib
from contextlib import contextmanager
from threading import Thread

import httpx

import ontopin
from ontopin.adapters.explorer import pages
from ontopin.adapters.http.calls.registry import Calls
from ontopin.adapters.http.inputs import Service
from ontopin.adapters.serve.access import Access
from ontopin.adapters.serve.app import create_app
from ontopin.adapters.serve.server import LOOPBACK, address_of, listen, server_for
from support import NAMESPACE, employment, organization, person

TOKEN = "correct-horse-battery-staple"

# On a busy machine, a page would otherwise be sent without what is still being worked out.
pages.PATIENCE_SECONDS = 200


def hash_of(iri):
    return hashlib.sha256(iri.encode()).hexdigest()


DANA = hash_of(f"{NAMESPACE}:Person/person/dana")


class Served:
    """Calling it puts a store behind the server, which is quicker than starting another."""

    def __init__(self, app, client):
        self.app = app
        self._client = client

    def __call__(self, store, query_seconds=30):
        self.app.state.service = Service(store, query_seconds)
        self.app.state.calls = Calls(self.app.state.calls.upload_limit)
        return self._client


@contextmanager
def running(token=None, named=None, is_password=False):
    app = create_app(ontopin.PinStore(), Access(token, named, is_password=is_password))
    with serving(app) as client:
        yield Served(app, client)


@contextmanager
def serving(app):
    server = server_for(app)
    with listen(LOOPBACK, 0, has_token=False) as listener:
        url = address_of(listener)
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def remote(client, token=None, **options):
    with ontopin.open(url_of(client), token=token, **options) as store:
        yield store


def url_of(client):
    return str(client.base_url).rstrip("/")


def tell_danas_story(store, clock):
    """Three commits: she is hired; she changes her name in 2023; that name is corrected."""
    hired = {"valid_from": "2020-01-06"}
    store.pin_graph([person(**hired), organization(), employment(salary="52000.50", **hired)])
    for name, agent in ("Dana Rayes", "hr-import"), ("Dana Reyes", "auditor"):
        clock.advance(days=1)
        store.pin_object(person(name=name, valid_from="2023-06-01"), agent=agent)
