"""The document that stands for a version of an element.

Its timestamp is the version's `valid_from`, or "unset". Its metadata has `source_event_id`,
`version_iri` and `content_hash` and, if it is about exactly one item, `collection_id` and `uid`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...ontology.terms import Literal, Node, OrderedList, Value
from ...pinning.ledger.entries import Element, Entry, moment
from ...pinning.ledger.identity import VersionName, identity_hash
from ...pinning.ledger.payload import describe
from ...pinning.read.ledger import Ledger
from .identity import context_tag, document_id, item_tag
from .recipes import Recipe, RecipeBook
from .wire import RetainItem, is_blank


class Item(NamedTuple):
    """The thing that a document is about. Its tag groups the documents for recall."""

    collection_id: str
    uid: str

    @classmethod
    def of(cls, element: Element) -> "Item":
        """An element that was pinned under its own IRI uses that IRI as its id."""
        return cls(element.object_type, element.object_id or element.ontology_iri)


class OutgoingDocument(NamedTuple):
    item: RetainItem
    awaits_item: bool
    """True if the document is about something unpinned. Pinning that would change its tags."""


class Documents:
    def __init__(self, ledger: Ledger, book: RecipeBook) -> None:
        self.book = book
        self._ledger = ledger

    def id_of(self, identity: str) -> str:
        return document_id(identity, prefix=self.book.prefix)

    def tag_of(self, item: Item) -> str:
        return item_tag(*item, prefix=self.book.prefix)

    def item_of(self, element: Element) -> Item:
        """Uses the first name that the object type ever had, so that a rename changes no tag."""
        catalog = self._ledger.catalog
        first_names = (
            catalog.renames.object_types(space)[0]
            for space in catalog.object_types.get(element.object_type, ())
        )
        return Item.of(element._replace(object_type=next(first_names, element.object_type)))

    def recipe_for(self, entry: Entry) -> Recipe | None:
        ancestry = self._ledger.catalog.layout(*entry.content.types).ancestry
        return next((recipe for recipe in self.book.recipes if recipe.class_iri in ancestry), None)

    def outgoing(self, entries: Iterable[Entry]) -> dict[str, OutgoingDocument]:
        """The documents by identity hash, for entries that have a configured type and some text."""
        ledger, renamed = self._ledger, self._ledger.catalog.renames.node
        described = [
            (entry, recipe, renamed(describe(entry.content, ledger.catalog_of(entry))))
            for entry in entries
            if (recipe := self.recipe_for(entry))
        ]
        targets = {key for _, recipe, node in described for key in _targets(recipe, node)}
        histories = ledger.histories(targets) if targets else {}
        items = {key: self.item_of(history[-1].element) for key, history in histories.items()}
        return {
            entry.identity_hash: document
            for entry, recipe, node in described
            if (document := self._outgoing(entry, recipe, node, items))
        }

    def _outgoing(
        self, entry: Entry, recipe: Recipe, node: Node, pinned: Mapping[str, Item]
    ) -> OutgoingDocument | None:
        passages = [text for iri in recipe.text for text in _texts(node.values.get(iri, ()))]
        if not passages:
            return None
        targets = _targets(recipe, node)
        items = [pinned[key] for key in targets if key in pinned]
        if recipe.about is True:
            items = [self.item_of(entry.element)]
        version = VersionName(self._ledger.catalog.namespace, entry.identity_hash, entry.version)
        details = {
            key: "\n".join(texts)
            for key, iri in recipe.metadata.items()
            if (texts := list(_texts(node.values.get(iri, ()))))
        }
        start = moment(entry.valid_from)
        item = RetainItem(
            content="\n\n".join(passages),
            # Hindsight refuses the year 1, which people write for "since always".
            timestamp=start if start and start.year > 1 else "unset",
            context=recipe.context,
            document_id=self.id_of(entry.identity_hash),
            metadata={
                **(items[0]._asdict() if len(items) == 1 else {}),
                "source_event_id": entry.identity_hash,
                "version_iri": version.iri,
                "content_hash": entry.content_hash,
                **details,
            },
            tags=tuple(map(self.tag_of, items)) or (context_tag(prefix=self.book.prefix),),
        )
        return OutgoingDocument(item, awaits_item=any(key not in pinned for key in targets))


def _targets(recipe: Recipe, node: Node) -> list[str]:
    values = node.values.get(recipe.about, ()) if isinstance(recipe.about, str) else ()
    return [identity_hash(value) for value in values if isinstance(value, str)]


def _texts(values: Iterable[Value]) -> Iterator[str]:
    for value in values:
        if isinstance(value, OrderedList):
            yield from _texts(value.items)
        elif isinstance(value, str):
            yield value
        elif isinstance(value, Literal) and not is_blank(value.lexical):
            yield value.lexical
