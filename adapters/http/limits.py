"""How much one request may ask of the service."""

MAX_BODY_BYTES = 16 * 2**20
MAX_QUERY_BYTES = 2**20
MAX_HEAD_BYTES = 64 * 2**10
"""The limit on the request line and headers, and therefore on a query sent by GET."""

MAX_RECORDS = 20_000

DEFAULT_PAGE_ITEMS = 100
MAX_PAGE_ITEMS = 10_000
MAX_PAGE_BYTES = 16 * 2**20
WAIT_SECONDS = 30
"""How long a write waits for other writers. It is also how long the client is told to pause."""

UPLOAD_MIB = 4_096
"""The default limit on all the input of one call of a remote store."""
CALLS_PER_TOKEN = 64
POLL_SECONDS = 10.0
"""How long a request for a call's events waits for any. Proxies allow 30 seconds or more."""
ABANDONED_SECONDS = 120.0
"""A call whose client has been silent for this long is stopped, and its upload is deleted."""

WRITES_AT_ONCE = 4
QUERIES_AT_ONCE = 8
"""Together these take under half of the server's 40 threads, so plain reads always find one."""
