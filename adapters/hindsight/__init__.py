"""Pinned context as agent memory in Hindsight. The ledger stays the authority on state."""

from .client import Client
from .errors import RejectedError, UnauthorizedError, UnavailableError
from .identity import context_tag, document_id, item_tag
from .memory import AgentMemory, open
from .recalling import RecallResult, Recollection
from .syncing import Refusal, SyncResult
from .wire import RetainItem

__all__ = [
    "AgentMemory",
    "Client",
    "RecallResult",
    "Recollection",
    "Refusal",
    "RejectedError",
    "RetainItem",
    "SyncResult",
    "UnauthorizedError",
    "UnavailableError",
    "context_tag",
    "document_id",
    "item_tag",
    "open",
]
