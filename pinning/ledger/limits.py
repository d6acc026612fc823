"""How large input may be. Past a limit it is refused, before any work that grows with it."""

MAX_RECORD_BYTES = 4 * 2**20
MAX_VALUES = 100_000
MAX_NESTING = 32
MAX_JSON_DEPTH = 2 * MAX_NESTING + 8
"""A nested value may cost an array and an object, and the record itself has a few levels."""
MAX_PARTICIPANTS = 20_000
MAX_NAME_LENGTH = 4_096
"""The most characters in an id, an IRI or a reference."""

MAX_COMMIT_BYTES = 16 * 2**20
"""Keeps a request, which holds each payload up to three times, under ArcadeDB's 100 MiB."""
BYTES_PER_EDGE = 200
"""The bytes that each participant or link counts towards `MAX_COMMIT_BYTES`."""

MAX_LISTED_FAULTS = 100_000
MAX_LISTED_WARNINGS = 1_000

BATCH_ELEMENTS = 1_000
"""How many elements are read, checked or, by default, committed at once."""

WAIT_SECONDS = 600.0
"""How long a writer waits for its turn, by default."""
