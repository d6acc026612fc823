"""The limits on one query."""

MAX_QUERY_BYTES = 2**20
MAX_RESULT_BYTES = 64 * 2**20
MAX_MEMORY_BYTES = 2 * 2**30
