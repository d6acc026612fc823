"""What ontopin is put through. Each run has a fresh project."""

import json
import statistics
from datetime import datetime
from pathlib import Path

from figures import Figures, Measure
from project import THIS_ENVIRONMENT, Project, fresh_project
from workload import (
    PROVENANCE_QUERY,
    SELECTIVE_QUERY,
    STATE_QUERY,
    STATUS_QUERY,
    changed,
    expect,
    report,
    sampled,
    state_answer,
    write_lines,
)

_GET_COMMANDS = 3
_REPEATS = 5
_SMALL_FEED = 1_000


def everyday(environment: Path, size: int) -> Figures:
    """What both the release and this checkout are measured on."""
    with fresh_project(environment) as project:
        drafts = _drafts(project, size)
        record = project.write("pin", drafts, "--agent", "loader", created=size)
        expect(project.live_reports(), size)
        yield Measure.RECORD, size / record.seconds

        again = project.write("pin", drafts, unchanged=size)
        yield Measure.PIN_AGAIN, size / again.seconds

        active = [report(number, "active") for number in changed(size)]
        changes = write_lines(project.folder / "changes.jsonl", active)
        change = project.write("pin", changes, "--agent", "editor", updated=len(active))
        yield Measure.CHANGE, len(active) / change.seconds
        yield Measure.WRITE_MEMORY, max(record.memory, again.memory, change.memory)

        before_change = json.loads(record.output)["commit"]
        yield from _queries(project, size, before_change)
        yield Measure.POINT_READ, project.seconds_to_read("point", size, before_change)
        yield Measure.GET_COMMAND, _get_command_seconds(project, size)
        yield Measure.PAST_SNAPSHOT, project.seconds_to_read("snapshot", size, before_change)
        yield from _searches(project, size)
        yield Measure.SERVER_MEMORY, project.server_memory
        yield Measure.DISK, project.database_bytes()


def deferred_and_synced(size: int) -> Figures:
    """This checkout alone. It has its own store, so that the other two stay alike."""
    with fresh_project(THIS_ENVIRONMENT) as project:
        drafts = _drafts(project, size)
        record = project.write("pin", drafts, "--defer-graph", created=size)
        yield Measure.RECORD_DEFERRED, size / record.seconds

        catch_up = project.ontopin("db", "catch-up")
        expect(project.live_reports(), size)
        yield Measure.CATCH_UP, catch_up.seconds

        first, again = (project.write("sync", "reports", drafts, unchanged=size) for _ in range(2))
        yield Measure.FIRST_SYNC, size / first.seconds
        yield Measure.SYNC_MEMORY, first.memory
        yield Measure.SYNC_AGAIN, size / again.seconds


def growth(size: int) -> Figures:
    """The work whose cost should not depend on how much the store holds."""
    with fresh_project(THIS_ENVIRONMENT) as project:
        record = project.write("pin", _drafts(project, size), "--agent", "loader", created=size)
        expect(project.live_reports(), size)
        yield Measure.RECORD, size / record.seconds
        yield Measure.WRITE_MEMORY, record.memory

        yield from _selective_query(project, size // 2, "draft", "loader")
        yield from _query_by_value(project, size // 2)
        commit = json.loads(record.output)["commit"]
        for seed in range(_REPEATS):
            yield Measure.POINT_READ, project.seconds_to_read("point", size, commit, "--seed", seed)
        yield from _small_syncs(project, first_number=size)
        yield Measure.SERVER_MEMORY, project.server_memory
        yield Measure.DISK, project.database_bytes()


def _drafts(project: Project, size: int) -> Path:
    return write_lines(project.folder / "reports.jsonl", map(report, range(size)))


def _get_command_seconds(project: Project, size: int) -> float:
    times = []
    for number in sampled(size, _GET_COMMANDS):
        get = project.ontopin("get", f"Report/d{number}", "--json")
        properties = json.loads(json.loads(get.output)["canonical_payload"])
        expect((properties["size"], properties["status"]), (number, "active"))
        times.append(get.seconds)
    return statistics.median(times)


def _queries(project: Project, size: int, before_change: int) -> Figures:
    active = len(changed(size))
    rows, query = project.query(STATE_QUERY)
    expect(_counts(rows, "name", "status"), sorted(state_answer(size).items()))
    yield Measure.FIRST_QUERY, query.seconds
    yield Measure.QUERY_CACHE, project.query_cache_bytes()
    yield Measure.QUERY_MEMORY, query.memory

    rows, query = project.query(STATE_QUERY, "--known-at", before_change)
    expect(_counts(rows, "name", "status"), sorted(state_answer(size, is_changed=False).items()))
    yield Measure.EARLIER_QUERY, query.seconds

    project.drop_query_caches()
    rows, query = project.query(PROVENANCE_QUERY)
    wanted = [(("active", "editor"), active), (("draft", "loader"), size - active)]
    expect(_counts(rows, "status", "agent"), wanted)
    yield Measure.PROVENANCE_QUERY, query.seconds

    project.drop_query_caches()
    yield from _selective_query(project, sampled(size, 1)[0], "active", "editor")

    project.drop_query_caches()
    rows, query = project.query(STATUS_QUERY, "--all-time")
    # An undated record holds from the start of time, and its change from when that was pinned.
    last = json.loads(project.ontopin("get", "Report/d0", "--json").output)
    edited = _time(last["valid_from"])
    periods = [
        (
            row["status"],
            int(row["reports"]),
            _time(row.get("valid_from")),
            _time(row.get("valid_to")),
        )
        for row in rows
    ]
    wanted = [("active", active, edited, None), ("draft", size - active, edited, None)]
    expect(sorted(periods), [*wanted, ("draft", size, None, edited)])
    yield Measure.QUERY_OVER_TIME, query.seconds


def _selective_query(project: Project, number: int, status: str, agent: str) -> Figures:
    iri = json.loads(project.ontopin("get", f"Report/d{number}", "--json").output)["ontology_iri"]
    rows, query = project.query(SELECTIVE_QUERY % f"<{iri}>")
    expect(rows, [{"size": str(number), "status": status, "agent": agent}])
    yield Measure.SELECTIVE_QUERY, query.seconds


def _query_by_value(project: Project, number: int) -> Figures:
    subject = f'?report :code "{report(number)["properties"]["code"]}" ;'
    rows, query = project.query(SELECTIVE_QUERY % subject)
    expect(rows, [{"size": str(number), "status": "draft", "agent": "loader"}])
    yield Measure.QUERY_BY_VALUE, query.seconds
    yield Measure.QUERY_BY_VALUE_MEMORY, query.memory


def _counts(rows: list[dict[str, str]], *keys: str) -> list[tuple[tuple[str, ...], int]]:
    return sorted((tuple(row[key] for key in keys), int(row["reports"])) for row in rows)


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _searches(project: Project, size: int) -> Figures:
    last = report(size - 1)["properties"]
    for measure in Measure.FIRST_SEARCH, Measure.SEARCH_AFTER_RESTART:
        yield measure, project.seconds_to_search(last["code"], last["title"])


def _small_syncs(project: Project, first_number: int) -> Figures:
    """Each extract adds a tenth as drafts, makes the earlier drafts active, and drops a tenth."""
    tenth = _SMALL_FEED // 10

    def extract(day: int) -> Path:
        start = first_number + day * tenth
        numbers = range(start, start + _SMALL_FEED)
        newest = numbers[-tenth:]
        rows = (report(number, "draft" if number in newest else "active") for number in numbers)
        return write_lines(project.folder / "extract.jsonl", rows)

    project.write("sync", "small", extract(0), created=_SMALL_FEED)
    counts = {"created": tenth, "updated": tenth, "ended": tenth, "unchanged": 8 * tenth}
    for day in range(1, _REPEATS + 1):
        yield Measure.SMALL_SYNC, project.write("sync", "small", extract(day), **counts).seconds
