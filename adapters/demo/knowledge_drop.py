"""The bundled scenario: a text is split into chunks and made searchable, with evidence."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ...ontology.errors import InputError
from ...ontology.instants import from_micros
from ...ontology.names import kebab_case
from ...pinning.gate.results import PinResult
from ...pinning.ledger.canonical import json_hash, sha256
from ...pinning.ledger.commits import Source
from ...pinning.ledger.elements import RelatorInstance, RoleBinding
from ...pinning.ledger.identity import element_iri
from ...pinning.ledger.records import Record
from ..api import PinStore, ledger_of

SAMPLE = Path(__file__).with_name("knowledge-drop.txt")

_CHUNK_CHARACTERS = 2_000
_TICK = timedelta(milliseconds=1)
_SOURCE_STEPS = ("ingest", "index", "publish")
_EXERCISE_STEPS = ("prepare", "start", "pass")


class Drop(NamedTuple):
    """The result of the write, and the IRIs of the scenario's main elements."""

    result: PinResult
    source: str
    evidence: str
    relator: str


def knowledge_drop(
    store: PinStore,
    text: str | None = None,
    title: str | None = None,
    *,
    at: datetime | None = None,
    agent: str | None = None,
) -> Drop:
    """Pin the scenario's graph in one commit. The same text and title again change nothing."""
    text = SAMPLE.read_text(encoding="utf-8") if text is None else text
    if not text.strip():
        raise InputError("the text is empty, so there is nothing to split into chunks.")
    title = title or text.strip().partition("\n")[0][:200]
    try:
        drop_id = f"{kebab_case(title)[:40]}-{json_hash([title, text])[:12]}"
    except TypeError as error:
        raise InputError(
            "the text holds half of a surrogate pair.", hint="Mend its encoding."
        ) from error
    graph = _DropRecords(store, drop_id)
    if earlier := store.get_history(graph.iri("ScenarioExecution")):
        at = earlier[0].valid_from
    # The steps take a tick each, and the last must have happened by now.
    start = at or from_micros(ledger_of(store).point().valid) - len(_SOURCE_STEPS) * _TICK
    records = list(graph.records(text, title, start))
    used = Source(iri=f"urn:sha256:{sha256(text)}", sha256=sha256(text))
    result = store.pin_graph(
        records, agent=agent, activity="knowledge-drop", sources=[used], batch_size=None
    )
    relator = graph.relator(chunks(text), start)
    return Drop(
        result, graph.iri("KnowledgeSource"), graph.iri("EvidencePack"), relator.ontology_iri
    )


def chunks(text: str) -> list[str]:
    """Paragraphs exactly as they are written; a long one is cut into pieces."""
    paragraphs = (p.strip("\r\n") for p in re.split(r"\n(?:[ \t]*\r?\n)+", text) if p.strip())
    return [
        p[at : at + _CHUNK_CHARACTERS]
        for p in paragraphs
        for at in range(0, len(p), _CHUNK_CHARACTERS)
    ]


class _DropRecords:
    """The records of one drop. Its source, exercise, evidence and execution share one id."""

    def __init__(self, store: PinStore, drop_id: str) -> None:
        self._catalog = store.catalog
        self._id = drop_id

    def iri(self, type_name: str, object_id: str | None = None) -> str:
        try:
            layout = self._catalog.layout(self._catalog.class_named(type_name))
        except ValueError as error:
            raise InputError(f"knowledge-drop needs the bundled model, but {error}") from error
        space = self._catalog.renames.first_space(layout.home)
        return element_iri(self._catalog.namespace, layout.kind, space, object_id or self._id)

    def records(self, text: str, title: str, start: datetime) -> Iterator[Record]:
        source, exercise, evidence = map(
            self.iri, ("KnowledgeSource", "CapabilityExercise", "EvidencePack")
        )
        passages = chunks(text)
        finish = start + len(_SOURCE_STEPS) * _TICK
        described = {"title": title, "sha256": sha256(text), "characters": len(text)}
        yield from self._walk("KnowledgeSource", described, _SOURCE_STEPS, start)
        yield from self._walk(
            "CapabilityExercise",
            {"capability": "ingest", "exercises": source},
            _EXERCISE_STEPS,
            start,
        )
        for passage in passages:
            yield {
                "type": "KnowledgeChunk",
                "properties": {"chunk_of": source, "text": passage},
                "valid_from": start + _TICK,
                "derived_from": source,
            }
        findings = {
            "summary": f"{title}: split into {len(passages)} chunks.",
            "chunk_count": len(passages),
        }
        yield self._record("EvidencePack", findings | {"proves": exercise}, finish) | {
            "derived_from": exercise
        }
        yield {
            "type": "ScenarioTemplate",
            "id": "knowledge-drop",
            "properties": {"title": "Knowledge drop"},
        }
        yield self._record(
            "ScenarioExecution", {"follows": "knowledge-drop", "produced": evidence}, start
        )
        yield self.relator(passages, start)

    def relator(self, passages: list[str], start: datetime) -> RelatorInstance:
        source = self.iri("KnowledgeSource")
        chunk_iris = (
            self.iri("KnowledgeChunk", json_hash({"chunk_of": source, "text": p})) for p in passages
        )
        return RelatorInstance(
            namespace=self._catalog.namespace,
            object_type="ingest-evidence",
            roles=(
                *RoleBinding.of("source", source),
                *RoleBinding.of("chunks", *chunk_iris, ordered=True),
                *RoleBinding.of("exercise", self.iri("CapabilityExercise")),
                *RoleBinding.of("evidence", self.iri("EvidencePack")),
            ),
            valid_from=start + len(_SOURCE_STEPS) * _TICK,
        )

    def _walk(
        self, type_name: str, properties: dict[str, Any], triggers: tuple[str, ...], start: datetime
    ) -> Iterator[Record]:
        """A version for each state, and an event for each step between them."""
        lifecycle = self._catalog.layout(self._catalog.class_named(type_name)).lifecycle
        targets = {step.trigger: step.target for step in lifecycle.transitions} if lifecycle else {}
        state = lifecycle.initial if lifecycle else None
        yield self._record(type_name, properties, start)
        for ticks, trigger in enumerate(triggers, 1):
            time = start + ticks * _TICK
            step = {"subject": self.iri(type_name), "trigger": trigger, "from_state": state}
            state = targets.get(trigger)
            yield self._record(type_name, properties, time) | {"state": state}
            yield {
                "type": "StateTransition",
                "properties": step | {"to_state": state},
                "valid_from": time,
            }

    def _record(
        self, type_name: str, properties: dict[str, Any], start: datetime
    ) -> dict[str, Any]:
        return {"type": type_name, "id": self._id, "properties": properties, "valid_from": start}
