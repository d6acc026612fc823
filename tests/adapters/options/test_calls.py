"""Every public method honours or refuses each argument."""

import inspect
import io

import pytest

import ontopin
from support import person

DANA = "Person/dana"
SOUND = {
    "reason": "Request 114",
    "reference": DANA,
    "feed": "hr",
    "record": person("lee"),
    "records": [],
    "at": "2024-01-01",
    "query": "ASK {}",
    "commit": 1,
    "start": 0,
    "end": 1,
    "output": io.BytesIO(),
    "text": "ls",
    "file": "absent.jsonl",
    "plan": "absent.jsonl",
}


def calls(owner):
    """Each public method that takes arguments, with sound values for those that it requires."""
    for name, method in inspect.getmembers(owner, inspect.ismethod):
        parameters = inspect.signature(method).parameters.values()
        if parameters and not name.startswith("_"):
            named = (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
            yield method, {p.name: SOUND[p.name] for p in named if p.default is p.empty}


def keywords(method, required):
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from parameter.annotation.__args__[0].__annotations__
        elif parameter.kind is not parameter.VAR_POSITIONAL and name not in required:
            yield name


@pytest.fixture
def filled(memory_store):
    memory_store.pin_object(person())
    yield memory_store
    assert len(list(memory_store.log())) == 1


def test_a_keyword_that_a_method_lacks_is_refused(filled):
    for method, required in *calls(filled), *calls(filled.repair):
        with pytest.raises(ontopin.InputError, match="unexpected keyword argument 'agnet'"):
            method(*required.values(), agnet="hr")


def test_a_value_of_the_wrong_kind_is_refused_by_name(filled):
    for method, required in *calls(filled), *calls(filled.repair):
        for name in required.keys() - {"record"}:
            with pytest.raises(ontopin.InputError, match=f"^{name} cannot be"):
                method(*(required | {name: object()}).values())
        for name in keywords(method, required):
            with pytest.raises(ontopin.InputError, match=f"^{name} cannot be"):
                method(*required.values(), **{name: object()})


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda store: store.retract(DANA, agnet="hr"), 'Did you mean "agent"?'),
        (lambda store: store.log(limit=-1), "Give a whole number, 0 or more."),
        (
            lambda store: store.end([DANA], "2024-01-01"),
            "Give one reference, as text like Person/dana.",
        ),
        (lambda store: store.get(DANA, known_at=True), "Give a commit's number or a time."),
        (
            lambda store: store.get(DANA, valid_at="2024-01-01T09:00"),
            "Add Z or one such as +01:00.",
        ),
        (lambda store: store.pin_graph([], dry_run="no"), "Give True or False."),
        (lambda store: store.write_snapshot(io.StringIO()), "Give a file opened for bytes."),
    ],
)
def test_the_error_has_a_code_and_a_hint(filled, call, hint):
    with pytest.raises(ontopin.InputError) as refused:
        call(filled)
    assert refused.value.hint == hint
    assert refused.value.code in ("bad-argument", "no-offset")


def test_a_dry_run_of_end_or_retract_counts_and_writes_nothing(filled):
    for result in filled.retract(DANA, dry_run=True), filled.end(DANA, "2024-01-01", dry_run=True):
        assert (result.updated, result.commit) == (1, None)
    assert filled.get(DANA).version == 1


def test_one_record_has_no_dry_run_since_it_returns_a_stored_version(filled):
    with pytest.raises(TypeError, match="dry_run"):
        filled.pin_object(person("lee"), dry_run=True)
