"""The JSON API, through a real socket."""

import json
import logging
import re
import shlex
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.endpoint import Endpoint
from ontopin.adapters.http import limits
from support import ROOT, employment, organization, person, staff_catalog
from support.serving import DANA, hash_of, tell_danas_story, url_of

DROP = "/pins/scenarios/knowledge-drop"


@pytest.fixture
def api(serve, memory_store):
    return serve(memory_store)


@pytest.fixture
def story(api, memory_store, clock):
    tell_danas_story(memory_store, clock)
    return api


def name_in(element):
    return json.loads(element["canonical_payload"])["name"]


def pages(api, url):
    while url:
        response = api.get(url)
        yield response.json()
        url = response.links.get("next", {}).get("url")


def test_knowledge_drop_leads_on_to_a_history(serve, new_backend):
    with ontopin.PinStore(backend=new_backend()) as store:
        api = serve(store)
        drop = api.post(DROP).json()
        source = api.get(f"/pins/{drop['source']['identity_hash']}/history").json()
        (relator,) = api.get(f"/pins/{drop['relator']['identity_hash']}/history").json()
        again = api.post(DROP).json()

    assert [v["state"] for v in source] == ["landed", "ingesting", "indexed", "searchable"]
    assert {v["identity_hash"] for v in source} == {hash_of(drop["source"]["ontology_iri"])}
    assert len({v["content_hash"] for v in source}) == 4
    assert {v["ufo_stereotype"] for v in source} == {"Kind"}
    assert {r["role_name"] for r in relator["roles"]} == {
        "source",
        "chunks",
        "exercise",
        "evidence",
    }
    assert (again["unchanged"], again["commit"]) == (drop["created"], None)


def test_knowledge_drop_takes_the_same_text_plain_or_as_json(serve):
    api = serve(ontopin.PinStore())
    text = "Zoë's notes\n\nSecond paragraph."
    plain = api.post(DROP, content=text, headers={"Content-Type": "text/plain"}).json()
    as_json = api.post(DROP, json={"text": text}).json()
    source = api.get(f"/pins/{plain['source']['identity_hash']}").json()

    assert json.loads(source["canonical_payload"])["title"] == "Zoë's notes"
    assert (as_json["source"], as_json["commit"]) == (plain["source"], None)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"json": {"txt": "a"}}, 400, "txt"),
        ({"json": {"text": " "}}, 400, "empty"),
        ({"data": {"text": "a"}}, 415, "text/plain"),
        ({"content": b"\xe9", "headers": {"Content-Type": "text/plain"}}, 400, "UTF-8"),
    ],
)
def test_knowledge_drop_says_what_is_wrong_with_a_body(serve, body, status, words):
    response = serve(ontopin.PinStore()).post(DROP, **body)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_posted_records_are_one_attributed_commit(serve, store):
    records = [person(f"p{n}") for n in range(1_100)]
    response = serve(store).post("/pins?agent=hr&source=urn:a&source=urn:b", json=records)

    counts = {"created": 1_100, "updated": 0, "unchanged": 0, "rejected": 0, "commit": 1}
    assert response.json() == counts
    (commit,) = store.log()
    assert commit.provenance.agent == "hr"
    assert [source.iri for source in commit.provenance.sources] == ["urn:a", "urn:b"]


def test_a_post_can_defer_the_graph_and_the_next_brings_it_level(serve, store):
    api = serve(store)
    assert api.post("/pins?defer_graph=true", json=[person()]).json()["commit"] == 1
    assert name_in(api.get(f"/pins/{DANA}").json()) == "Dana"
    lagging = store.verify()
    api.post("/pins", json=[person("lee")])
    level = store.verify()

    assert (lagging.graph_commit, lagging.graph_lag, lagging.problems) == (0, 1, ())
    assert (level.graph_commit, level.graph_lag, level.problems) == (2, 0, ())


def test_refusal_lists_each_records_faults_and_stores_nothing(api, memory_store):
    records = [person(), person("lee", name=None), organization(), employment(salary="-1"), 7]
    response = api.post("/pins", json=records)

    assert response.status_code == 422
    faults = [(fault["record"], fault["field"]) for fault in response.json()["faults"]]
    assert faults == [(2, "name"), (4, "salary"), (5, None)]
    assert list(memory_store.log()) == []


def test_posted_numbers_hash_as_they_do_in_a_file(api, memory_store, tmp_path):
    text = json.dumps([person(), organization(), employment(salary="SALARY")])
    text = text.replace('"SALARY"', "12345678901234567890.123456789")
    api.post("/pins", content=text).raise_for_status()
    (tmp_path / "same.json").write_text(text)

    (job,) = memory_store.snapshot("Employment")
    assert job.properties["salary"] == "12345678901234567890.123456789"
    assert memory_store.pin(tmp_path / "same.json").unchanged == 3


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 400, "JSON list"),
        (b'{"type": "Person"}', 400, "JSON list"),
        (b'[\n{"type": }]', 400, "body:2: this is not JSON"),
        (b'[{"type": "Person"},', 400, "cut short"),
        (b"[" * 100_000, 400, "nest"),
        (b'["\xe9"]', 400, "UTF-8"),
        (b'[{"type": "Person", "type": "Report"}]', 422, "twice"),
        (b'[{"type": "Person", "id": "a", "properties": {"\\ud800": 1}}]', 422, "ud800"),
        (b"[" + b"{}," * limits.MAX_RECORDS + b"{}]", 413, "20,000 records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_body_is_explained(api, body, status, words):
    response = api.post("/pins", content=body)
    assert response.status_code == status
    assert words in response.text


@pytest.mark.parametrize("framing", [bytes, lambda body: iter([body])], ids=["sized", "chunked"])
def test_body_past_the_limit_is_refused(api, framing):
    response = api.post("/pins", content=framing(b" " * limits.MAX_BODY_BYTES + b"[]"))
    assert (response.status_code, "16 MiB" in response.text) == (413, True)


def test_dry_run_counts_and_stores_nothing(api, memory_store):
    assert api.post("/pins?dry_run=true", json=[person()]).json()["created"] == 1
    assert list(memory_store.log()) == []


def test_writers_at_once_all_land(serve, store):
    api = serve(store)
    with ThreadPoolExecutor(12) as pool:
        results = pool.map(lambda n: api.post("/pins", json=[person(f"p{n}")]).json(), range(12))
        assert sorted(result["commit"] for result in results) == list(range(1, 13))


@pytest.mark.parametrize(
    ("times", "name"),
    [
        ("", "Dana Reyes"),
        ("valid_at=&known_at=", "Dana Reyes"),
        ("valid_at=2021-01-01", "Dana"),
        ("known_at=2", "Dana Rayes"),
        ("known_at=2026-01-01T12:00:00Z", "Dana"),
        ("valid_at=2023-06-01T01:00:00+02:00", "Dana"),
    ],
)
def test_get_travels_on_both_axes(story, times, name):
    assert name_in(story.get(f"/pins/{DANA}?{times}").json()) == name


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        (f"/pins/{DANA}?valid_at=2019-01-01", 404, "did not hold until 2020-01-06"),
        (f"/pins/{DANA}?known_at=9", 404, "no commit 9"),
        (f"/pins/{DANA}?valid_at=yesterday", 400, "valid_at"),
        (f"/pins/{DANA}?validAt=2021-01-01", 400, "validAt: there is no such parameter"),
        (f"/pins/{'0' * 64}/history", 404, "nothing is pinned"),
        ("/pins/dana", 400, "identity_hash"),
        ("/pins?type=Persn", 400, "Did you mean"),
        ("/pins?limit=10001", 400, "10000"),
        ("/diff?from=1", 400, "to: "),
        ("/commits/9/changes", 404, "no commit 9"),
    ],
)
def test_bad_read_is_explained(story, url, status, words):
    response = story.get(url)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_reads_give_what_the_command_line_prints(serve, project, cli, clock):
    with ontopin.open(project, clock=clock) as store:
        tell_danas_story(store, clock)
        api = serve(store)
        assert api.get(f"/pins/{DANA}").json() == cli.json("get", DANA)
        for url, command in {
            f"/pins/{DANA}/history": ["history", DANA],
            f"/pins/{DANA}/timeline?known_at=2": ["timeline", DANA, "--known-at", 2],
            "/pins?type=Person": ["snapshot", "--type", "Person"],
            "/commits?after=1": ["log", "--after", 1],
            "/commits/3/changes": ["log", "--after", 2, "--changes"],
            "/diff?from=1&to=3": ["diff", 1, 3],
        }.items():
            assert api.get(url).json() == cli.lines(*command) != []


def test_reference_gives_the_identity_hash(story):
    assert story.get("/identity?reference=Person/dana").json()["identity_hash"] == DANA


def test_lineage_names_the_agent_and_the_relator(story):
    steps = story.get(f"/pins/{DANA}/lineage?known_at=2").json()["steps"]
    found = [(step["direction"], step["relation"], step["label"][:10]) for step in steps[1:]]
    assert found == [("upstream", "agent", "hr-import"), ("downstream", "binds", "employment")]


def test_diff_compares_two_valid_times(story):
    (difference,) = story.get("/diff?from=2021-01-01&to=2024-01-01&axis=valid").json()
    assert [(c["before"], c["after"]) for c in difference["changes"]] == [
        (["Dana"], ["Dana Reyes"])
    ]


def test_end_closes_the_timeline(story):
    assert story.post(f"/pins/{DANA}/end?at=2025-01-01&agent=hr&strict=false").json()["commit"] == 4
    assert story.get(f"/pins/{DANA}/timeline").json()[-1]["believed_to"] == "2025-01-01T00:00:00Z"
    assert story.get(f"/pins/{DANA}/history").json()[-1]["provenance"]["agent"] == "hr"


def test_warnings_come_with_the_counts(story):
    first, *broken = story.post(f"/pins/{DANA}/end?at=2021-01-01&strict=false").json()["warnings"]
    assert {warning["code"] for warning in broken} == {"dependence"}
    assert "holds again from 2023-06-01" in first["message"]


def test_retracted_element_comes_back_only_if_revived(story):
    assert story.post(f"/pins/{DANA}/retract?strict=false").json()["updated"] == 1
    assert story.get(f"/pins/{DANA}").status_code == 404
    assert story.post("/pins", json=[person()]).status_code == 422
    assert story.post("/pins?revive=true", json=[person()]).json()["commit"] == 5


def test_attribution_in_a_body_is_refused_rather_than_lost(story):
    assert story.post(f"/pins/{DANA}/retract", json={"agent": "hr"}).status_code == 400
    assert story.get(f"/pins/{DANA}").status_code == 200


def test_pages_of_a_listing_are_of_one_state(serve, store):
    store.pin_graph([person(f"p{n}") for n in range(7)])
    listed = []
    for number, page in enumerate(pages(serve(store), "/pins?type=Person&limit=3")):
        store.pin_graph([person(f"p{n}", f"Name {number}") for n in range(20)])
        listed += [(element["object_id"], name_in(element)) for element in page]
    assert sorted(listed) == [(f"p{n}", "Dana") for n in range(7)]


@pytest.mark.parametrize(
    "url", [f"/pins/{DANA}/history?", "/commits?", "/commits/1/changes?", "/diff?from=0&to=1&"]
)
def test_pages_add_up_to_the_whole(story, url):
    first, second = pages(story, f"{url}limit=2")
    assert len(first) == 2
    assert first + second == story.get(url).json()


def test_page_ends_early_when_it_is_heavy(api, memory_store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGE_BYTES", 25_000)
    memory_store.pin_graph([person(f"p{n}", "x" * 10_000) for n in range(5)])
    assert [len(page) for page in pages(api, "/pins")] == [2, 2, 1]


def test_catalog_gives_stereotypes_and_roles(api):
    concepts = {concept["name"]: concept for concept in api.get("/catalog").json()["concepts"]}
    assert concepts["Employee"]["stereotype"] == "Role"
    roles = [(r["name"], r["min_count"], r["max_count"]) for r in concepts["Employment"]["roles"]]
    assert roles == [("employee", 1, 1), ("employer", 1, 1)]


def test_backend_that_is_down_is_503(serve, tmp_path):
    (tmp_path / "password").write_text("not-for-clients")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        backend = ArcadeBackend(Endpoint(url, "db", "root", tmp_path / "password"))
        with ontopin.PinStore(staff_catalog(), backend=backend) as store:
            api = serve(store)
            answers = api.get("/health"), api.post("/pins", json=[person()]), api.get("/")
    assert [answer.status_code for answer in answers] == [503, 503, 503]


def test_database_credentials_reach_no_client_and_no_log(serve, new_database, tmp_path, caplog):
    secret = tmp_path / "secret-file"
    secret.write_text("hunter2-is-wrong")
    endpoint = replace(new_database(), user="someone", password_file=secret)
    caplog.set_level(logging.DEBUG)
    with ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(endpoint)) as store:
        response = serve(store).get("/pins")

    assert response.status_code == 503
    for private in "hunter2", "secret-file", "someone", endpoint.url:
        assert private not in response.text
    assert "turned down" in caplog.text
    assert "hunter2" not in caplog.text


def test_serve_prints_its_address_and_stops_cleanly(staff_folder, monkeypatch):
    monkeypatch.setenv("PIN_BACKEND", "memory")
    command = [sys.executable, "-m", "ontopin", "serve", "--port", "0", "--no-token"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as api:
                api.post("/pins", json=[person()]).raise_for_status()
                assert api.get(f"/pins/{DANA}").json()["provenance"]["agent"] == "http-client"
        finally:
            process.terminate()
            _, log = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "POST /pins" in log
    assert "Traceback" not in log


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_manuals_examples_run(api, memory_store, monkeypatch):
    monkeypatch.setenv("TOKEN", "none-is-needed")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    manual = (ROOT / "docs" / "http.md").read_text(encoding="utf-8")
    manual = manual.replace("http://127.0.0.1:8000", url_of(api))
    commands = re.findall(r"^\$ (curl .*)\n((?:[^$`].*\n)*)", manual, re.MULTILINE)
    assert len(commands) == 3
    with memory_store:
        for command, shown in commands:
            printed = subprocess.check_output(shlex.split(command), text=True)
            assert re.fullmatch(re.escape(shown.strip()).replace(r"\.\.\.", ".*"), printed.strip())
        made = {}
        for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
            exec(code, made)
    assert list(map(name_in, made["elements"])) == ["Dana"]


def test_patches_and_operation_records_can_be_posted(api):
    api.post("/pins", json=[person(valid_from="2020-01-01"), person("lee"), organization()])
    api.post("/pins", json=[employment(salary="1", valid_from="2020-01-01")])
    records = [
        employment(valid_from="2021-01-01") | {"properties": {"salary": "2"}},
        {"type": "Person", "id": "dana"},
        {"operation": "retract", "reference": "Person/lee"},
    ]
    counts = api.post("/pins", params={"patch": True}, json=records).json()
    assert (counts["updated"], counts["unchanged"], counts["commit"]) == (2, 1, 3)
    assert len(api.get("/pins").json()) == 3
