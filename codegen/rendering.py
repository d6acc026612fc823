"""Renders the Jinja templates, and escapes a modeler's text for each language in them."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2
# Listed explicitly, because `str.isprintable` differs between Python releases.
_UNSEEN = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff"
_IN_STRING = re.compile(rf'[\\"\t\n{_UNSEEN}]')
_IN_DOCSTRING = re.compile(rf'[\\\t{_UNSEEN}]|"(?="|\Z)')
_BREAKS = re.compile(rf"[\s{_UNSEEN}]+")
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)")
_NOT_FOR_MERMAID = re.compile(r"[^\w.-]|(?<![^\W_])[_-]|[_-](?![^\W_])|(?<=\d)\.(?!\.|[\d*])")
_LONGEST_LABEL = 40


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> "jinja2.Environment":
    # Imported late: opening a store needs this package, but rarely a template.
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or __name__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        python=python_literal,
        docstring=docstring,
        markdown=markdown,
        mermaid=mermaid,
    )
    return environment


def python_string(text: str) -> str:
    return f'"{_IN_STRING.sub(_python_escape, text)}"'


def python_literal(value: str | Sequence[str] | None) -> str:
    """A sequence is written as a tuple."""
    if isinstance(value, str):
        return python_string(value)
    if value is None:
        return "None"
    items = ", ".join(map(python_string, value))
    return f"({items},)" if len(value) == 1 else f"({items})"


def docstring(text: str) -> str:
    """The text as a docstring, indented for the body of a class."""
    first, *rest = _IN_DOCSTRING.sub(_python_escape, text.strip()).split("\n")
    lines = [first, *(line and f"    {line}" for line in rest)]
    if rest:
        lines.append("    ")
    return '"""' + "\n".join(lines) + '"""'


def markdown(text: str) -> str:
    """The text escaped for Markdown, and on one line so that it fits a table's cell."""
    if text.isalnum():
        return text
    escaped = _MARKUP.sub(r"\\\g<0>", _BREAKS.sub(" ", text).strip())
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_code(text: str) -> str:
    """A code span, or plain text where a span could not hold it."""
    is_simple = text and "`" not in text and "|" not in text and not _BREAKS.search(text)
    return f"`{text}`" if is_simple else markdown(f'"{text}"')


def mermaid(text: str) -> str:
    """A short label, with Mermaid's special characters written as character codes."""
    label = _BREAKS.sub(" ", text).strip() or " "
    if len(label) > _LONGEST_LABEL:
        half = _LONGEST_LABEL // 2
        label = f"{label[: half - 1]}…{label[-half:]}"
    return _NOT_FOR_MERMAID.sub(lambda match: f"#{ord(match[0])};", label)


def _python_escape(match: re.Match[str]) -> str:
    return '\\"' if match[0] == '"' else ascii(match[0])[1:-1]
