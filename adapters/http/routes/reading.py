"""Routes that read elements, commits and the model."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from ....pinning.checks.model_choice import choice_for
from ....pinning.ledger.elements import BelievedElement, PinnedElement
from ....pinning.ledger.entries import time_text
from ....pinning.read.differences import Difference
from ....pinning.read.finding import find
from ....pinning.read.lineage import Lineage
from ....pinning.read.models import LoggedCommit
from ...api import PinStore, ledger_of, models_of
from ...options.reads import DiffOptions, KnownOptions, LineageOptions, PointOptions
from ..inputs import Store
from ..limits import DEFAULT_PAGE_ITEMS, MAX_PAGE_ITEMS
from ..model import ModelDescription, model_of
from ..parameters import IdentityHash, Parameters, TypedTime, VerbParameters, parameters_of
from .paging import PAGED, Limit, Position, page
from .writing import Identity

HEALTH_PATH = "/health"

router = APIRouter(tags=["reading"])


class AsKnown(parameters_of(KnownOptions)):
    pass


class AtPoint(parameters_of(PointOptions)):
    pass


class SnapshotPage(AtPoint):
    type: str | None = Field(None, description="Only this type and its subtypes.")
    after: str = Field(
        "",
        pattern="^([0-9a-f]{64})?$",
        description="The identity hash that the last page ended on.",
    )
    limit: Limit = DEFAULT_PAGE_ITEMS


class Slice(Parameters):
    offset: Position = 0
    limit: Limit = MAX_PAGE_ITEMS


class SliceAsKnown(Slice, parameters_of(KnownOptions)):
    pass


class DiffPage(Slice, parameters_of(DiffOptions)):
    start: TypedTime = Field(alias="from", description="A commit number or a time.", examples=["1"])
    end: TypedTime = Field(alias="to", description="A commit number or a time.", examples=["2"])


class LineageParameters(parameters_of(LineageOptions)):
    limit: Limit = MAX_PAGE_ITEMS


class LogPage(Parameters):
    after: Position = Field(0, description="The last commit that you have handled.")
    limit: Limit = DEFAULT_PAGE_ITEMS


class Naming(Parameters):
    reference: str = Field(description="`Type/id` or an IRI.", examples=["Person/dana"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/pins", response_model=list[BelievedElement], responses=PAGED)
def snapshot(request: Request, asked: Annotated[SnapshotPage, Query()], store: Store) -> Response:
    """List the elements at a time, as it was known at a time, in identity hash order."""
    # Later pages are of the same state, whatever is committed or comes due in between.
    known = fixed_knowledge(store, asked)
    valid_at = asked.keywords()["valid_at"] or time_text(ledger_of(store).point().valid)
    elements = store.snapshot(asked.type, valid_at=valid_at, after=asked.after, **known)
    return page(
        request,
        elements,
        asked.limit,
        lambda last, _: {"after": last.identity_hash, "valid_at": valid_at, **known},
    )


@router.get("/pins/{identity_hash}")
def get(
    identity_hash: IdentityHash, asked: Annotated[AtPoint, Query()], store: Store
) -> BelievedElement:
    """An element at a time, as it was known at a time."""
    return store.get(identity_hash, **asked.keywords())


@router.get("/pins/{identity_hash}/history", response_model=list[PinnedElement], responses=PAGED)
def history(
    request: Request,
    identity_hash: IdentityHash,
    asked: Annotated[SliceAsKnown, Query()],
    store: Store,
) -> Response:
    """Every version of an element, in the order in which they were recorded."""
    known = fixed_knowledge(store, asked)
    versions = store.history(identity_hash, **known)
    return sliced(request, versions, asked, **known)


@router.get("/pins/{identity_hash}/timeline", response_model=list[BelievedElement], responses=PAGED)
def timeline(
    request: Request,
    identity_hash: IdentityHash,
    asked: Annotated[SliceAsKnown, Query()],
    store: Store,
) -> Response:
    """What is believed about an element across valid time, earliest first."""
    known = fixed_knowledge(store, asked)
    stretches = store.timeline(identity_hash, **known)
    return sliced(request, stretches, asked, **known)


@router.get("/pins/{identity_hash}/lineage")
def lineage(
    identity_hash: IdentityHash, asked: Annotated[LineageParameters, Query()], store: Store
) -> Lineage:
    """What an element rests on, and what was built on it."""
    return store.lineage(identity_hash, **asked.keywords())


@router.get("/diff", response_model=list[Difference], responses=PAGED)
def diff(request: Request, asked: Annotated[DiffPage, Query()], store: Store) -> Response:
    """What changed between two commits or times, down to the property and role."""
    differences = store.diff(asked.start or "", asked.end or "", **asked.keywords())
    return sliced(request, differences, asked)


@router.get("/identity")
def identity(asked: Annotated[Naming, Query()], store: Store) -> Identity:
    """The IRI and identity hash of the element that a reference names."""
    ledger, point = models_of(store).point(None, None, None)
    history = find(ledger, asked.reference, point.valid)
    return Identity.of(history[0].element.ontology_iri)


@router.get("/commits", response_model=list[LoggedCommit], responses=PAGED)
def log(request: Request, asked: Annotated[LogPage, Query()], store: Store) -> Response:
    """The commits after a cursor, oldest first: the change feed."""
    return page(request, store.log(asked.after), asked.limit, lambda c, _: {"after": c.commit})


@router.get("/commits/{commit}/changes", response_model=list[PinnedElement], responses=PAGED)
def changes(
    request: Request, commit: Position, asked: Annotated[Slice, Query()], store: Store
) -> Response:
    """The versions that one commit recorded."""
    return sliced(request, store.changes(commit), asked)


@router.get("/catalog")
def catalog(asked: Annotated[AsKnown, Query()], store: Store) -> ModelDescription:
    """The model's classes, each with its stereotype, properties and roles."""
    if not any(asked.keywords().values()):
        return model_of(store.catalog)
    return model_of(models_of(store).point(None, **asked.keywords())[0].catalog)


@router.get(HEALTH_PATH, openapi_extra={"security": []})
def health(store: Store) -> Health:
    """Whether the database answers. It needs no token."""
    ledger_of(store).head()
    return Health(status="ok")


def fixed_knowledge(store: PinStore, asked: VerbParameters) -> KnownOptions:
    """The commit that `known_at` stands for at this moment, and the model that was asked for."""
    known_at, model = asked.keywords()["known_at"], asked.keywords()["model"]
    head = ledger_of(store).head_at(ledger_of(store).point(None, known_at).known)
    return {"known_at": head.commit if head else 0, "model": choice_for(known_at, model)}


def sliced(request: Request, items: Iterable[BaseModel], asked: Slice, **fixed: object) -> Response:
    rest = islice(items, asked.offset, None)
    return page(request, rest, asked.limit, lambda _, n: {"offset": asked.offset + n, **fixed})
