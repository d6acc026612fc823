"""A lineage as a tree and as a Mermaid flowchart."""

from collections.abc import Iterator

from ...ontology.names import printable
from ...pinning.model.identity import version_named
from ...pinning.read.lineage import Lineage, LineageStep
from .output import when

_MOST_INDENT = 40
_WORDS = {
    ("upstream", "derived_from"): "derived from",
    ("upstream", "source"): "source",
    ("upstream", "agent"): "agent",
    ("upstream", "binds"): "binds",
    ("downstream", "derived_from"): "used by",
    ("downstream", "source"): "source of",
    ("downstream", "agent"): "recorded",
    ("downstream", "binds"): "bound by",
}


def tree(lineage: Lineage) -> Iterator[str]:
    root, *steps = lineage.steps
    yield _title(root)
    for direction in "upstream", "downstream":
        children: dict[str | None, list[LineageStep]] = {}
        nearest = {root.iri: root}
        for step in steps:
            if step.direction == direction:
                nearest.setdefault(step.iri, step)
                children.setdefault(step.parent, []).append(step)
        if children:
            yield direction
        pending = children.get(root.iri, [])[::-1]
        while pending:
            step = pending.pop()
            is_repeat = step.iri in children and step is not nearest[step.iri]
            role = f" as {printable(step.role_name)}" if step.role_name else ""
            yield (
                f"{'  ' * min(step.depth, _MOST_INDENT)}{_WORDS[direction, str(step.relation)]} "
                f"{_title(step)}{role}{_used(step)}{' (shown elsewhere)' * is_repeat}"
            )
            if not is_repeat:
                pending += reversed(children.get(step.iri, []))


def mermaid(lineage: Lineage) -> Iterator[str]:
    """Arrows run downstream, the way the data went."""
    yield "flowchart LR"
    names: dict[str | None, str] = {}
    for step in lineage.steps:
        if step.iri not in names:
            names[step.iri] = name = f"n{len(names)}"
            start, end = {"version": ("[", "]"), "source": ("[(", ")]"), "agent": ("([", "])")}[
                step.kind
            ]
            style = ":::changed" * (step.changed_by is not None)
            yield f'  {name}{start}"{_escaped(_title(step))}"{end}{style}'
    arrows: dict[str, None] = {}
    for step in lineage.steps[1:]:
        ends = names[step.iri], names[step.parent]
        tail, head = ends if step.direction == "upstream" else reversed(ends)
        label = step.role_name or str(step.relation).removesuffix("_from") + _used(step)
        arrows[f'  {tail} -->|"{_escaped(label)}"| {head}'] = None
    yield from arrows
    yield "  classDef changed stroke:#c00,stroke-dasharray:4"


def _title(step: LineageStep) -> str:
    title = printable(step.label)
    if step.sha256:
        return f"{title} (sha256 {step.sha256[:12]})"
    if step.changed_by:
        since = f", from {when(step.changed_from)}" * (
            step.changed_from is not None and step.status != "retracted"
        )
        return f"{title} v{step.version} [{step.status} by v{step.changed_by}{since}]"
    return f"{title} v{step.version}" if step.version else title


def _used(step: LineageStep) -> str:
    used = version_named(step.used or "")
    if used is None or (step.used == step.parent and step.used_status == "current"):
        return ""
    return (
        f" [used v{used.version}{f', since {step.used_status}' * (step.used_status != 'current')}]"
    )


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() or c in " /.,_-()[]" else f"#{ord(c)};" for c in text)
