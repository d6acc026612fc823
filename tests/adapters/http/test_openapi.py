"""Requests generated from the service's own OpenAPI description, sound and unsound."""

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

import ontopin
from ontopin.adapters.serve.app import create_app
from support.serving import url_of

DESCRIPTION = create_app(ontopin.PinStore()).openapi()
SCHEMA = schemathesis.openapi.from_dict(DESCRIPTION)
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture(scope="module")
def dropped(serve):
    with ontopin.PinStore() as store:
        api = serve(store)
        yield api, api.post("/pins/scenarios/knowledge-drop").json()["source"]["identity_hash"]


@pytest.mark.parametrize(
    ("path", "method"), [(p, m) for p, methods in DESCRIPTION["paths"].items() for m in methods]
)
def test_no_request_is_a_server_error(dropped, path, method):
    api, pinned = dropped
    cases = (SCHEMA[path][method].as_strategy(mode) for mode in schemathesis.GenerationMode)

    @hypothesis.settings(max_examples=15, suppress_health_check=list(hypothesis.HealthCheck))
    @hypothesis.given(hypothesis.strategies.one_of(*cases), hypothesis.strategies.booleans())
    def check(case, of_a_pinned_element):
        # A made-up hash finds nothing, and would leave the rest of the route untried.
        if of_a_pinned_element and "{identity_hash}" in path:
            case.path_parameters = {"identity_hash": pinned}
        case.call_and_validate(base_url=url_of(api), checks=CHECKS)

    check()


def test_description_is_served_but_no_page_that_needs_a_cdn(dropped):
    api, _ = dropped
    assert api.get("/openapi.json").json() == DESCRIPTION
    assert (api.get("/docs").status_code, api.get("/redoc").status_code) == (404, 404)
