"""The store that users hold. Each of its methods hands its work to the core or an adapter.

A module that only some methods need is imported inside them, so that `ontopin get` starts quickly.
"""

from typing import TYPE_CHECKING

from ...pinning.checks.model_choice import Models
from ...pinning.read.ledger import Ledger
from .proving import Proving
from .reading import Reading
from .upkeep import Upkeep
from .writing import Writing

if TYPE_CHECKING:
    from ..read_model.model import ReadModel


class PinStore(Writing, Reading, Upkeep, Proving):
    """A store of pinned elements. Threads may share it. `close` it, or use it with `with`.

    `ontopin.open` gives a project's store. One that is built by hand keeps everything in memory.

    A reference is text such as "Person/dana", an IRI or an identity hash. A time is a date, an
    aware `datetime`, or the text of one. Any method may raise the errors below, beside its own.

    Args:
        catalog: The model, from `load_catalog`. By default, the bundled one.
        backend: Where the ledger is kept. By default, in memory.
        clock: A function that returns the time as an aware `datetime`, for tests.
        agent: Who its writes are attributed to. By default, your user name.
        cache_folder: Where it keeps indexes and query caches. By default, they are temporary.
        feeds: The `[feeds]` table of ontopin.toml, as a dict.
        strict: By default, a write that contradicts the model is refused. `True` also refuses one
            that leaves the data incomplete, and `False` only warns of both.
        wait_seconds: How long a write waits while other writers have their turn.

    Raises:
        InputError: An argument cannot be used.
        ModelError: The model does not fit what is stored, as when its namespace is another.
        BackendError: The database is unreachable, turned the request down, or stayed busy with
            another writer. Then its `code` is "busy".
    """


def ledger_of(store: PinStore) -> Ledger:
    """The store's ledger, for adapters such as the explorer that need more than the verbs give."""
    return store._ledger  # pyright: ignore[reportPrivateUsage]


def read_model_of(store: PinStore) -> "ReadModel":
    return store._read_model  # pyright: ignore[reportPrivateUsage]


def models_of(store: PinStore) -> Models:
    """Gives such adapters the ledger under the model that a read is to use."""
    return store._models  # pyright: ignore[reportPrivateUsage]
