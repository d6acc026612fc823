"""Tokens: that every route needs one, what each kind may do, and where they must never show."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from fastapi.routing import iter_route_contexts

import ontopin
from ontopin.adapters.remote.verbs import VERBS
from ontopin.adapters.serve import access
from ontopin.adapters.serve.tokens import Tokens
from support import files_with, person, staff_catalog
from support.manual import page, run_page
from support.serving import DANA, TOKEN, remote, running
from support.waiting import wait_until

ONLY_READS = {"POST /explore/sparql", "POST /sparql"}


@pytest.fixture(scope="module")
def tokens_file(tmp_path_factory):
    return tmp_path_factory.mktemp("state") / "tokens.json"


@pytest.fixture(scope="module")
def locked(tokens_file):
    with running(TOKEN, Tokens(tokens_file.parent)) as served:
        yield served


@pytest.fixture
def tokens(tokens_file):
    yield Tokens(tokens_file.parent)
    tokens_file.unlink(missing_ok=True)


@pytest.fixture
def api(locked, memory_store):
    client = locked(memory_store)
    client.cookies.clear()
    return client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def routes_of(app):
    """Such as "GET /pins/{identity_hash}", for every route, whether or not it is documented."""
    for route in iter_route_contexts(app.routes):
        for method in getattr(route, "methods", None) or ["GET"]:
            yield f"{method} {route.path}"


def answer(api, route, **options):
    method, path = route.split()
    path = re.sub(r"{\w+}", "1", path.replace("{identity_hash}", DANA))
    return api.request(method, path.replace("/static", "/static/explorer.css"), **options)


def test_every_route_but_health_refuses_a_missing_wrong_or_revoked_token(locked, api, tokens):
    routes = set(routes_of(locked.app))
    assert routes > {"GET /", "GET /static", "GET /openapi.json", "PUT /calls/{call}/upload"}
    revoked = tokens.add("gone")
    api.post("/sign-in", data={"token": revoked})
    session = {"Cookie": "; ".join(map("=".join, api.cookies.items()))}
    api.cookies.clear()
    assert all(api.get("/pins", headers=each).is_success for each in (bearer(revoked), session))
    tokens.revoke("gone")
    for headers in {}, bearer(TOKEN[:-1]), bearer(revoked), session:
        let_in = {each for each in routes if answer(api, each, headers=headers).status_code != 401}
        assert let_in == {"GET /health"}


def test_description_of_the_api_says_that_it_needs_a_token(api):
    described = api.get("/openapi.json", headers=bearer(TOKEN)).json()
    assert described["security"] == [{"token": []}]


@pytest.mark.parametrize("limit", [{"read_only": True}, {"feeds": ["hr"]}], ids=str)
def test_every_route_and_verb_that_writes_refuses_a_limited_token(locked, api, tokens, limit):
    headers = bearer(tokens.add("limited", **limit))
    routes = {each for each in routes_of(locked.app) if not re.search("/calls|/sign-in", each)}
    refused = {each for each in routes if answer(api, each, headers=headers).status_code == 403}
    assert (
        refused
        == {each for each in routes if not each.startswith(("GET", "HEAD"))} - ONLY_READS
        != set()
    )

    def is_refused(verb):
        body = {"verb": verb, "arguments": {"feed": "crm"}}
        return api.post("/calls", json=body, headers=headers).status_code == 403

    assert set(filter(is_refused, VERBS)) == {
        *("pin", "pin_graph", "pin_object", "pin_relator", "sync"),
        *("end", "retract", "revert", "prefer", "match"),
    }
    call = api.post("/calls", json={"verb": "pin"}, headers=bearer(TOKEN)).json()["call"]
    for route in (each for each in routes_of(locked.app) if "{call}" in each):
        assert answer(api, route.replace("{call}", call), headers=headers).status_code == 410


def test_token_for_a_feed_writes_only_to_that_feed(api, tokens, memory_store):
    by_hand = memory_store.pin_object(person("lee")).commit
    others = memory_store.sync("crm", [person("cy")]).commit
    with remote(api, tokens.add("nightly", feeds=["hr", "web"])) as store:
        own = store.sync("hr", [person()]).commit
        for write in (
            lambda: store.sync("crm", []),
            lambda: store.revert(by_hand),
            lambda: store.revert(others),
            lambda: store.revert(others, feed="hr"),
            lambda: store.revert(feed="crm"),
            lambda: store.prefer("hr", "web"),
        ):
            with pytest.raises(ontopin.InputError, match=r'only with .* to: "hr", "web"') as raised:
                write()
            assert raised.value.code == "forbidden"
        assert store.revert(own).commit == own + 1
        assert store.get("Person/cy").commit == others


def test_token_for_a_feed_overrules_only_what_the_project_lets_it(locked, tokens):
    near = ontopin.PinStore(staff_catalog(), feeds={"web": {"cascade": True, "patch": True}})
    near.sync("crm", [person(name="Dana")])
    with near, remote(locked(near), tokens.add("nightly", feeds=["hr", "web"])) as store:
        own = store.sync("hr", [person("lee")], strict=True, cascade=False).commit
        for flag, write in {
            "--patch": lambda: store.sync("hr", [person(name="Mine")], patch=True),
            "--cascade": lambda: store.sync("hr", [], cascade=True, max_ended=1),
            "--revive": lambda: store.sync("web", [person()], revive=True),
            "--no-strict": lambda: store.match("hr", "lee", none=True, strict=False),
            "--force": lambda: store.revert(own, force=True),
        }.items():
            with pytest.raises(ontopin.InputError, match=f"{flag} overrules") as raised:
                write()
            assert raised.value.code == "forbidden"
        assert store.sync("web", [person(name="Dee")], patch=True, cascade=True).commit == own + 1


def test_page_whose_address_holds_a_token_gives_it_to_no_link(api):
    for headers, status in ({}, 401), (bearer(TOKEN), 400):
        shown = api.get(f"/explore/elements?token={TOKEN}", headers=headers)
        assert (shown.status_code, shown.headers["Referrer-Policy"]) == (status, "strict-origin")
        assert TOKEN not in shown.text


def test_revoking_a_token_stops_its_load(api, tokens, memory_store, monkeypatch):
    write = memory_store._pinner.gate.write
    monkeypatch.setattr(
        memory_store._pinner.gate, "write", lambda *given: tokens.revoke("job") or write(*given)
    )
    with (
        remote(api, tokens.add("job")) as store,
        pytest.raises(ontopin.InputError, match="revoked"),
    ):
        store.pin_graph([person()])
    assert list(memory_store.log()) == []


def test_revoked_follower_is_not_given_the_change_that_it_was_waiting_for(
    locked, api, tokens, memory_store
):
    headers = bearer(tokens.add("copy", read_only=True))
    following = {"verb": "follow", "arguments": {"wait": True}}
    call = api.post("/calls", json=following, headers=headers).json()["call"]
    outbox = locked.app.state.calls._calls[call].outbox
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.get, f"/calls/{call}/events?after=1", headers=headers)
        wait_until(lambda: outbox._read_count == 1)
        tokens.revoke("copy")
        memory_store.pin_object(person())
        assert waiting.result().status_code == 401


def test_a_writes_agent_is_its_tokens_name(locked, tokens, store, cli, monkeypatch, tmp_path):
    api, token = locked(store), tokens.add("nightly")
    api.post("/pins", json=[person("ann")], headers=bearer(token))
    with remote(api, token, agent="hr") as far:
        far.pin_object(person())
    api.post("/pins?agent=audit", json=[person("lee")], headers=bearer(token))
    api.post("/pins?agent=owner", json=[person("cy")], headers=bearer(TOKEN))
    stamps = [(each.provenance.agent, each.provenance.on_behalf_of) for each in store.log()]
    assert stamps == [("nightly", None), ("nightly", "hr"), ("nightly", "audit"), ("owner", None)]

    monkeypatch.setenv("ONTOPIN_URL", str(api.base_url))
    monkeypatch.setenv("ONTOPIN_TOKEN", token)
    assert all("nightly for hr" in cli(*each).stdout for each in (["log"], ["blame", DANA]))
    assert cli.json("blame", DANA)["on_behalf_of"] == "hr"

    def answers(query, known_at):
        rows = store.sparql(query, known_at=known_at).rows
        return sorted(term.lexical for row in rows for term in row.values())

    principals = "SELECT ?name { ?agent prov:actedOnBehalfOf/rdfs:label ?name }"
    assert [answers(principals, each) for each in (4, 2, 1)] == [["audit", "hr"], ["hr"], []]
    of_commit = "SELECT ?name { [ prov:hadActivity/pin:commit 3 ; prov:agent/rdfs:label ?name ] }"
    assert answers(of_commit, 4) == ["audit"]

    store.export_bundle(tmp_path / "bundle")
    with ontopin.PinStore(staff_catalog()) as restored:
        restored.import_bundle(tmp_path / "bundle")
        assert list(restored.log()) == list(store.log())
    commit = next(store.log(1))
    forged = commit.provenance.model_copy(update={"on_behalf_of": "audit"})
    assert (
        commit.model_copy(update={"provenance": forged}).sealed().commit_hash != commit.commit_hash
    )
    assert store.verify().ok


def test_named_token_keeps_its_limits_where_none_is_needed(tokens, memory_store):
    with running(None, tokens) as served:
        api, token = served(memory_store), tokens.add("viewer", read_only=True)
        assert api.post("/pins", json=[], headers=bearer(token)).status_code == 403
        assert api.post("/pins", json=[], headers=bearer(f"{token}0")).status_code == 401
        assert api.post("/pins", json=[], auth=("for", "a proxy")).status_code == 200


def test_damaged_file_of_tokens_lets_only_the_owner_in(api, tokens, tokens_file):
    token = tokens.add("job")
    tokens_file.write_text("[{")
    assert api.get("/pins", headers=bearer(token)).status_code == 503
    assert api.get("/pins", headers=bearer(TOKEN)).status_code == 200


def test_link_signs_in_once_and_in_time_and_only_to_read(locked, api, monkeypatch):
    link = f"/sign-in?code={locked.app.state.access.new_link_code()}"
    assert "HttpOnly" in api.get(link).headers["Set-Cookie"]
    assert (api.get("/pins").status_code, api.post("/pins", json=[]).status_code) == (200, 403)
    api.cookies.clear()
    monkeypatch.setattr(access, "LINK_SECONDS", 0)
    for dead in link, f"/sign-in?code={locked.app.state.access.new_link_code()}":
        assert api.get(dead).status_code == 401


@pytest.mark.parametrize("target", ["//other.test", "https://other.test", f"/explore/x?a={TOKEN}"])
def test_signing_in_leads_only_to_a_page_with_no_token_in_its_address(api, target):
    assert api.post("/sign-in", data={"token": TOKEN, "next": target}).headers["Location"] == "/"


def test_token_commands(staff_folder, cli):
    Path("page.md").write_text(page("docs/http.md").partition("### Named tokens")[2])
    assert run_page(staff_folder / "page.md", cli) == 4
    made = cli.json("token", "add", "job")
    assert made["name"] == "job"
    assert files_with(staff_folder, made["token"]) == []
    assert [each["feeds"] for each in cli.lines("token", "list")] == [["payroll"], []]
    for bad, problem in (
        (["add", "job"], "already"),
        (["add", " "], "cannot be a token's name"),
        (["add", "both", "--read-only", "--feed", "hr"], "Leave out one"),
        (["revoke", "jobs"], 'Did you mean "job"'),
        (["revoke", made["token"]], "no token by that name"),
    ):
        assert problem in cli("token", *bad, status=1).stderr


@contextmanager
def serve_process():
    """Gives the lines that `serve` has printed, and adds its log to them at the end."""
    command = [sys.executable, "-m", "ontopin", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
        try:
            yield (printed := [process.stdout.readline().strip() for _ in range(2)])
        finally:
            process.terminate()
            printed.extend(process.communicate(timeout=60))


def test_the_manuals_nightly_feed_runs_from_an_empty_folder(project, cli, tmp_path, monkeypatch):
    nightly = page("docs/feeds.md").partition("## A nightly reload")[2].partition("\n## ")[0]
    settings, extracts = nightly.split("`monday.csv`:")
    (tmp_path / "settings.md").write_text(settings)
    (tmp_path / "worker.md").write_text(f"`monday.csv`:{extracts}")
    run_page(tmp_path / "settings.md", cli)
    token = cli.json("token", "add", "nightly", "--feed", "payroll")["token"]

    with serve_process() as printed:
        url, link = printed[0], printed[1].split()[-1]
        (worker := tmp_path / "worker").mkdir()
        monkeypatch.chdir(worker)
        monkeypatch.setenv("ONTOPIN_URL", url)
        assert "Set ONTOPIN_TOKEN" in cli("log", status=1).stderr
        monkeypatch.setenv("ONTOPIN_TOKEN", token)
        assert run_page(tmp_path / "worker.md", cli) == 3
        assert run_page("docs/remote.md", cli) == 3
        assert "plenty" in (worker / "rejects.csv").read_text()

        own_file = project / ".ontopin" / "token"
        own = own_file.read_text().strip()
        with httpx.Client(base_url=url, trust_env=False, follow_redirects=True) as api:
            assert api.get(f"/pins?token={own}&x={token}").status_code == 401
            assert api.get("/pins", headers=bearer(own)).status_code == 200
            assert api.get(link).status_code == 200
    everything = "\n".join(printed)
    assert "GET /sign-in?code=... " in everything
    assert not any(secret in everything for secret in (own, token, "Traceback"))
    assert own_file.stat().st_mode & 0o777 == 0o600
