"""The Jinja environment that every generated file comes from."""

from functools import cache
from typing import TYPE_CHECKING

from . import escaping

if TYPE_CHECKING:
    import jinja2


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
        python=escaping.python_literal,
        docstring=escaping.docstring,
        markdown=escaping.markdown,
        mermaid=escaping.mermaid,
    )
    return environment
