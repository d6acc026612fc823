"""A stand-in server, a store of the bundled model, and the memory between them."""

from types import SimpleNamespace

import pytest

import ontopin
from ontopin import hindsight
from support.agent_memory import bundled
from support.hindsight_server import point_at, serving


@pytest.fixture(autouse=True)
def pauses(monkeypatch, request):
    """The client's sleeps, between polls and between retries, which take no time."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    if not request.node.get_closest_marker("hindsight"):  # A real server needs its time.
        monkeypatch.setattr(hindsight.client, "time", clock)
        monkeypatch.setattr("tenacity.nap.time", clock)
    return slept


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving() as fake:
        point_at(fake, tmp_path, monkeypatch)
        yield fake


@pytest.fixture
def pins(clock):
    return ontopin.PinStore(bundled(), clock=clock)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def configured(server, pins, tmp_path, warnings):
    """Makes memories that share a bank and a state folder, as runs in one project do."""
    with hindsight.Client.from_environment(on_warning=warnings.append) as client:
        yield lambda store=pins, **config: hindsight.AgentMemory(store, client, tmp_path, config)


@pytest.fixture
def memory(configured):
    return configured()
