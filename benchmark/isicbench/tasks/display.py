"""Tasks, splits and items as a notebook shows them."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from isicbench.data.pictures import Picture
from isicbench.errors import IsicbenchError
from isicbench.support import notebooks

SHOWN = 5  # items of a split, and pictures of a group
_HEIGHT = 96  # pixels


def pictures_html(shown: Sequence[Picture], description: str) -> Markup:
    """Return the first few as thumbnails."""
    more = f" and {len(shown) - SHOWN:,} more" if shown[SHOWN:] else ""
    return Markup().join(_thumbnail(picture, description) for picture in shown[:SHOWN]) + more


def _thumbnail(picture: Picture, description: str) -> Markup:
    try:
        return notebooks.image(picture.data_url(2 * _HEIGHT), description, _HEIGHT)
    except IsicbenchError:
        return Markup("(no image)")


def facts_html(title: str, rows: Iterable[tuple[str, str]]) -> str:
    """Return a table of names and values, without those that are empty."""
    return notebooks.block([notebooks.table(title, (), [row for row in rows if row[1]])])
