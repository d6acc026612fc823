"""A lineage as a tree and as a Mermaid flowchart."""

from collections.abc import Iterator

from ...ontology.names import printable
from ...pinning.ledger.identity import version_named
from ...pinning.read.lineage import Lineage, LineageStep
from ...pinning.read.statuses import STATUS_WORDS
from .output import when

_MOST_INDENT = 40
_MERMAID_BRACKETS = {"version": ("[", "]"), "source": ("[(", ")]"), "agent": ("([", "])")}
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
            indent = "  " * min(step.depth, _MOST_INDENT)
            relation = _WORDS[direction, str(step.relation)]
            line = f"{indent}{relation} {_title(step)}{role}{_used(step)}"
            if is_repeat:
                yield f"{line} (shown elsewhere)"
            else:
                yield line
                pending += reversed(children.get(step.iri, []))


def mermaid(lineage: Lineage) -> Iterator[str]:
    """Arrows run downstream, the way the data went."""
    yield "flowchart LR"
    names: dict[str | None, str] = {}
    for step in lineage.steps:
        if step.iri not in names:
            names[step.iri] = name = f"n{len(names)}"
            start, end = _MERMAID_BRACKETS[step.kind]
            style = ":::changed" if step.changed_by else ""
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
    if step.version:
        title += f" v{step.version}"
    if step.status and step.changed_by:
        fate = f"{STATUS_WORDS[step.status]} by v{step.changed_by}"
        if step.changed_from and step.status not in ("retracted", "migrated"):
            fate += f", from {when(step.changed_from)}"
        title += f" [{fate}]"
    if absence := step.absence():
        word, time = absence
        title += f" [{word} on {when(time)}]" if time else f" [{word}]"
    return f"{title} [{printable(str(step.erasure))}]" if step.erasure else title


def _used(step: LineageStep) -> str:
    """A note of the parent's version that was used. It is empty for the current one shown."""
    used = version_named(step.used or "")
    if used is None:
        return ""
    if step.used_status and step.used_status != "current":
        return f" [used v{used.version}, since {STATUS_WORDS[step.used_status]}]"
    return "" if step.used == step.parent else f" [used v{used.version}]"


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() or c in " /.,_-()[]" else f"#{ord(c)};" for c in text)
