"""What a verb hands to the gate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ...ontology.catalog import Catalog
from ...ontology.errors import Fault, RefusedError, fault_of
from ..checks.objections import Objection
from ..ledger.commits import Commit, Extract, ProvenanceStamp
from ..ledger.display import display_name
from ..ledger.entries import Revision
from ..ledger.limits import MAX_LISTED_FAULTS, MAX_LISTED_WARNINGS
from ..ledger.marks import Mark
from ..ledger.records import Sighting


class Request(ABC):
    """A request plans revisions, and is told what becomes of them.

    The gate calls `plan` in the writer's turn, then `checked`, `withdraw_faulty` and `conclude`,
    and then `committed` for each commit. Those commits have consecutive numbers, and each element
    is in only one of them. Readers see all of them or none. Unless a subclass decides otherwise,
    any blocking objection refuses the request.
    """

    batch_size: int | None = None
    """The most elements in a commit. A commit's bytes are always bounded."""
    names_versions = False
    """Whether an element in `derived_from` is to be stored as the version that holds."""
    strict: bool | None = None
    """Its own `Strictness`, if it is not to have the store's."""
    offers_cascade = False
    """Whether its verb has --cascade, and was run without it."""
    how_to_waive = "add --no-strict (strict=False)"
    changes_model = False
    """True if the request moves the store to another model, whichever model is in force."""
    is_migration = False
    """Only a migration may have the activity by which later reads tell one."""
    defers_graph = False
    """True if its commits leave the live graph as it is, for a later write to catch up."""
    extract: Extract | None = None
    reverts: int | None = None
    opening_marks: Sequence[Mark] = ()
    """These marks go into the request's first commit, if it makes any."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        """The catalog that the request's payloads are written under."""
        self.last_commit: Commit | None = None
        """It is `None` until the request's last commit is stored."""
        self._warnings: dict[Fault, None] = {}
        self._faults: list[Fault] = []
        self._fault_count = 0

    @property
    def warnings(self) -> tuple[Fault, ...]:
        return tuple(self._warnings)

    def prepare(self) -> None:  # noqa: B027
        """Do what depends on the store, and must be done only once. The gate then calls `plan`."""

    @abstractmethod
    def plan(self, now: int) -> Iterable[Sequence[Revision]]:
        """Work out all that is to be written, from the store as it is, a batch at a time."""

    def stamp(self, provenance: ProvenanceStamp) -> ProvenanceStamp:
        """The provenance of its commits, for a request that learns its sources as it plans."""
        return provenance

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        """True if the request must be committed although it changes no element."""
        return False

    def replan(self, identity_hashes: Collection[str], now: int) -> Sequence[Revision] | None:
        """Plan again the elements that `withdraw_faulty` named. With `None`, all are planned."""
        return None

    def sightings(self, identity_hashes: Collection[str]) -> Mapping[str, Sighting]:
        """Those of these elements that the request named, but could not plan."""
        return {}

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        for objection in objections:
            if objection.blocks:
                self.refuse([self.fault_of(objection)])
            else:
                self.warn(self.fault_of(objection))

    def withdraw_faulty(self) -> Collection[str]:
        """Leave out faulty records, if the request may, and return the elements to plan again."""
        return ()

    def conclude(self) -> None:
        """The checks are over. If this raises, nothing is committed."""
        if self._fault_count:
            raise RefusedError(self._faults, self._fault_count)

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        """`commit` is `None` in a dry run. `left` counts the revisions that are still to come.

        Until `left` is 0, the run may yet be taken back.
        """
        self.last_commit = None if left else commit

    def catching_up(self, done: int, total: int) -> None:  # noqa: B027
        """The live graph lagged by `total` entries, and has now taken in `done` of them."""

    def warn(self, warning: Fault) -> None:
        if len(self._warnings) < MAX_LISTED_WARNINGS:
            self._warnings[warning] = None

    def refuse(self, faults: Sequence[Fault]) -> None:
        self._fault_count += len(faults)
        self._faults += faults[: MAX_LISTED_FAULTS - len(self._faults)]

    def fault_of(self, objection: Objection) -> Fault:
        """There is no record to point at, so the fault names the element."""
        name = display_name(objection.write, self.catalog.namespace)
        start = "" if objection.problem.startswith(f"{name}:") else f"{name}: "
        hint = self.advice(objection)
        return fault_of(start + objection.problem, hint, objection.code, field=objection.field)

    def advice(self, objection: Objection) -> str | None:
        """The objection's hint, and the options of this verb that would let the write through."""
        if not (objection.blocks and objection.is_waivable):
            return objection.hint
        ways = [objection.hint or "Mend the data."]
        if self.offers_cascade and objection.is_met_by_cascade:
            ways.append("To take away all that depends on it, add --cascade.")
        return " ".join([*ways, f"To store it with a warning, {self.how_to_waive}."])


class FunctionRequest(Request):
    """A request that one function plans. The function is given the time that is now."""

    how_to_waive = "put `strict = false` in ontopin.toml"

    def __init__(self, catalog: Catalog, plan: Callable[[int], Sequence[Revision]]) -> None:
        super().__init__(catalog)
        self._plan = plan

    def plan(self, now: int) -> Iterable[Sequence[Revision]]:
        return [self._plan(now)]
