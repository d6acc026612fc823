"""Published gUFO data conforms to its own ontology."""

import pytest

import ontopin
from support.corpus import SLUGS, files, needs_corpus

EXAMPLES = [slug for slug in SLUGS if slug.startswith("gufo-") and "invalid" not in slug]


@needs_corpus
@pytest.mark.parametrize("slug", [*EXAMPLES, "doce"])
def test_a_valid_example_pins_under_strict(slug):
    store = ontopin.PinStore(ontopin.load_catalog(*files(slug)))
    result = store.pin(*files(slug, "data") or files(slug), strict=True, timezone="UTC")
    assert result.created > 5
    assert list(store.validate()) == []
