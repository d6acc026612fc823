"""ARCADEDB_URL as people type it. Nothing is connected to."""

import pytest

import ontopin
from ontopin.adapters.project.environment import read_settings


@pytest.fixture
def addresses(monkeypatch):
    def addresses(text):
        monkeypatch.setenv("ARCADEDB_URL", text)
        monkeypatch.setenv("ARCADEDB_PASSWORD_FILE", "password")
        return [endpoint.url for endpoint in read_settings().outside_endpoints()]

    return addresses


@pytest.mark.parametrize(
    "text",
    [
        "http://a:2480,https://[::1]:2490/Db",
        " http://a:2480/ , https://[::1]:2490/Db/ ,\r\n",
        "http://a:2480,,https://[::1]:2490/Db,HTTP://A:2480/",
    ],
)
def test_spaces_spare_commas_and_repeats_change_nothing(addresses, text):
    assert addresses(text) == ["http://a:2480", "https://[::1]:2490/Db"]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (",", "ARCADEDB_URL must"),
        ("http://a:2480 http://b:2480", "ARCADEDB_URL must"),
        ("http://a:2480/;http://b:2480", "ARCADEDB_URL must"),
        ("http://a:65536", "ARCADEDB_URL must"),
        ("http://a:2480,b:2480", "ARCADEDB_URL: address 2 of 2 must"),
        ("http://a,http://root:secret@b,http://c", "ARCADEDB_URL: address 2 of 3 must"),
        ("http://root:sec,ret@b", "ARCADEDB_URL: address 1 of 2 must"),
    ],
)
def test_a_bad_address_is_named_by_its_place_and_not_shown(addresses, text, start):
    with pytest.raises(ontopin.BackendError, match=f"^{start} be like http://") as raised:
        addresses(text)
    assert "sec" not in str(raised.value)
