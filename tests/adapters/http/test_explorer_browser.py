"""The explorer in real Chromium."""

import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from support.serving import DANA, TOKEN, running, tell_danas_story, url_of

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def story(memory_store, clock):
    with memory_store:
        tell_danas_story(memory_store, clock)
        yield memory_store


def test_walk_from_the_model_to_an_element_through_time_to_a_query(page, serve, story):
    url = url_of(serve(story))
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(url)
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


def test_token_is_the_password_in_a_browser(browser, story):
    credentials = {"username": "", "password": TOKEN}
    with running(TOKEN) as served, browser.new_context(http_credentials=credentials) as context:
        page = context.new_page()
        page.goto(url_of(served(story)))
        page.get_by_role("link", name="Elements").click()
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
            expect(page.locator("h1")).to_have_text("Model")
        finally:
            other.shutdown()
    assert story.get_live(DANA)
