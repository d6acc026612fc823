"""The first rows of a table as HTML, which is how a notebook shows it."""

from collections.abc import Iterable, Sequence
from html import escape

ROWS_SHOWN = 50


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]], count: int | None) -> str:
    """`count` is the total number of rows, or `None` if there are more that were not counted."""
    if count == len(rows):
        note = f"{count:,} row" if count == 1 else f"{count:,} rows"
    else:
        note = f"The first {len(rows)} {'rows' if count is None else f'of {count:,} rows'}"
    body = "".join(_row("td", row) for row in rows)
    # The classes keep MathJax from taking text between two dollar signs for a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{_row('th', header)}</thead><tbody>{body}</tbody></table><p>{note}</p>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
