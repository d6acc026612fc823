"""Names, what goes over the wire, and what each kind of failure becomes."""

import logging
import socket
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from pydantic import ValidationError

import ontopin
from ontopin import hindsight
from support.hindsight_server import BANK, DROP, DROP_AFTER, TOKEN

RETAIN = "POST .*/memories$"


@pytest.fixture
def client(server, warnings):
    with hindsight.Client.from_environment(on_warning=warnings.append) as made:
        yield made


def item(**changes):
    fields = {"content": "Some text.", "document_id": "life-event:1", "tags": ["life-context"]}
    return hindsight.RetainItem(**fields | changes)


# The digests were made with `printf '%s' ARRAY | sha256sum`.
@pytest.mark.parametrize(
    ("collection_id", "uid", "digest"),
    [
        (
            "personal",
            "fictional-demo-uid",
            "391b39768920dc80ef2326ac9ae1ca88055fc12822cb9c1cdd0c3a50c4840839",
        ),
        ("café", "日本😀", "6f33ad65192b4240c6b39a327d89f05d91fa2325e5cd737cee0f0d6ce61a3d04"),
        ('a"b\\', "c/d\n e", "776c7a42c3ed9e821df6ee962447c11506ef42890708dfbd111ce0f40f390baf"),
    ],
)
def test_item_tag_matches_its_golden_vector(collection_id, uid, digest):
    assert hindsight.item_tag(collection_id, uid) == f"life-item:{digest}"


def test_item_tag_keeps_its_two_parts_apart():
    assert hindsight.item_tag("a,b", "c") != hindsight.item_tag("a", "b,c")


def test_names_start_with_life_unless_told_otherwise():
    assert hindsight.document_id("evt_demo") == "life-event:evt_demo"
    assert hindsight.context_tag() == "life-context"
    assert hindsight.document_id("evt_demo", prefix="work") == "work-event:evt_demo"
    assert hindsight.context_tag(prefix="work") == "work-context"
    assert hindsight.item_tag("a", "b", prefix="work") == "work" + hindsight.item_tag("a", "b")[4:]


@pytest.mark.parametrize("uid", ["", None, 7, "\ud800"])
def test_no_tag_is_made_without_a_real_uid(uid):
    with pytest.raises(ontopin.InputError, match="uid"):
        hindsight.item_tag("personal", uid)


def test_retain_request_is_serialised_exactly(client, server):
    demo = hindsight.RetainItem(
        content="Chose an outline first.",
        context="Decision rationale",
        document_id=hindsight.document_id("evt_demo"),
        metadata={"collection_id": "personal", "uid": "demo-uid", "source_event_id": "evt_demo"},
        tags=["life-item:example-tag"],
    )
    client.retain([demo])
    (request,) = server.asked(RETAIN)
    assert request.path == f"{BANK}/memories"
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"
    assert request.headers["Content-Type"] == "application/json"
    assert request.body == (
        b'{"items":[{"content":"Chose an outline first.","timestamp":"unset",'
        b'"context":"Decision rationale","document_id":"life-event:evt_demo",'
        b'"update_mode":"replace","metadata":{"collection_id":"personal","uid":"demo-uid",'
        b'"source_event_id":"evt_demo"},"tags":["life-item:example-tag"],'
        b'"observation_scopes":"combined"}]}'
    )


def test_timestamp_is_sent_in_utc(client, server):
    client.retain([item(timestamp="2024-03-01T09:30:00+02:00")])
    assert server.asked(RETAIN)[0].json["items"][0]["timestamp"] == "2024-03-01T07:30:00Z"


@pytest.mark.parametrize(
    "change",
    [
        {"update_mode": "append"},
        {"observation_scopes": "per_tag"},
        {"metadata": {"count": 1}},
        {"metadata": {"uid": None}},
        {"timestamp": "2024-03-01T09:30:00"},
        {"timestamp": None},
        {"content": " \0\n"},
        {"tags": []},
    ],
    ids=str,
)
def test_item_that_breaks_the_contract_cannot_be_made(change):
    with pytest.raises(ValidationError, match=next(iter(change))):
        item(**change)


def test_fixed_fields_survive_an_unvalidated_copy(client, server):
    client.retain([item().model_copy(update={"update_mode": "append", "observation_scopes": "x"})])
    (sent,) = server.asked(RETAIN)[0].json["items"]
    assert (sent["update_mode"], sent["observation_scopes"]) == ("replace", "combined")


def test_one_document_twice_in_a_batch_is_refused(client, server):
    with pytest.raises(ontopin.InputError, match="one document_id"):
        client.retain([item(), item(content="Other text.")])
    assert not server.requests


def test_async_retain_is_polled_to_its_end(client, server):
    server.is_working = False
    operation_id = client.retain_async([item()])
    assert server.asked(RETAIN)[0].json["async"] is True
    assert client.poll(operation_id).status == "pending"
    server.is_working = True
    assert client.wait(operation_id).status == "completed"


def test_waiting_for_an_operation_is_bounded(client, server, pauses):
    server.is_working = False
    with pytest.raises(hindsight.UnavailableError, match=r"not finished .* after 5 s"):
        client.wait(client.retain_async([item()]), timeout=5)
    assert sum(pauses) == pytest.approx(5)


def test_202_is_accepted(client, server):
    server.fail(RETAIN, (202, {"success": True, "items_count": 1, "operation_id": "theirs"}))
    assert client.retain_async([item()]) == "theirs"


def test_retain_that_reports_no_success_is_an_error(client, server):
    server.fail(RETAIN, (200, {"success": False, "items_count": 0}))
    with pytest.raises(hindsight.RejectedError):
        client.retain([item()])


def test_delete_says_whether_there_was_a_document(client):
    awkward = "life-event:a/b?c#d %é"
    client.retain([item(document_id=awkward)])
    assert [client.delete(awkward), client.delete(awkward)] == [True, False]


@pytest.mark.parametrize("name", ["", ".", ".."])
def test_delete_cannot_climb_to_the_bank(client, server, name):
    with pytest.raises(ontopin.InputError):
        client.delete(name)
    assert not server.requests


def test_memory_ids_are_read_past_the_first_page(client, server):
    client.retain([item()])
    ids = server.documents["life-event:1"]["memory_ids"] = [str(n) for n in range(1_201)]
    assert client.memory_ids("life-event:1") == ids


def test_recall_asks_strictly_and_drops_what_is_out_of_scope(client, server):
    results = [
        {"id": "1", "text": "ours", "tags": ["a", "z"]},
        {"id": "2", "text": "untagged", "tags": None},
        {"id": "3", "text": "another's", "tags": ["z"]},
    ]
    server.fail("recall", (200, {"results": results}))
    assert [fact.text for fact in client.recall("why?", ["a"], max_tokens=50).results] == ["ours"]
    (request,) = server.requests
    assert request.line == f"POST {BANK}/memories/recall"
    assert request.json.items() >= {"tags": ["a"], "tags_match": "any_strict"}.items()
    assert request.json["max_tokens"] == 50


@pytest.mark.parametrize(
    ("query", "tags", "max_tokens"),
    [
        ("why", [], 1),
        ("why", list(map(str, range(5_001))), 1),
        ("?!", ["a"], 1),
        ("w" * 2_001, ["a"], 1),
        ("why \udc80", ["a"], 1),
        ("why", ["a"], 32_769),
    ],
    ids=["no tags", "many tags", "no word", "long query", "surrogate", "many tokens"],
)
def test_unscoped_or_unbounded_recall_is_never_sent(client, server, query, tags, max_tokens):
    with pytest.raises(ontopin.InputError):
        client.recall(query, tags, max_tokens=max_tokens)
    assert not server.requests


def test_version_and_token_are_checked_once_before_the_first_retain(client, server, warnings):
    client.retain([item()])
    client.retain([item()])
    assert [(r.line, "Authorization" in r.headers) for r in server.requests] == [
        ("GET /version", True),
        ("GET /v1/default/banks?limit=1", True),
        ("GET /v1/default/banks?limit=1", False),
        *[(f"POST {BANK}/memories", True)] * 2,
    ]
    assert warnings == []


def test_requests_share_one_connection(client, server):
    client.retain([item()])
    client.delete("life-event:1")
    assert server.connections == 1


@pytest.mark.parametrize("version", ["0.9.12", "0.10.0", "unknown"])
def test_old_server_is_sent_nothing(client, server, version):
    server.version = version
    with pytest.raises(ontopin.BackendError, match=r"Upgrade it to 0\.10\.1"):
        client.retain([item()])
    assert not server.asked(RETAIN)


@pytest.mark.parametrize(("version", "count"), [("0.10.1", 0), ("1.30.0rc1", 0), ("2.0.0", 1)])
def test_only_a_new_major_version_draws_a_warning(client, server, warnings, version, count):
    server.version = version
    assert client.check() == version
    assert len(warnings) == count


def test_wrong_token_is_found_before_any_text_is_sent(client, server):
    server.token = "another"
    with pytest.raises(hindsight.UnauthorizedError, match="HINDSIGHT_TOKEN_FILE"):
        client.retain([item()])
    assert not server.asked(RETAIN)


@pytest.mark.parametrize("has_token", [True, False])
def test_server_that_needs_no_token_draws_a_warning(server, tmp_path, has_token):
    server.token = None
    token_file = tmp_path / "token" if has_token else None
    with (
        hindsight.Client(server.url, "test", token_file) as client,
        pytest.warns(UserWarning, match="needs no token"),
    ):
        client.retain([item()])
    assert server.texts() == ["Some text."]


@pytest.mark.parametrize("answer", [(200, "<html>Sign in</html>"), (404, ""), (307, "")])
def test_another_kind_of_server_is_named_as_such(client, server, answer):
    server.fail("/version", answer)
    with pytest.raises(ontopin.BackendError, match="HINDSIGHT_URL"):
        client.check()


@pytest.mark.parametrize(
    ("status", "error", "tries"),
    [
        (401, hindsight.UnauthorizedError, 1),
        (403, hindsight.UnauthorizedError, 1),
        (404, ontopin.NotFoundError, 1),
        (422, hindsight.RejectedError, 1),
        (500, hindsight.RejectedError, 1),
        (429, hindsight.UnavailableError, 3),
        (503, hindsight.UnavailableError, 3),
    ],
)
def test_status_becomes_its_error_after_bounded_tries(client, server, status, error, tries):
    server.fail(RETAIN, (status, {"detail": "no"}), times=9)
    with pytest.raises(error):
        client.retain([item()])
    assert len(server.asked(RETAIN)) == tries


def test_retry_after_is_waited_out(client, server, pauses):
    server.fail(RETAIN, (503, {"detail": "busy"}, {"Retry-After": "2"}))
    client.retain([item()])
    assert (pauses, server.texts()) == ([2], ["Some text."])


@pytest.mark.parametrize("as_date", [False, True])
def test_long_retry_after_is_handed_to_the_caller(client, server, pauses, as_date):
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    server.fail(RETAIN, (429, {"detail": "slow"}, {"Retry-After": later if as_date else "3600"}))
    with pytest.raises(hindsight.UnavailableError) as raised:
        client.retain([item()])
    assert raised.value.retry_after == pytest.approx(3600, abs=120)
    assert pauses == []


@pytest.mark.parametrize("fault", [DROP_AFTER, (504, "")])
def test_sync_retain_of_unknown_outcome_is_not_repeated(client, server, fault):
    server.fail(RETAIN, fault)
    with pytest.raises(hindsight.UnavailableError):
        client.retain([item()])
    assert len(server.asked(RETAIN)) == 1


@pytest.mark.parametrize("fault", [DROP, DROP_AFTER])
def test_async_retain_is_repeated_under_its_one_operation_id(client, server, fault):
    server.fail(RETAIN, fault)
    operation_id = client.retain_async([item()])
    assert [r.json["operation_id"] for r in server.asked(RETAIN)] == [operation_id] * 2
    assert list(server.operations) == [operation_id]


def test_silent_server_times_out_once(pauses):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with (
            hindsight.Client(url, "test", timeout=0.2) as client,
            pytest.raises(hindsight.UnavailableError, match="timed out"),
        ):
            client.check()
    assert pauses == []


def test_rejection_does_not_repeat_the_text(client, server):
    server.rejects = "Private"
    with pytest.raises(hindsight.RejectedError, match=r"422: content is not allowed\.$"):
        client.retain([item(content="Private words.")])


@pytest.mark.parametrize(
    "answer",
    [(400, {"detail": f"bad {TOKEN}"}), (401, {"detail": TOKEN}), (200, {"success": TOKEN}), DROP],
)
def test_token_shows_in_no_repr_log_or_error(client, server, caplog, answer):
    caplog.set_level(logging.DEBUG)
    server.fail(RETAIN, answer)
    with pytest.raises(ontopin.BackendError) as raised:
        client.retain([item()])
    shown = [repr(client), repr(vars(client)), *traceback.format_exception(raised.value)]
    assert "HTTP Request" in caplog.text
    assert TOKEN not in "".join([*shown, caplog.text])


@pytest.mark.parametrize("saved", [TOKEN, f"\ufeff{TOKEN}\r\n", f"\n {TOKEN} \n\n"])
def test_token_file_may_be_saved_by_any_editor(server, tmp_path, saved):
    (tmp_path / "token").write_bytes(saved.encode())
    with hindsight.Client.from_environment() as client:
        assert client.check() == "1.2.0"


@pytest.mark.parametrize("saved", [b"", f"{TOKEN}\nmore".encode(), TOKEN.encode("utf-16")])
def test_bad_token_file_is_refused_without_quoting_it(server, tmp_path, saved):
    (tmp_path / "token").write_bytes(saved)
    with pytest.raises(ontopin.BackendError, match="only the token") as raised:
        hindsight.Client.from_environment()
    assert TOKEN not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HINDSIGHT_URL", ""),
        ("HINDSIGHT_URL", "127.0.0.1:8888"),
        ("HINDSIGHT_URL", "http://127.0.0.1:99999"),
        ("HINDSIGHT_URL", f"http://me:{TOKEN}@127.0.0.1"),
        ("HINDSIGHT_URL", f"http://127.0.0.1/?key={TOKEN}"),
        ("HINDSIGHT_BANK", ""),
        ("HINDSIGHT_BANK", ".."),
        ("HINDSIGHT_TOKEN_FILE", TOKEN),
    ],
)
def test_bad_setting_is_named_but_not_quoted(server, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ontopin.BackendError, match=name) as raised:
        hindsight.Client.from_environment()
    assert TOKEN not in "".join(traceback.format_exception(raised.value))
