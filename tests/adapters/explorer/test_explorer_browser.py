"""The explorer in real Chromium."""

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from threading import Thread
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Error, expect

import ontopin
from ontopin.adapters.http.following import FollowedProject
from ontopin.adapters.project.project import Project
from ontopin.adapters.serve.app import create_app
from ontopin.adapters.serve.tokens import Tokens
from support import Clock, catalog_from, employment, organization, person, report, staff_catalog
from support.serving import DANA, TOKEN, running, serving, tell_danas_story, url_of
from support.waiting import wait_until


@pytest.fixture
def visit(page, serve, memory_store):
    """Opens a path of `memory_store`'s explorer."""
    url = url_of(serve(memory_store))
    return lambda path: page.goto(url + path)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def travel(page, field, text):
    page.get_by_label(field).fill(text)
    press(page, "Travel")


def names_in(page, section):
    return page.locator(f"#{section} td:first-child")


def page_of(store, reference):
    return f"/explore/elements/{store.history(reference)[0].identity_hash}"


@pytest.fixture
def story(memory_store, clock):
    with memory_store:
        tell_danas_story(memory_store, clock)
        yield memory_store


def test_walk_from_the_model_to_an_element_through_time_to_a_query(page, serve, story):
    url = url_of(serve(story))
    requested, complaints = [], []
    page = page.context.new_page()  # Its listeners stay with it.
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(url)
    page.get_by_role("link", name="Model", exact=True).click()
    page.get_by_role("heading", name="Person").get_by_role("link").click()
    page.get_by_role("link", name="Browse its elements").click()
    page.get_by_role("link", name="Dana Reyes").click()
    expect(page.locator("h1")).to_have_text("Person Dana Reyes")

    page.get_by_label("Valid at").fill("2021-01-01")
    page.get_by_role("button", name="Travel").click()
    expect(page.locator("h1")).to_have_text("Person Dana")

    misspelt = page.locator("#plane .block", has_text="v2").bounding_box()
    page.mouse.click(misspelt["x"] + misspelt["width"] / 4, misspelt["y"] + misspelt["height"] / 2)
    expect(page.locator("h1")).to_have_text("Person Dana Rayes")
    expect(page.get_by_label("Known at")).to_have_value("2")

    page.locator("#graph a", has_text="Organization").click()
    expect(page.locator("#graph")).to_contain_text("Dana Rayes")

    page.get_by_role("link", name="SPARQL").click()
    page.get_by_label("Query").fill("SELECT ?name {\n ?who a :Employee ; :name ?name }")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#result td")).to_have_text(["Dana Rayes"])

    page.get_by_role("link", name="who-changed").click()
    page.get_by_label("?element").fill("Person/dana")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#result")).to_contain_text("hr-import")
    expect(page.locator("#result")).not_to_contain_text("auditor")
    page.get_by_role("link", name="Now", exact=True).click()
    expect(page.locator("#result")).to_contain_text("auditor")

    assert all(address.startswith(url) for address in requested)
    assert complaints == []
    page.close()


def test_token_is_the_password_in_a_browser(browser, story):
    credentials = {"username": "", "password": TOKEN}
    with (
        running(TOKEN, is_password=True) as served,
        browser.new_context(http_credentials=credentials) as context,
    ):
        page = context.new_page()
        page.goto(url_of(served(story)))
        page.get_by_role("link", name="Elements", exact=True).click()
        expect(page.locator("#elements")).to_contain_text("Dana Reyes")


def test_page_on_another_origin_cannot_write_but_can_link(page, serve, story, tmp_path):
    url = url_of(serve(story))
    (tmp_path / "index.html").write_text(
        f'<form method="post" action="{url}/pins/{DANA}/retract"><button>Post</button></form>'
        f'<a href="{url}/">Explore</a>'
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        Thread(target=other.serve_forever, args=[0.05]).start()
        try:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            page.get_by_role("button").click()
            expect(page.locator("body")).to_contain_text("another origin may not")
            page.go_back()
            page.get_by_role("link").click()
            expect(page.locator("h1")).to_have_text("Store")
        finally:
            other.shutdown()
    assert story.get_live(DANA)


def test_permalink_leads_through_the_styled_form_for_a_token(browser, story, tmp_path):
    tokens = Tokens(tmp_path)
    token, seen = tokens.add("viewer", read_only=True), []
    with running(TOKEN, tokens) as served, browser.new_context() as context:
        page = context.new_page()
        page.on("request", lambda request: seen.append(f"{request.url} {request.headers}"))
        page.goto(permalink := f"{url_of(served(story))}/explore/elements?known_at=1")
        page.get_by_label("Token").fill("not-the-token")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
        expect(page.locator("form")).to_have_css("border-radius", "12px")
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        expect(page).to_have_url(permalink)
        expect(page.locator("#elements")).to_contain_text("Dana")
        assert token not in f"{seen} {context.cookies()} {page.content()}"

        tokens.revoke("viewer")
        page.reload()
        expect(page.locator("h1")).to_have_text("Sign in to ontopin")
        code = served.app.state.access.new_link_code()
        page.goto(f"{url_of(served(story))}/sign-in?code={code}")
        expect(page.locator("h1")).to_have_text("Store")
        assert code not in page.url + page.evaluate("document.referrer")

        (tmp_path / "tokens.json").write_text("damaged")
        page.reload()
        expect(page.locator("h1")).to_have_text("That was refused")
        expect(page.locator(".card")).to_have_css("border-radius", "12px")


def test_service_follows_the_model_and_keeps_the_last_good_one(page, staff_folder, monkeypatch):
    monkeypatch.setenv("PIN_BACKEND", "memory")
    (ontology,) = (staff_folder / "ontology").glob("*.ttl")
    staff = ontology.read_text()
    named = ":Named a owl:Class, gufo:Category . :Person rdfs:subClassOf :Named ."
    with (
        FollowedProject(Project.find(staff_folder), "tester") as followed,
        serving(create_app(followed)) as web,
    ):
        web.post("/pins", json=[person()]).raise_for_status()
        ontology.write_text(staff + named)
        page.goto(f"{url_of(web)}/explore/elements?type=Named")
        expect(names_in(page, "elements")).to_have_text(["Dana"])
        assert web.get("/sparql", params={"query": "ASK { ?x a :Named }"}).json()["boolean"]

        ontology.write_text(staff + ":Broken a")
        page.reload()
        expect(page.locator("#stale-model")).to_contain_text(ontology.name)
        expect(names_in(page, "elements")).to_have_text(["Dana"])
        pinned = web.post("/pins", json=[person("lee", "Lee")]).raise_for_status()
        assert pinned.headers["Ontopin-Model"] == "stale"

        ontology.write_text(staff + named)
        page.reload()
        expect(names_in(page, "elements")).to_have_text(["Dana", "Lee"])
        expect(page.locator("#stale-model")).to_have_count(0)


def test_referrers_are_the_elements_own_at_the_chosen_time(page, visit, memory_store):
    past = {"valid_from": "2010-01-01", "valid_to": "2015-01-01"}
    jobs = [employment("dana", "o1", id=f"old{n}", **past) for n in range(260)]
    jobs += [employment("dana", f"o{n}", id=f"job{n}", valid_from="2020-01-01") for n in (1, 10)]
    memory_store.pin_graph([person(), organization("o1"), organization("o10"), *jobs])

    visit(page_of(memory_store, "Organization/o1"))
    expect(page.locator("#graph .relator .name")).to_have_text(["job1"])
    page.get_by_role("link", name="List what refers to it").click()
    expect(names_in(page, "elements")).to_have_text(["job1"])
    expect(page.locator("#elsewhen h2")).to_contain_text("260 at other times")

    travel(page, "Valid at", "2012-01-01")
    page.get_by_role("link", name="Next page").click()
    expect(names_in(page, "elements")).to_have_text([f"old{n}" for n in range(50, 100)])


def test_lineage_keeps_every_warning_and_tells_a_coming_change_from_one(page, visit, memory_store):
    since = {"valid_from": "2020-01-01"}
    memory_store.pin_graph([person(), *(person(f"p{n}", **since) for n in range(60))])
    summary = report() | {"derived_from": [f"Person/p{n}" for n in range(60)]}
    memory_store.pin_object(summary, agent="analyst", sources=["urn:file:summary"])
    for name, start in ("Later", "2090-01-01"), ("Mended", "2020-01-01"):
        memory_store.pin_object(person("p59", name, valid_from=start))

    visit(page_of(memory_store, "Report/r1"))
    expect(page.locator("#lineage .warning")).to_have_text(["changed from 2020-01-01, by v3"])
    expect(page.locator("#lineage")).to_contain_text("said by analyst")
    expect(page.locator("#lineage")).to_contain_text("read from urn:file:summary")

    memory_store.pin_object(report("r2") | {"derived_from": ["Person/dana"]})
    memory_store.pin_object(person(name="Dr Dana", valid_from="2090-01-01"))
    for reference in "Report/r2", "Person/dana":
        visit(page_of(memory_store, reference))
        expect(page.locator("#lineage")).to_contain_text("changes from 2090-01-01")
        expect(page.locator("#lineage .warning")).to_have_count(0)

    memory_store.revert(memory_store.history("Person/p59")[-1].commit)
    visit(page_of(memory_store, "Report/r1"))
    expect(page.locator("#lineage")).to_contain_text("said by analyst")
    expect(page.locator("#lineage .warning")).to_have_count(0)


def test_no_button_of_the_query_page_drops_what_was_typed(page, visit, story):
    visit("/explore/sparql?named=who-changed&$element=Person/dana")
    page.get_by_label("Query").fill("SELECT ?name { ?who a :Person ; :name ?name }")
    page.get_by_label("Valid at").fill("2021-01-01")
    press(page, "Run")
    expect(page.locator("#result td")).to_have_text(["Dana"])

    unfinished = "SELECT ?who {\n ?who a :Person\n ?who :name ?name }"
    page.get_by_label("Query").fill(unfinished)
    travel(page, "Valid at", "2024-01-01")
    expect(page.get_by_label("Query")).to_have_value(unfinished)
    expect(page.locator("#excerpt")).to_contain_text("3   ?who :name ?name")
    expect(page.get_by_role("alert")).not_to_contain_text("OPTIONAL")
    expect(page.locator("#prefixes")).to_contain_text("gufo:")


def test_links_and_downloads_give_what_was_shown_after_a_later_commit(page, visit, story, clock):
    story.pin_object(person(name="Dana Müller", valid_from="2023-06-01"))
    visit(f"/explore/elements/{DANA}")
    top_row = page.locator("#plane a").last.get_attribute("href")
    permalink = page.locator("#permalink").get_attribute("href")
    visit("/explore/sparql?query=SELECT ?name { [] a :Person ; :name ?name }")

    clock.advance(days=1)
    story.pin_object(person(name="Dana Other", valid_from="2023-06-01"))
    with page.expect_download() as started:
        page.get_by_role("link", name="CSV").click()
    assert started.value.suggested_filename == "result-commit-4.csv"
    assert started.value.path().read_bytes() == "name\r\nDana Müller\r\n".encode("utf-8-sig")
    for link in top_row, permalink:
        visit(link)
        expect(page.locator("h1")).to_have_text("Person Dana Müller")


def test_link_that_names_a_version_opens_that_version(page, visit, story):
    story.pin_object(report() | {"derived_from": [story.history("Person/dana")[0].iri]})
    story.pin_object(person(name="Dr Reyes", valid_from="2090-01-01"))
    for version in "v4", "v2", "v3":
        visit(f"/explore/elements/{DANA}")
        page.locator("#versions").get_by_role("link", name=version).click()
        expect(page.locator("#values h2")).to_have_text(f"Values {version}")

    visit(page_of(story, "Report/r1"))
    page.locator("#lineage").get_by_role("link", name="person/dana v1").click()
    expect(page.locator("#values h2")).to_have_text("Values v1")


def test_times_that_pages_print_can_be_typed_back(page, visit, memory_store, clock):
    for name in "First", "Second", "Third":
        clock.advance(microseconds=123_456)
        memory_store.pin_object(person(name=name, valid_from="2020-01-01"))
    visit(f"/explore/elements/{DANA}")
    printed = page.locator("#versions tr", has_text="commit 2").locator("time").last.inner_text()
    for typed, name in (printed, "Second"), ("commit 1", "First"), ("now", "Third"):
        travel(page, "Known at", typed)
        expect(page.locator("h1")).to_have_text(f"Person {name}")

    visit(f"/explore/elements/{DANA}?knownat=1")
    expect(page.get_by_role("alert")).to_contain_text('Did you mean "known_at"?')


def test_search_is_of_values_and_lists_are_sorted_throughout(page, visit, memory_store):
    many = [person(f"p{n}", f"Name {n}", valid_from="2020-01-01") for n in range(60)]
    left = person("m2", "Eva MÜLLER", valid_from="2010-01-01", valid_to="2015-01-01")
    memory_store.pin_graph([*many, left, person("m1", "Jo Müller"), person("j", "Al Johnson")])
    memory_store.retract("Person/m1")

    visit("/explore/elements?q=son")
    expect(names_in(page, "elements")).to_have_text(["Al Johnson"])
    page.get_by_label("Words to search for").fill("muller")
    press(page, "Search")
    expect(page.locator("#elsewhen td:last-child")).to_contain_text(["ended at 2015", "retracted"])

    visit("/explore/elements?q=name")
    page.get_by_role("link", name="Next page").click()
    expect(names_in(page, "elements")).to_have_text([f"Name {n}" for n in range(50, 60)])
    travel(page, "Valid at", "2021-01-01")
    expect(names_in(page, "elements").first).to_have_text("Name 0")


def test_from_the_first_page_to_a_feeds_commit_and_to_just_before_it(page, visit, memory_store):
    memory_store.sync("hr", [person(), person("lee", "Lee")], as_of="2024-01-01")
    memory_store.sync("hr", [person(name="Dana Reyes"), person("lee", "Lee")], as_of="2024-03-01")
    memory_store.pin_object(organization(), agent="registrar")

    visit("/")
    expect(page.locator("#counts tr")).to_have_text(["Person 2", "Organization 1"])
    expect(page.locator("#feeds td")).to_contain_text(["hr", "2024-03-01", "commit 2"])
    page.get_by_role("link", name="hr", exact=True).first.click()
    page.get_by_role("link", name="List its commits").click()
    expect(names_in(page, "commits")).to_have_text(["commit 2", "commit 1"])
    page.get_by_role("link", name="commit 2").click()
    expect(page.locator("#changes")).to_contain_text("name Dana → Dana Reyes")
    page.get_by_role("link", name="just before this").click()
    expect(page.locator("#feeds td")).to_contain_text(["hr", "2024-01-01", "commit 1"])

    visit("/explore/commits")
    page.get_by_label("Agent").select_option("registrar")
    press(page, "Filter")
    expect(names_in(page, "commits")).to_have_text(["commit 3"])


def test_violation_is_listed_and_marked_on_its_elements_timeline(page, visit, story):
    story.end("Organization/globex", "2025-01-01", strict=False)
    visit("/")
    page.get_by_role("link", name="List the violations").click()
    page.get_by_role("link", name="employment(").first.click()
    expect(page.locator("#violations")).to_contain_text("from 2025-01-01")
    tick = page.locator("#plane .tick", has_text="2025-01-01").locator(".rule").bounding_box()
    breach = page.locator("#plane .breach").first.bounding_box()
    assert breach["x"] == pytest.approx(tick["x"] + tick["width"] / 2, abs=2)


def test_query_over_time_is_drawn_and_in_view_on_a_phone(page, visit, story):
    wide = page.viewport_size
    page.set_viewport_size({"width": 375, "height": 600})
    try:
        visit("/explore/sparql")
        page.get_by_label("Query").fill("SELECT ?name { [] a :Person ; :name ?name }")
        page.get_by_label("When to ask").select_option("over time")
        press(page, "Run")
        expect(page.locator("#chart .bar")).to_have_text(
            ["Dana, from 2020-01-06, until 2023-06-01", "Dana Reyes, from 2023-06-01"]
        )
        expect(page.locator("#chart")).to_be_in_viewport()
        assert page.locator("html").evaluate("html => html.scrollWidth") == 375

        page.get_by_label("Query").fill("SELECT (COUNT(*) AS ?n) { [] a :Employment }")
        press(page, "Run")
        assert page.locator("#chart .series .line").get_attribute("d").count("V") == 1
    finally:
        page.set_viewport_size(wide)


def test_erased_values_leave_every_page_and_the_erasure_is_shown(page, visit, story):
    visit("/explore/elements?q=rayes")
    expect(names_in(page, "elsewhen")).to_have_text(["dana · globex", "Dana Reyes"])
    story.erase(story.history("Person/dana")[1].iri, reason="a misspelt name")
    page.reload()
    expect(page.locator("#elsewhen")).to_have_count(0)

    for path in "/explore/commits/3", f"/explore/elements/{DANA}/versions/2", "/explore/commits/4":
        visit(path)
        expect(page.locator("main")).to_contain_text("erased", ignore_case=True)
        expect(page.locator("main")).not_to_contain_text("Rayes")
    expect(page.locator("#erasures td")).to_have_text(["Dana Reyes", "v2", "a misspelt name"])


LONG_NAME = "The Worshipful Company of " + "Very " * 30 + "Long Names"
NAMES = [
    "O\N{RIGHT SINGLE QUOTATION MARK}Brien",
    *["Lecœur", "Guðrún", "Дмитрий", "Οδυσσεύς", "张伟", "章伟"],
]
HEADCOUNT = "SELECT ?org (COUNT(*) AS ?staff) { [] :employer/:name ?org } GROUP BY ?org"


@pytest.fixture(scope="module")
def firms():
    """Globex hires each year from 1970. Initech has a gap. The third firm has closed."""
    records = [organization(), organization("i", "Initech"), organization("w", LONG_NAME)]
    for n, name in enumerate([*NAMES, *(f"Name {n}" for n in range(43))]):
        hired = employment(f"p{n}", salary=f"{1000 + n}.25", valid_from=f"{1970 + n}-01-01")
        records += [person(f"p{n}", name), hired]
    for firm, start, end in ("i", 1980, 1990), ("i", 2000, None), ("w", 1985, 2010):
        dates = {"valid_from": f"{start}-01-01", "valid_to": end and f"{end}-01-01"}
        records.append(employment("p49", firm, **dates))
    with ontopin.PinStore(staff_catalog(), clock=Clock()) as store:
        store.pin_graph(records)
        yield store


@pytest.fixture
def ask(page, serve, firms):
    url = url_of(serve(firms))
    return lambda query, **fields: page.goto(
        f"{url}/explore/sparql?{urlencode({'query': query, 'over': 'all', **fields})}"
    )


def test_headcount_is_one_step_line_for_each_organization(page, ask):
    ask(HEADCOUNT)
    expect(page.locator("#chart .levels span")).to_have_text(["50", "40", "30", "20", "10", "0"])
    expect(page.locator("#chart .legend b")).to_have_text(["50", "1", "1"])
    expect(page.locator("#chart .legend .note")).to_have_text(
        ["from 2019-01-01", "from 2000-01-01", "from 1985-01-01, until 2010-01-01"]
    )
    globex, initech, closed = (page.locator(f"#chart .series.s{n} .line") for n in range(3))
    assert globex.get_attribute("d").count("V") == 49
    assert globex.get_attribute("d").endswith("V0H100")
    assert initech.get_attribute("d").count("M") == 2

    def middle_of(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    step = middle_of(page.locator("#chart .step", has_text="Globex: 30, from 1999-01-01"))
    assert step[1] == pytest.approx(middle_of(page.locator(".levels span").nth(2))[1], abs=1.5)
    end = closed.evaluate("line => line.getBoundingClientRect().right")
    assert end == pytest.approx(middle_of(page.locator(".dates text", has_text="2010"))[0], abs=3)


def test_chart_fits_a_phone_and_a_long_name_hides_no_number(page, ask):
    wide = page.viewport_size
    page.set_viewport_size({"width": 375, "height": 600})
    try:
        for bounds in {"from": "2005-01-01", "to": "2005-01-08"}, {}:
            ask(HEADCOUNT, **bounds)
            boxes = [each.bounding_box() for each in page.locator(".dates text:visible").all()]
            assert len(boxes) >= 3
            assert all(one["x"] + one["width"] < other["x"] for one, other in pairwise(boxes))
            assert page.locator("html").evaluate("html => html.scrollWidth") == 375
        expect(page.locator("#chart .legend li").last).to_contain_text("… 1 from 1985-01-01")
    finally:
        page.set_viewport_size(wide)


def test_each_numeric_column_has_its_own_axis_and_a_numeric_key_makes_groups(page, ask):
    ask(
        """SELECT ?band (AVG(?pay) AS ?mean) (-COUNT(*) / 30 AS ?loss) { [] :salary ?pay }
        GROUP BY (FLOOR(?pay / 1040) AS ?band)""",
        over="year",
    )
    expect(page.locator("#chart figcaption")).to_have_text(["mean", "loss"])
    expect(page.locator("#chart .legend b")).to_have_text(
        ["1,044.75", "1,019.75", "≈-0.333333", "≈-1.33333"]
    )
    expect(page.locator("#chart .levels").last).to_have_text("0.0-0.5-1.0-1.5")
    expect(page.locator("#chart .legend").first).to_contain_text("2019-01-01 to 2026-01-01")


def test_chart_and_table_say_what_they_leave_out(page, ask):
    ask("SELECT ?who { [] :employee/:name ?who }")
    expect(page.locator("#chart .bar").last).to_have_text("any of 10 other rows, from 2009-01-01")

    ask("SELECT ?who ?n ?pay { [] :employee ?who ; :salary ?pay VALUES ?n {'a' 'b' 'c' 'd' 'e'} }")
    expect(page.locator("#chart .series")).to_have_count(200)
    expect(page.locator("#chart .legend li").last).to_have_text("191 other groups")
    expect(page.locator("#chart .notice")).to_contain_text("are drawn, of 250")

    ask(
        f"SELECT ?who ?pay ('{'x' * 501}' AS ?x) {{ [] :employee ?who ; :salary ?pay }}",
        over="year",
    )
    expect(page.locator("#result h2")).to_contain_text("The first 500 of 1,625 rows")
    expect(page.locator("#result")).to_contain_text("shortened here")
    expect(page.locator("#chart .series")).to_have_count(50)


def test_at_this_point_is_obeyed_while_from_and_to_hold_text(page, ask):
    ask(HEADCOUNT, **{"from": "1990-01-01", "to": "1995-01-01"})
    page.get_by_label("When to ask").select_option("at this point")
    press(page, "Run")
    for _ in "as run", "by its permalink":
        expect(page.locator("#result th")).to_have_text(["org", "staff"])
        expect(page.locator("#answer")).to_contain_text('"from" and "to" are not used')
        page.goto(page.locator("#permalink").evaluate("link => link.href"))


def test_mistake_on_the_query_page_is_told_beside_the_editor(page, ask):
    for field, text in ("valid_at", "soon"), ("known_at", "99"), ("from", "2020-13-01"):
        ask(HEADCOUNT, **{field: text})
        expect(page.get_by_role("alert")).to_contain_text(text)
        expect(page.get_by_label("Query")).to_have_value(HEADCOUNT)
        expect(page.locator(f"[name={field}]")).to_have_value(text)

    page.get_by_role("link", name="who-changed").click()
    expect(page.locator("#answer")).to_have_text("Fill in ?element, and press Run.")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("?element is empty")


def test_long_query_is_run_whole_even_in_a_session_that_only_reads(browser, firms):
    ids = "\n".join(f'"Nobody {n} é"' for n in range(6_000))
    query = f'SELECT ?name {{ [] :name ?name VALUES ?name {{ {ids} "Initech" }} }}'
    with running(TOKEN) as served, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url_of(served(firms))}/explore/sparql")
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        assert page.get_by_label("Query").get_attribute("maxlength") is None
        page.get_by_label("Query").evaluate("(editor, text) => editor.value = text", query)
        press(page, "Run")
        expect(page.locator("#result td")).to_have_text(["Initech"])
        assert page.get_by_label("Query").input_value() == query
        with page.expect_download() as started:
            page.get_by_role("link", name="CSV").click()
        assert started.value.path().read_text("utf-8-sig") == "name\nInitech\n"


def test_after_back_the_fields_say_what_the_page_shows(launch, browser, serve, firms):
    def shows_now(page):
        with suppress(Error):  # It is between two pages.
            state = "[location.search, ...[...document.forms[0]].slice(0, 2).map(f => f.value)]"
            return page.evaluate(state) == ["", "", ""]

    # Playwright's Chromium builds the page again. People's shows the very page that was left.
    with launch(ignore_default_args=["--disable-back-forward-cache"]) as ordinary:
        for each in browser, ordinary:
            with each.new_page() as page:
                page.goto(f"{url_of(serve(firms))}/explore/elements")
                page.get_by_label("Known at").fill("1")
                travel(page, "Valid at", "1980-01-01")
                page.evaluate("setTimeout(() => history.back())")
                wait_until(partial(shows_now, page))


def test_search_folds_latin_letters_and_keeps_other_scripts(page, serve, firms):
    url = url_of(serve(firms))
    typed = ["o'brien", "lecoeur", "gudrun", "ДМИТРИЙ", "ΟΔΥΣΣΕΥΣ", "张", "章伟"]
    for n, (words, name) in enumerate(zip(typed, NAMES, strict=True)):
        page.goto(f"{url}/explore/elements?{urlencode({'q': words})}")
        expect(names_in(page, "elements")).to_have_text([name, f"p{n} · globex"])


def test_relator_is_found_by_a_participants_name_until_that_is_erased(page, visit, story):
    story.end("employment(person/dana, organization/globex)", "2025-01-01")
    for asked, section in [
        ("q=reyes+globex&valid_at=2024-01-01", "elements"),
        ("q=rayes+globex&valid_at=2024-01-01&known_at=2", "elements"),
        ("q=rayes+globex&valid_at=2024-01-01", "elsewhen"),
        ("q=rayes+globex", "elsewhen"),
    ]:
        visit(f"/explore/elements?{asked}")
        expect(page.locator(f"#{section} td.wide")).to_contain_text(["employee Dana R"])

    story.erase(story.history("Person/dana")[1].iri, reason="a misspelt name")
    for known_at in "", "2":
        visit(f"/explore/elements?q=rayes&valid_at=2024-01-01&known_at={known_at}")
        expect(page.locator("#elements")).to_contain_text("No elements fit")
        expect(page.locator("#elsewhen")).to_have_count(0)


def test_retracted_element_goes_by_its_last_name(page, visit, memory_store):
    memory_store.pin_graph([person(name="Aaron Gone"), person("m", "Mia Gone")])
    memory_store.pin_object(person(name="Zoe Gone"))
    for reference in "Person/dana", "Person/m":
        memory_store.retract(reference)
    visit("/explore/elements?q=gone")
    expect(names_in(page, "elsewhen")).to_have_text(["Mia Gone", "Zoe Gone"])
    for path in f"/explore/elements/{DANA}", "/explore/commits/3":
        visit(path)
        expect(page.locator("h1, #changes a").get_by_text("Zoe Gone").first).to_be_visible()


def test_count_is_beside_its_own_class_and_relators_are_found_as_such(page, serve):
    kinds = "".join(f":C{n} a gufo:Kind ; rdfs:subClassOf gufo:Object ." for n in range(30))
    deals = """:Deal a gufo:Kind ; rdfs:subClassOf gufo:Relator .
        :Sale a gufo:SubKind ; rdfs:subClassOf :Deal ."""
    store = ontopin.PinStore(catalog_from(kinds + deals))
    store.pin_object({"type": "C0", "id": "one"})
    page.goto(f"{url_of(serve(store))}/explore/model")
    name, count = (page.get_by_role("link", name=text, exact=True) for text in ("C0", "1 element"))
    assert 0 < count.bounding_box()["x"] - name.bounding_box()["x"] < 100

    page.get_by_label("Words to search for").fill("relator")
    press(page, "Search")
    expect(page.locator(".concepts h3")).to_have_text(["Deal", "Sale"])
