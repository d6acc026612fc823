"""Small OntoUML exports, in the form that Visual Paradigm's plugin writes."""

import json
import re

_END = re.compile(r"(<>)?(.*?)(?: \[(.*?)\])?(?: as (.*))?")


def _element(type, id, name=None, **more):
    common = {"description": None, "type": type, "propertyAssignments": None}
    return {"id": id, "name": name, **common, **more}


def _reference(id, type="Class"):
    return {"id": id, "type": type} if id else None


def end(id, text, **more):
    """`<>Car [0..1] as whole` is the end "whole", at Car, with a diamond."""
    diamond, target, cardinality, name = _END.fullmatch(text).groups()
    return _element(
        "Property",
        id,
        name,
        cardinality=cardinality,
        propertyType=_reference(target),
        aggregationKind="COMPOSITE" if diamond else "NONE",
        **more,
    )


def cls(name, stereotype, *attributes, id=None, natures=None, values=(), **more):
    """Its id is its name. Attributes are written as ends, such as `string [1] as title`."""
    id = id or name
    return _element(
        "Class",
        id,
        name,
        stereotype=stereotype,
        properties=[end(f"{id}.{text}", text) for text in attributes] or None,
        literals=[_element("Literal", f"{id}.{value}", value) for value in values] or None,
        restrictedTo=natures,
        **more,
    )


def relation(stereotype, *ends, name=None, id=None, **more):
    id = id or name or " ".join(ends)
    properties = [end(f"{id}.{number}", text) for number, text in enumerate(ends)]
    return _element("Relation", id, name, stereotype=stereotype, properties=properties, **more)


def isa(specific, general):
    ends = {"specific": _reference(specific), "general": _reference(general)}
    return _element("Generalization", f"{specific}<{general}", **ends)


def partition(general, *specifics, **more):
    """The generalizations, and a set of them that is disjoint and complete."""
    links = [isa(specific, general) for specific in specifics]
    settings = {"isDisjoint": True, "isComplete": True, **more}
    references = [_reference(link["id"], "Generalization") for link in links]
    group = _element("GeneralizationSet", "|".join(specifics), generalizations=references)
    return [*links, group | settings]


def package(name, *contents):
    return _element("Package", f"package {name}", name, contents=list(contents))


def exported(path, *contents, name="Test", encoding="utf-8"):
    project = _element("Project", "project", name, model=package(name, *contents), diagrams=None)
    text = json.dumps(project, indent=2, ensure_ascii=False, separators=(",", " : "))
    path.write_text(text + "\n", encoding=encoding)
    return path
