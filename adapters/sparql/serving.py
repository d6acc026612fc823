"""Answers queries in a process that can be killed, since pyoxigraph cannot be interrupted.

This imports little of ontopin, so that the process starts quickly. A request is a line of JSON:
a mended query, the relations that it needs whole, the folder of a store and, over time,
the N-Quads to remove and add first. With "closes", the store is closed afterwards.
A reply is a line with its kind and length, then that many bytes. The first is "ready", unasked.
"""

import io
import json
import os
import sys
from contextlib import suppress
from functools import lru_cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

import pyoxigraph as ox

from ...ontology.errors import InputError
from ...ontology.sparql.running import Answer, Mended, run
from ...ontology.vocabulary import PIN

_STACK_BYTES = 8 * 2**20
_BULK_CHARACTERS = 2 * 2**20


class RefusalError(Exception):
    """Its arguments are the kind of reply, and any detail."""


class BoundedOutput(io.BytesIO):
    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def write(self, data: Any, /) -> int:
        if self.tell() + len(data) > self._limit:
            raise RefusalError("large", "")
        return super().write(data)


@lru_cache(maxsize=1)
def opened(folder: str | None, to_change: bool) -> ox.Store:
    return ox.Store(folder) if to_change or folder is None else ox.Store.read_only(folder)


def change(store: ox.Store, removed: str, added: str) -> None:
    graphs: set[ox.NamedNode] = set()
    for quad in ox.parse(removed, ox.RdfFormat.N_QUADS, lenient=True):
        store.remove(quad)
        if isinstance(quad.graph_name, ox.NamedNode):
            graphs.add(quad.graph_name)
    extend = store.bulk_extend if len(added) > _BULK_CHARACTERS else store.extend
    extend(ox.parse(added, ox.RdfFormat.N_QUADS, lenient=True))
    for graph in graphs:
        if next(store.quads_for_pattern(None, None, None, graph), None) is None:
            store.remove_graph(graph)


def refuse_omissions(store: ox.Store, relations: list[str]) -> None:
    for omission in store.quads_for_pattern(None, ox.NamedNode(PIN.omits), None):
        if str(omission.object)[1:-1] in relations:
            raise InputError(
                f"the answer would be incomplete: {omission.subject} gives no pairs of "
                f"{omission.object}, as they are too many or its participants' roles are in doubt.",
                hint="Ask through the relator's roles. To go without those pairs, add "
                "OPTIONAL { [] pin:omits ?omitted } to the query.",
                code="query-limit",
            )


def answer(request: dict[str, Any], limit: int) -> tuple[str, bytes]:
    try:
        store = opened(request["folder"], "added" in request)
    except (OSError, RuntimeError) as error:
        raise RefusalError("damaged", str(error)) from error
    if "added" in request:
        change(store, request["removed"], request["added"])
    refuse_omissions(store, request["relations"])
    # Parsed, since NamedNode refuses some IRIs that a store may hold.
    bound = {
        ox.Variable(name): next(
            ox.parse(f"<{iri}> <a:a> <a:a> .", ox.RdfFormat.N_TRIPLES, lenient=True)
        ).subject
        for name, iri in request["bindings"].items()
    }
    return run(store, Mended(*request["query"]), partial(written, limit), substitutions=bound)


def written(limit: int, result: Answer) -> tuple[str, bytes]:
    output = BoundedOutput(limit)
    if isinstance(result, ox.QueryTriples):
        result.serialize(output, ox.RdfFormat.N_TRIPLES)
        # A graph is a set, but the engine may give a triple twice.
        return "triples", b"".join(dict.fromkeys(io.BytesIO(output.getvalue())))
    result.serialize(output, ox.QueryResultsFormat.JSON)
    return "boolean" if isinstance(result, ox.QueryBoolean) else "rows", output.getvalue()


def reply(request: dict[str, Any], limit: int) -> tuple[str, bytes]:
    try:
        return answer(request, limit)
    except RefusalError as refusal:
        kind, detail = refusal.args
    except InputError as error:
        kind, detail = "explained", json.dumps([error.problem, error.hint, error.code])
    except MemoryError:
        kind, detail = "memory", ""
    except (OSError, RuntimeError, ValueError) as error:
        is_damage = isinstance(error, OSError) or "corrupt" in str(error).lower()
        kind, detail = "damaged" if is_damage else "failed", str(error)
    return kind, detail.encode(errors="replace")


def listen(requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent dies, however it does, and even in the middle of a query."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def serve(most_memory: int, most_result: int) -> None:
    """The limits on memory and on a result are in bytes."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # RocksDB starts a thread for each core, and their stacks count towards the limit.
        most_memory += (os.cpu_count() or 1) * _STACK_BYTES
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_DATA, (most_memory, most_memory))
    requests = SimpleQueue[bytes]()
    Thread(target=listen, args=(requests,), daemon=True).start()
    send("ready", b"")
    while True:
        request = json.loads(requests.get())
        kind, body = reply(request, most_result)
        if request.get("closes"):
            opened.cache_clear()
        send(kind, body)


def send(kind: str, body: bytes) -> None:
    sys.stdout.buffer.writelines([f"{kind} {len(body)}\n".encode(), body])
    sys.stdout.buffer.flush()
