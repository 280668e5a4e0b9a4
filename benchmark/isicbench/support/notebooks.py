"""What a notebook shows: HTML tables in which all text stays text, and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from isicbench.support.console import printable

if TYPE_CHECKING:
    from pandas import DataFrame


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Cells are escaped unless they are Markup."""

    def row(tag: str, cells: Sequence[str]) -> Markup:
        return Markup("<tr>{}</tr>").format(Markup().join(_element(tag, cell) for cell in cells))

    head = Markup("<thead>{}</thead>").format(row("th", headings)) if headings else ""
    body = Markup().join(row("td", cells) for cells in rows)
    return Markup("<table>{}{}<tbody>{}</tbody></table>").format(_element("caption", title), head, body)


def block(tables: Iterable[Markup], notes: Iterable[str] = ()) -> str:
    """Return an object's HTML. The classes keep MathJax from reading a text with two dollar signs as a formula."""
    parts = Markup().join([*tables, *(_element("p", _element("small", note)) for note in notes)])
    return str(Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>').format(parts))


def image(address: str, description: str, height: int) -> Markup:
    style = f"display: inline; height: {height}px; margin: 1px"
    return Markup('<img src="{}" alt="{}" style="{}">').format(address, description, style)


def data_frame(records: Iterable[Mapping[str, Any]]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(list(records))


def _element(tag: str, content: str) -> Markup:
    return Markup("<{0}>{1}</{0}>").format(tag, content if isinstance(content, Markup) else printable(content))
