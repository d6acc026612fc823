"""The explorer's pages, as the server renders them."""

import re
from html import unescape
from html.parser import HTMLParser
from threading import Event
from urllib.parse import parse_qs, urlsplit

import hypothesis
import pytest
from hypothesis import strategies

import ontopin
from ontopin.adapters.explorer import element_page, list_pages, long_queries, pages
from ontopin.adapters.explorer.drawings.plane import plane_of
from ontopin.adapters.http.limits import MAX_QUERY_BYTES
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.pinning.read.finding import find
from ontopin.pinning.read.ledger import Ledger
from support import NAMESPACE, Clock, catalog_from, employment, organization, person, staff_catalog
from support.serving import DANA, hash_of, tell_danas_story

DANAS_PAGE = f"/explore/elements/{DANA}"
MARKUP = "</title></textarea>\"'><script>alert(1)</script><img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, response, status=200):
        super().__init__()
        assert response.status_code == status, response.text
        self.html = response.text
        self.asked = str((response.history or [response])[0].url)
        self.tags = []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def links(self, **having):
        anchors = (a for tag, a in self.tags if tag == "a" and having.items() <= a.items())
        return [anchor["href"] for anchor in anchors]

    def text(self, section=None):
        html = (
            self.html.partition(f'id="{section}"')[2].partition("</section>")[0]
            if section
            else self.html
        )
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def crawl(web, start):
    """Each page that links lead to, but for the plane's hundreds of points."""
    seen, pending = {start}, [start]
    while pending:
        page = Page(web.get(pending.pop(), follow_redirects=True))
        yield page
        for link in set(page.links()) - set(page.links(tabindex="-1")) - seen:
            is_page = urlsplit(link).path.startswith("/explore") and "/result." not in link
            if is_page and times_in(link) == times_in(start):
                seen.add(link)
                pending.append(link)


def times_in(link):
    parameters = parse_qs(urlsplit(link).query)
    return parameters.get("valid_at"), parameters.get("known_at")


@pytest.fixture(scope="module")
def story():
    clock = Clock()
    with ontopin.PinStore(staff_catalog(), clock=clock, agent="tester") as store:
        tell_danas_story(store, clock)
        yield store


@pytest.fixture
def web(serve, story):
    return serve(story)


def test_model_shows_stereotypes_properties_and_roles(web):
    text = Page(web.get("/explore/model")).text()
    assert "«Role» 1 element Employee is a Person" in text
    assert "Employment is a Relator roles employee, employer properties salary" in text


def test_every_link_and_form_keeps_the_point_in_time(web):
    crawled = list(crawl(web, "/?valid_at=2021-01-01&known_at=2"))
    assert len(crawled) > 20
    # The address of a version leads on to the point at which it was recorded.
    staying = [page for page in crawled if "/versions/" not in page.asked]
    for page in staying:
        travels = {*page.links(tabindex="-1"), *page.links(id="now"), "/openapi.json"}
        around = set(
            map(unescape, re.findall(r'href="([^"]*)">(?:The store just|Just)', page.html))
        )
        for link in set(page.links()) - travels - around:
            assert times_in(link) == (["2021-01-01"], ["2"]), link
        kept = [a["value"] for _, a in page.tags if a.get("name") in ("valid_at", "known_at")]
        assert kept == ["2021-01-01", "2"] * sum(tag == "form" for tag, _ in page.tags)


def test_element_page_tells_the_whole_story(serve, store, clock):
    tell_danas_story(store, clock)
    page = Page(serve(store).get(DANAS_PAGE))

    assert "name Dana Reyes said by auditor commit 3 holds from 2023-06-01" in page.text("values")
    assert "v3 name Dana Rayes → Dana Reyes" in page.text("versions")
    assert "said by auditor" in page.text("lineage")
    for drawn in "Employment", "employee", "employer", "Globex":
        assert drawn in page.text("graph")


def test_relator_goes_by_its_participants_names_at_the_time(web, story):
    (job,) = story.snapshot("Employment")
    page = Page(web.get(f"/explore/elements/{job.identity_hash}?known_at=2"))
    assert "Employment Dana Rayes · Globex «Kind» relator" in page.text()


def test_absent_element_says_why_and_keeps_its_plane(web):
    page = Page(web.get(f"{DANAS_PAGE}?valid_at=2019-01-01"))
    assert "It did not hold until 2020-01-06" in page.text("values")
    assert "Employment" not in page.text("graph")
    assert "v3" in page.text("plane")


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("q=REYES+dana", ["Dana Reyes", "dana · globex"]),
        ("type=Employee", ["Dana Reyes"]),
        ("type=Employee&valid_at=2019-01-01", []),
        ("q=reyes&known_at=2", []),
        ("type=Organization", ["Globex"]),
        ("type=Person&valid_at=2021-01-01", ["Dana"]),
    ],
)
def test_search_is_by_type_words_and_time(web, asked, found):
    html = web.get(f"/explore/elements?{asked}").text.partition('id="elsewhen"')[0]
    assert re.findall(r"<tr>\s*<td><a [^>]*><bdi>(.*?)</bdi>", html) == found


def test_search_takes_a_reference_to_an_absent_element(web):
    page = Page(web.get("/explore/elements?q=Person/dana&valid_at=2019-01-01"))
    assert "Person Dana Reyes , which is absent" in page.text()


def test_later_pages_of_a_list_are_of_the_state_that_the_first_showed(
    serve, memory_store, monkeypatch
):
    monkeypatch.setattr(list_pages, "PAGE_ELEMENTS", 4)
    memory_store.pin_graph([person(f"p{n}", f"Name {n}") for n in range(11)])
    web, names, further = serve(memory_store), [], ["/explore/elements"]
    while further:
        page = Page(web.get(further[0]))
        names += re.findall(r"<bdi>(.*?)</bdi>", page.html)
        memory_store.pin_object(person(f"late{len(names)}", "Aaron"))
        further = page.links(rel="next")
    assert names == [f"Name {n}" for n in range(11)]


def test_first_page_does_not_wait_for_conformance_or_show_an_old_verdict(
    serve, memory_store, monkeypatch
):
    memory_store.pin_graph([person(), organization(), employment(valid_from="2020-01-01")])
    web = serve(memory_store)
    assert "The store conforms" in Page(web.get("/")).text("conformance")

    memory_store.end("Person/dana", "2022-01-01", strict=False)
    may_go_on, validate = Event(), memory_store.validate
    monkeypatch.setattr(
        memory_store, "validate", lambda **how: may_go_on.wait() and validate(**how)
    )
    with monkeypatch.context() as patch:
        patch.setattr(pages, "PATIENCE_SECONDS", 0.01)
        waiting = Page(web.get("/")).text("conformance")
    may_go_on.set()
    assert "at commit 2 is being worked out" in waiting
    assert "The store conforms" not in waiting
    assert f"does not conform: {len(list(validate()))} error" in Page(web.get("/")).text(
        "conformance"
    )


def test_restart_reads_neither_elements_nor_marks_and_an_erasure_reaches_the_files(
    serve, clock, tmp_path, monkeypatch
):
    backend = MemoryBackend()

    def started():
        return ontopin.PinStore(
            staff_catalog(), backend=backend, clock=clock, cache_folder=tmp_path
        )

    def is_on_disk(text):
        return any(text in path.read_bytes() for path in tmp_path.glob("read-model/**/search*"))

    def shown(web):
        paths = "/explore/violations", "/explore/elements?q=secret"
        return [Page(web.get(path)).text() for path in paths]

    with started() as store:
        store.pin_graph([person(name="Secret"), organization(), employment()])
        store.end("Person/dana", "2022-01-01", strict=False)
        before = shown(serve(store))
    assert "does not conform" in before[0]

    with started() as store, monkeypatch.context() as patch:
        for owner, name in (store, "validate"), (Ledger, "scan"), (Ledger, "erasures"):
            patch.setattr(owner, name, None)
        assert shown(serve(store)) == before

    (saved,) = tmp_path.glob("read-model/**/violations-*")
    saved.write_bytes(saved.read_bytes()[:5000])
    with started() as store:
        assert shown(serve(store)) == before
        assert is_on_disk(b"secret")
        store.erase("Person/dana", reason="she asked")
        assert not is_on_disk(b"secret")
        assert not saved.exists()


def test_posted_queries_are_held_to_a_size_and_a_number(web, monkeypatch):
    def post(query):
        return web.post("/explore/sparql", data={"query": query})

    assert post("#" + "x" * MAX_QUERY_BYTES).status_code == 413
    monkeypatch.setattr(long_queries, "_MOST_QUERIES", 2)
    addresses = [post(f"ASK {{}} # {name}").headers["location"] for name in "abac"]
    assert [web.get(address).status_code for address in addresses] == [200, 404, 200, 200]


def test_concept_shows_sparql_names_both_ends_and_what_binds_it(serve):
    catalog = catalog_from("""
        :Person a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object .
        :Spouse a owl:Class, gufo:Role ; rdfs:subClassOf :Person,
            [ owl:onProperty [ owl:inverseOf :hasSpouse ] ; owl:cardinality 1 ] .
        :Marriage a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Relator,
            [ owl:onProperty :hasSpouse ; owl:cardinality 2 ] .
        :hasSpouse a owl:ObjectProperty ; rdfs:subPropertyOf gufo:mediates ;
            rdfs:domain :Marriage ; rdfs:range :Spouse .
        :remark a owl:DatatypeProperty .""")
    web = serve(ontopin.PinStore(catalog))

    def concept(name):
        return Page(web.get("/explore/concept", params={"iri": f"https://example.org/test#{name}"}))

    members = concept("Marriage").text("members")
    assert "has_spouse role :hasSpouse Spouse 2 1 1 property with no domain" in members
    assert (
        concept("Person").text("incoming").endswith("Marriage has_spouse role :hasSpouse Spouse 1")
    )
    found = Page(web.get("/explore/model?q=has_spouse")).html
    assert re.findall(r"<h3><a [^>]*>(\w+)", found) == ["Marriage"]


def test_page_of_a_hub_with_a_long_history_stays_small(serve, memory_store, monkeypatch):
    monkeypatch.setattr(element_page, "_MOST_REFERRERS_TRACED", 200)
    staff = [record for n in range(250) for record in (person(f"p{n}"), employment(f"p{n}"))]
    memory_store.pin_graph([organization(), *staff])
    for year in range(1950, 2020):
        memory_store.pin_object(organization(name=f"Globex {year}", valid_from=f"{year}-01-01"))
    web = serve(memory_store)
    globex = hash_of(f"{NAMESPACE}:Organization/organization/globex")
    page = Page(web.get(f"/explore/elements/{globex}"))

    assert len(page.html) < 200_000
    assert "Not all are drawn" in page.text("graph")
    assert "what was built on it The lineage goes on" in page.text()
    assert "v46 name Globex 1993" in Page(web.get(page.links(rel="next")[0])).text("versions")


def test_users_text_stays_text_on_every_page(serve):
    catalog = catalog_from(f"""
        :Note a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object ; rdfs:comment '''{MARKUP}''' .
        :name a owl:DatatypeProperty ; rdfs:comment '''{MARKUP}''' .
        :see a owl:ObjectProperty .""")
    script = "javascript:alert(1)"
    first = {"type": "Note", "id": MARKUP, "properties": {"name": MARKUP, "see": script}}
    second = {"type": "Note", "id": "b", "properties": {"see": f"Note/{MARKUP}"}}
    with ontopin.PinStore(catalog, agent=MARKUP) as store:
        store.pin_graph([first, second | {"derived_from": script}], sources=[script])
        web = serve(store)
        seen = [
            *crawl(web, "/"),
            *(
                Page(web.get("/explore/sparql", params={"query": query, "over": "all"}))
                for query in ("SELECT ?n {[] :name ?n}", "SELECT ?s ?n (1 AS ?x) {?s :name ?n}")
            ),
            Page(web.get("/explore/elements", params={"q": MARKUP})),
            Page(web.get("/explore/elements", params={MARKUP: MARKUP}), 400),
            Page(web.get("/explore/sparql", params={"query": f"SELECT * {{?s ?p ?o}} #{MARKUP}"})),
            Page(web.get("/", params={"valid_at": MARKUP}), 400),
        ]

    assert sum(MARKUP in page.text() for page in seen) >= 8
    for page in seen:
        active = [given for tag, given in page.tags if tag == "script" or "onerror" in given]
        assert active == [{"src": "/static/form.js", "defer": None}]
        assert all(link.startswith("/") for link in page.links())


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("/?valid_at=soon", 400, "Write 2024-03-01"),
        ("/explore/commits?known_at=7", 404, "The last is 3"),
        (f"/explore/elements/{'0' * 64}", 404, "nothing is pinned"),
        ("/explore/concept?iri=urn:none", 404, "no class"),
        ("/explore/sparql?query=SELECT+%7B", 400, "Named queries"),
        ("/explore/sparql?query=", 400, "the query is empty"),
        ("/explore/sparql?kept=0", 404, "no longer keeps"),
        ("/explore/sparql?named=nobody", 404, "no named query"),
        ("/explore/commits/9", 404, "The last is 3"),
        (f"{DANAS_PAGE}/versions/4", 404, "The last is 3"),
        ("/explore/elements?type=Persn", 400, 'Did you mean "Person"'),
        ("/?known_at=1&known_at=2", 400, "given twice"),
        ("/explore/nowhere", 404, "Nothing is here"),
    ],
)
def test_mistake_gets_a_page_with_the_time_control(web, url, status, words):
    text = Page(web.get(url), status).text()
    assert words in text
    assert "Valid at" in text


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("ASK { ?s a gufo:Relator }", "true"),
        (f"DESCRIBE <{NAMESPACE}:Person/person/dana>", "person/dana :name Dana Reyes"),
    ],
)
def test_query_page_shows_each_form_of_result(web, query, shown):
    assert shown in Page(web.get("/explore/sparql", params={"query": query})).text("result")


TIMES = ["0001-01-01", "2020-01-01", "2020-01-01T00:00:00.000001Z", "2031-05-05", "9999-12-31"]


@hypothesis.settings(max_examples=15)
@hypothesis.given(
    strategies.lists(
        strategies.sets(strategies.sampled_from(TIMES), min_size=1, max_size=2),
        min_size=1,
        max_size=13,
    )
)
def test_every_spot_of_the_plane_has_the_colour_of_where_it_leads(intervals):
    store = ontopin.PinStore(staff_catalog(), clock=Clock())
    for number, bounds in enumerate(intervals):
        dates = dict(zip(("valid_from", "valid_to"), sorted(bounds), strict=False))
        store.pin_object(person(name=f"Dana {number}", **dates))
    now = store._ledger.point()
    plane = plane_of(find(store._ledger, DANA), now, now.valid, len(list(store.log())), int)

    for (x, y, width, height), valid_at, known_at, _ in plane.targets:
        painted = [
            version
            for box, version in plane.blocks
            if 0 < x + width / 2 - box.x < box.width and 0 < y + height / 2 - box.y < box.height
        ]
        there = store.snapshot(valid_at=valid_at, known_at=known_at)
        assert painted == [element.version for element in there]


def test_store_that_cannot_be_checked_is_not_said_to_conform(serve, memory_store, monkeypatch):
    def refuse(**_):
        raise ontopin.ModelError("a shape cannot be run.")

    memory_store.pin_object(person())
    monkeypatch.setattr(memory_store, "validate", refuse)
    web = serve(memory_store)
    for path in "/", "/explore/violations", DANAS_PAGE:
        text = Page(web.get(path)).text()
        assert "could not be checked: a shape cannot be run" in text
        assert "store conforms" not in text


def test_renamed_class_is_counted_and_listed_under_todays_name(serve):
    backend, kind = MemoryBackend(), "a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object"
    before = ontopin.PinStore(catalog_from(f":Firm {kind} ."), backend=backend)
    before.pin_object({"type": "Firm", "id": "globex"})
    renamed = catalog_from(f":Company {kind} ; pin:formerly :Firm .")
    web = serve(ontopin.PinStore(renamed, backend=backend))
    assert Page(web.get("/")).text("counts").endswith("Company 1")
    (link,) = [
        a for a in Page(web.get("/explore/elements?type=Company")).links() if "/elements/" in a
    ]
    assert "globex" in Page(web.get(link)).text()
