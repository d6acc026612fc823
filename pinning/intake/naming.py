"""Derives the IRI of the element that a record is about, or raises a `ValueError` saying why not.

An IRI is made from the original names of its classes and properties, so a rename does not change
it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import cast

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.names import local_name, quoted, suggestion
from ...ontology.renames import Renames
from ...ontology.terms import Literal, Value
from ...ontology.vocabulary import PIN
from ..ledger.canonical import canonical_json, json_hash
from ..ledger.entries import Content, Element
from ..ledger.identity import (
    Binding,
    element_iri,
    relator_iri,
    require_whole_characters,
    transition_iri,
)
from ..ledger.limits import MAX_NAME_LENGTH
from ..ledger.payload import each

_BLANK = re.compile(r"[\s\u200b\ufeff]*")


def given_id(raw: object) -> str | None:
    if raw is None:
        return None
    if type(raw) is int and raw.bit_length() <= 256:
        return str(raw)
    if _is_blank(raw):
        raise _blank_identity('its "id"')
    if not isinstance(raw, str) or len(raw) > MAX_NAME_LENGTH:
        raise ValueError(
            f'an "id" is text of 1 to {MAX_NAME_LENGTH:,} characters, or a whole number.'
        )
    require_whole_characters(raw, 'its "id"')
    return raw


def name_element(
    catalog: Catalog,
    layout: Layout,
    iri: str | None,
    object_id: str | None,
    payload: Mapping[str, object],
    bindings: Sequence[Binding],
) -> Element:
    if iri:
        return element_of(catalog, layout, iri, None)
    return Namer(catalog, layout).element(object_id, payload, bindings)


class Namer:
    """Derives the IRIs of one layout's elements from their ids, keys and participants."""

    def __init__(self, catalog: Catalog, layout: Layout) -> None:
        _require_one_id_space(catalog, layout)
        self._catalog = catalog
        self._layout = layout
        self._space = catalog.renames.first_space(layout.home)
        self._unnamed = element_of(catalog, layout, "", None)

    def element(
        self, object_id: str | None, payload: Mapping[str, object], bindings: Sequence[Binding]
    ) -> Element:
        layout, namespace = self._layout, self._catalog.namespace
        if layout.key:
            object_id = _id_from_key(self._catalog.renames, layout, object_id, payload, bindings)
        if layout.kind == "relator":
            iri = self._relator_iri(object_id, bindings)
        elif object_id is None:
            raise ValueError(f'{layout.name} needs an "id", or an IRI as "@id".')
        else:
            iri = element_iri(namespace, layout.kind, self._space, object_id)
        _, kind, object_type, _, concept, stereotype = self._unnamed
        return Element(iri, kind, object_type, object_id, concept, stereotype)

    def _relator_iri(self, object_id: str | None, bindings: Sequence[Binding]) -> str:
        layout, catalog = self._layout, self._catalog
        if not bindings and object_id is None:
            raise ValueError(f'{layout.name} needs its participants, under "roles", or an "id".')
        if renames := catalog.renames:
            first_names = {name: renames.names(role)[0] for name, role in layout.roles.items()}
            bindings = [b._replace(role_name=first_names[b.role_name]) for b in bindings]
        return relator_iri(catalog.namespace, self._space.object_type, bindings, object_id)


def name_transition(
    catalog: Catalog,
    layout: Layout,
    iri: str | None,
    occurrence: str | None,
    values: Mapping[str, Sequence[Value]],
    subject: Element,
    subject_types: tuple[str, ...],
) -> Element:
    """Name a transition event, which must be a step that its subject's lifecycle declares."""
    owner = catalog.layout(*subject_types)
    if owner.lifecycle is None:
        raise ValueError(f"its subject is a {owner.name}, which has no lifecycle.")
    trigger, source, target = (_text(values, PIN[n]) for n in ("trigger", "fromState", "toState"))
    steps = [step for step in owner.lifecycle.transitions if step.trigger == trigger]
    if trigger is None or not steps:
        hint = suggestion(trigger or "", (step.trigger for step in owner.lifecycle.transitions))
        raise BadValueError(
            f'{owner.name} has no transition with the "trigger" {quoted(trigger or "")}.', hint=hint
        )
    if not any(source in (None, step.source) and target in (None, step.target) for step in steps):
        declared = " or ".join(f"from {step.source} to {step.target}" for step in steps)
        raise ValueError(f'{owner.name}\'s transition "{trigger}" goes only {declared}.')
    machine, object_id = subject.object_type, subject.object_id
    if machine in (object_types := catalog.renames.object_types(owner.home)):
        machine = object_types[0]
    if object_id is None or subject.kind == "relator":
        object_id = subject.ontology_iri
    iri = iri or transition_iri(catalog.namespace, machine, object_id, trigger, occurrence)
    return element_of(catalog, layout, iri, occurrence)


def identified(catalog: Catalog, former: Element, content: Content) -> Element:
    """The element that a record would name, given this content and the former element's id."""
    layout, iri = catalog.layout(*content.types), former.ontology_iri
    if not iri.startswith(f"{catalog.namespace}:") or PIN.Transition in layout.ancestry:
        return element_of(catalog, layout, iri, former.object_id)
    object_id = None if layout.key else former.object_id
    return name_element(catalog, layout, None, object_id, content.payload.values(), content.roles)


def element_of(catalog: Catalog, layout: Layout, iri: str, object_id: str | None) -> Element:
    home = layout.home
    stereotype = catalog.taxonomy.stereotype(home.concept)
    return Element(
        iri, layout.kind, home.object_type, object_id, local_name(home.concept), stereotype
    )


def _require_one_id_space(catalog: Catalog, layout: Layout) -> None:
    spaces = layout.id_spaces
    if not spaces:
        raise BadValueError(
            f"{layout.name} supplies no identity.",
            hint='Add a Kind to "type", or give an IRI as "@id".',
        )
    rivals = spaces if len(spaces) > 1 else catalog.object_types[layout.home.object_type]
    if len(rivals) > 1:
        raise BadValueError(
            f"an id of {layout.name} could belong to "
            f"{' or '.join(space.owner for space in rivals)}.",
            hint='Tell them apart with pin:objectType in the ontology, or give an IRI as "@id".',
        )


def _id_from_key(
    renames: Renames,
    layout: Layout,
    given: str | None,
    payload: Mapping[str, object],
    bindings: Sequence[Binding],
) -> str:
    names = [layout.by_iri[iri].name for iri in layout.key]
    if given is not None:
        raise BadValueError(
            f"the id of {layout.name} is derived from {' and '.join(names)}.",
            hint='Leave out "id".',
        )
    values = dict(payload)
    for name in layout.roles.keys() & names:
        values[name] = [b.participant for b in bindings if b.role_name == name] or None
    if missing := [name for name in names if values.get(name) is None]:
        raise ValueError(f"{layout.name} needs {' and '.join(missing)}, to derive its id from.")
    if blank := [name for name in names if any(map(_is_blank, each(values[name])))]:
        raise _blank_identity(f"the key {quoted(blank[0])} of {layout.name}")
    if not renames:
        return json_hash({name: values[name] for name in names})
    fields = (layout.by_iri[iri] for iri in layout.key)
    return json_hash(
        {renames.names(f)[0]: _as_first_named(renames, f, values[f.name]) for f in fields}
    )


def _is_blank(value: object) -> bool:
    """True for text that shows nothing, with or without a language or a datatype."""
    if isinstance(value, dict):
        value = cast("dict[str, object]", value).get("@value")
    return isinstance(value, str) and bool(_BLANK.fullmatch(value))


def _blank_identity(subject: str) -> BadValueError:
    return BadValueError(
        f"{subject} is blank, so all such records would be one element.",
        hint="Fill it in.",
        code="blank-identity",
    )


def _as_first_named(renames: Renames, field: Field, encoded: object) -> object:
    """Give any individual of the ontology that a key links to its original IRI."""
    if not field.is_link:
        return encoded
    given = each(encoded)
    first = [renames.first(item) if isinstance(item, str) else item for item in given]
    if first == given:
        return encoded
    return first[0] if len(first) == 1 else sorted(first, key=canonical_json)


def _text(values: Mapping[str, Sequence[Value]], iri: str) -> str | None:
    return next(
        (value.lexical for value in values.get(iri, ()) if isinstance(value, Literal)), None
    )
