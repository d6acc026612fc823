"""Answers queries in a process that can be killed, since pyoxigraph cannot be interrupted.

This imports little of ontopin, so that the process starts quickly. A request is a line of JSON that
says what to do, and then the N-Quads whose sizes it gives. Open stores form a stack, and a request
is about the top one. A reply is a line with its kind and length, then that many bytes. The first is
"ready", unasked.
"""

import io
import json
import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeAlias

import pyoxigraph as ox

from ...ontology.errors import InputError
from ...ontology.sparql.running import Answer, Mended, run
from ...ontology.vocabulary import PIN
from .counted import CountedStore

if sys.platform != "win32":
    import resource

_STACK_BYTES = 8 * 2**20

_Request: TypeAlias = dict[str, Any]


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


def carry_out(stores: list[CountedStore], request: _Request, limit: int) -> tuple[str, bytes]:
    match request["do"]:
        case "ask" if request.get("if_changed") and not stores[-1].has_changed:
            return "same", b""
        case "ask":
            stores[-1].has_changed = False
            return answer(stores[-1].rdf, request, limit)
        case "open":
            try:
                stores.append(CountedStore(request["folder"], request["is_read_only"]))
            except RuntimeError as error:
                raise RefusalError("damaged", str(error)) from error
        case "load":
            stores[-1].load(*request["texts"])
        case "change":
            stores[-1].change(*request["texts"])
        case "save":
            stores[-1].save(request["flushes"], request["compacts"])
        case _:
            stores.pop()
    return "done", b""


def answer(store: ox.Store, request: _Request, limit: int) -> tuple[str, bytes]:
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


def reply(stores: list[CountedStore], request: _Request, limit: int) -> tuple[str, bytes]:
    try:
        return carry_out(stores, request, limit)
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


def listen(requests: SimpleQueue[_Request]) -> None:
    """The pipe closes when the parent dies, however it does, and even in the middle of a query."""
    try:
        for line in (pipe := sys.stdin.buffer):
            request = json.loads(line)
            requests.put(request | {"texts": [pipe.read(size) for size in request["sizes"]]})
    finally:
        os._exit(0)


@contextmanager
def memory_limited(most: int) -> Generator[None]:
    if sys.platform == "win32":
        yield
        return
    before = resource.getrlimit(resource.RLIMIT_DATA)
    # RocksDB starts a thread for each core, and their stacks count towards the limit.
    most += (os.cpu_count() or 1) * _STACK_BYTES
    if before[0] == resource.RLIM_INFINITY or most < before[0]:
        with suppress(ValueError):  # The system has no such limit.
            resource.setrlimit(resource.RLIMIT_DATA, (most, before[1]))
    try:
        yield
    finally:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, before)


def serve(most_memory: int, most_result: int) -> None:
    """The limits on memory and on a result are in bytes. They hold for queries, not for loading."""
    if sys.platform != "win32":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests = SimpleQueue[_Request]()
    Thread(target=listen, args=(requests,), daemon=True).start()
    send("ready", b"")
    stores: list[CountedStore] = []
    while True:
        request = requests.get()
        with memory_limited(most_memory) if request["do"] == "ask" else nullcontext():
            kind, body = reply(stores, request, most_result)
        send(kind, body)


def send(kind: str, body: bytes) -> None:
    sys.stdout.buffer.writelines([f"{kind} {len(body)}\n".encode(), body])
    sys.stdout.buffer.flush()
