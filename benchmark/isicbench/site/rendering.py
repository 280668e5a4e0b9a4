"""The templates, in which every value is escaped."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from isicbench.metrics.columns import Score
from isicbench.reports.render import column_groups
from isicbench.scoring.results import Estimate
from isicbench.support import files
from isicbench.support.console import short_name, shorten

STATIC = Path(__file__).with_name("static")
_LONGEST_NAME = 80


def templates(first: BaseLoader | None = None) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([*filter(None, [first]), PackageLoader("isicbench.site")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "shorten": shorten,
        "groups": _groups,
        "label": _label,
        "link": _link,
        "p_value": _p_value,
        "quoted": shlex.quote,
    }
    environment.tests["estimate"] = lambda figure: isinstance(figure, Estimate)
    return environment


def _groups(columns: Iterable[Score]) -> list[tuple[str, int]]:
    return column_groups((one.group or ("lower is better" if one.lower_is_better else ""), "") for one in columns)


def _label(name: str) -> str:
    """Shorten a name, so that names which differ stay different."""
    short = short_name(name, _LONGEST_NAME)
    return short if len(name) <= _LONGEST_NAME else f"{short} ({files.digest(name)[:4]})"


def _link(url: str | None) -> str | None:
    return url if re.fullmatch(r"https?://\S+", url or "", re.IGNORECASE) else None


def _p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
