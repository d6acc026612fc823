"""Who is let in: addresses, the token, and pages on other origins."""

import socket

import pytest

from ontopin.adapters.serve.tokens import read_token
from support import person
from support.serving import TOKEN, running, url_of

BEARER = {"Authorization": f"Bearer {TOKEN}"}
FOLLOWED_LINK = {
    "Sec-Fetch-Site": "cross-site",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-User": "?1",
}


@pytest.fixture(scope="module")
def serve_with_token():
    with running(TOKEN) as served:
        yield served


@pytest.fixture
def api(serve, memory_store):
    return serve(memory_store)


@pytest.fixture
def locked(serve_with_token, memory_store):
    return serve_with_token(memory_store)


@pytest.fixture
def no_listening(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it began to listen"))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.test"])
def test_other_addresses_need_a_token(staff_folder, cli, no_listening, host):
    assert "Leave out --no-token" in cli("serve", "--no-token", "--host", host, status=1).stderr


@pytest.mark.parametrize("content", [b"", b"\n", b"short", b"two lines of it\nmake no token"])
def test_unfit_token_file_is_refused(staff_folder, cli, no_listening, content):
    (staff_folder / "token").write_bytes(content)
    assert "a token is one line" in cli("serve", "--token-file", "token", status=1).stderr


def test_token_file_may_be_saved_on_windows(tmp_path):
    (tmp_path / "token").write_bytes(f"{TOKEN}\r\n".encode("utf-8-sig"))
    assert read_token(tmp_path / "token") == TOKEN


def test_port_in_use_is_explained(staff_folder, cli, api):
    assert "--port 0" in cli("serve", "--port", api.base_url.port, status=1).stderr


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {**FOLLOWED_LINK, "Sec-Fetch-Dest": "iframe"},
        {"Host": "rebound.test", "Origin": "http://rebound.test", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.rebound.test"},
    ],
    ids=str,
)
def test_other_origins_neither_write_nor_read(api, memory_store, headers):
    answers = (
        api.post("/pins", json=[person()], headers=headers),
        api.post("/explore/sparql", data={"query": "ASK {}"}, headers=headers),
        api.options("/pins", headers=headers),
        api.get("/pins", headers=headers),
        api.get("/", headers=headers),
    )
    assert {answer.status_code for answer in answers} == {403}
    assert list(memory_store.log()) == []


def test_link_from_another_site_opens_a_page_but_cannot_post(api):
    assert api.get("/", headers=FOLLOWED_LINK).status_code == 200
    assert api.post("/pins", json=[person()], headers=FOLLOWED_LINK).status_code == 403


def test_own_origin_and_a_tunnel_are_let_in(api):
    assert api.post("/pins", json=[person()], headers={"Origin": url_of(api)}).status_code == 200
    assert api.get("/pins", headers={"Host": "localhost:9000"}).status_code == 200


@pytest.mark.parametrize("path", ["/", "/pins", "/nowhere", "/static/explorer.css"])
def test_answers_cannot_be_framed_embedded_or_shared(api, path):
    headers = api.get(path).headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert not any(name.startswith("access-control") for name in headers)


@pytest.mark.parametrize(
    "offered", ["Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN, "Basic ?", "Basic é"]
)
def test_wrong_token_is_401(locked, offered):
    assert locked.get("/pins", headers={"Authorization": offered.encode()}).status_code == 401


def test_token_works_as_bearer_or_password_under_any_host_name(locked):
    assert locked.get("/pins", headers={**BEARER, "Host": "pins.example.test"}).status_code == 200
    assert locked.get("/", auth=("anyone", TOKEN)).status_code == 200


def test_remembered_password_lets_no_other_origin_write(locked):
    foreign = {"Origin": "https://other.test"}
    assert locked.post("/pins", json=[], auth=("", TOKEN), headers=foreign).status_code == 403
