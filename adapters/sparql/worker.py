"""Answers queries in a process that can be killed, since pyoxigraph cannot be interrupted.

This is a script: it is run by path, and imports nothing of ontopin, so that it starts quickly.
Its arguments are its limits on memory and on a result, in bytes. A request is a line of JSON:
a query, the folder of a store and, over time, the N-Quads to remove and add first.
A reply is a line with its kind and length, then that many bytes. The first is "ready", unasked.
"""

import io
import json
import os
import re
import sys
from contextlib import suppress
from functools import lru_cache
from queue import SimpleQueue
from string import ascii_lowercase
from threading import Thread
from typing import Any

import pyoxigraph as ox


def _letters(word: str) -> str:
    """A pattern for the word in either case, with any of its letters as a Unicode escape."""
    return "".join(rf"(?:{c}|\\u0*(?:{ord(c):x}|{ord(c.upper()):x}))" for c in word)


_STACK_BYTES = 8 * 2**20
_SERVICE = re.compile(f"({_letters('ser')})({_letters('v')})({_letters('ice')})", re.I | re.A)
_SERVICE_CLAUSE = re.compile(rf"{_SERVICE.pattern}((?:\s|#[^\n]*+)*+silent)?", re.I | re.A)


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


def refuse_service(query: str, prefixes: dict[str, str]) -> None:
    """Refuse a query that uses SERVICE as a keyword, and not just in a name or a string.

    With the word misspelt, only such a query fails to parse. The original must not be parsed here,
    since that would start to run it.
    """
    if not _SERVICE.search(query):
        return
    # A spelling that is already in use could make two names one, and so change the parse.
    text = " ".join([query, *prefixes])
    unused = (c for c in ascii_lowercase if not re.search(_letters(f"ser{c}ice"), text, re.I))
    letter = next((c for c in unused if c != "v"), None)
    if letter is None:
        raise RefusalError("service", "")

    def misspelt(match: re.Match[str]) -> str:
        return match[1] + (letter.upper() if match[2] == "V" else letter) + match[3]

    def syntax_error(pattern: re.Pattern[str], replacement: Any) -> SyntaxError | None:
        renamed = {pattern.sub(replacement, name): iri for name, iri in prefixes.items()}
        try:
            ox.Store().query(pattern.sub(replacement, query), prefixes=renamed)
        except SyntaxError as error:
            return error
        return None

    if error := syntax_error(_SERVICE, misspelt):
        # GRAPH has the same grammar, so this tells a SERVICE from a mere mistake.
        raise error if syntax_error(_SERVICE_CLAUSE, "GRAPH") else RefusalError("service", "")


@lru_cache(maxsize=1)
def opened(folder: str | None, to_change: bool) -> ox.Store:
    return ox.Store(folder) if to_change or folder is None else ox.Store.read_only(folder)


def change(store: ox.Store, removed: str, added: str) -> None:
    graphs: set[ox.NamedNode] = set()
    for quad in ox.parse(removed, ox.RdfFormat.N_QUADS, lenient=True):
        store.remove(quad)
        if isinstance(quad.graph_name, ox.NamedNode):
            graphs.add(quad.graph_name)
    store.extend(ox.parse(added, ox.RdfFormat.N_QUADS, lenient=True))
    for graph in graphs:
        if next(store.quads_for_pattern(None, None, None, graph), None) is None:
            store.remove_graph(graph)


def answer(request: dict[str, Any], limit: int) -> tuple[str, bytes]:
    query, prefixes = request["query"], request["prefixes"]
    refuse_service(query, prefixes)
    try:
        store = opened(request["folder"], "added" in request)
    except (OSError, RuntimeError) as error:
        raise RefusalError("damaged", str(error)) from error
    if "added" in request:
        change(store, request["removed"], request["added"])
    # Parsed, since NamedNode refuses some IRIs that a store may hold.
    bound = {
        ox.Variable(name): next(
            ox.parse(f"<{iri}> <a:a> <a:a> .", ox.RdfFormat.N_TRIPLES, lenient=True)
        ).subject
        for name, iri in request["bindings"].items()
    }
    result = store.query(query, prefixes=prefixes, substitutions=bound)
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
    except SyntaxError as error:
        kind, detail = "syntax", str(error)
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
        send(*reply(json.loads(requests.get()), most_result))


def send(kind: str, body: bytes) -> None:
    sys.stdout.buffer.writelines([f"{kind} {len(body)}\n".encode(), body])
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
