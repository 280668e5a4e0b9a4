"""The templates, in which every value is escaped."""

from collections.abc import Iterable
from pathlib import Path

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from isicbench.metrics.columns import Score
from isicbench.reports.formats import column_groups
from isicbench.scoring.results import Estimate
from isicbench.submissions.records import shorten

STATIC = Path(__file__).with_name("static")


def templates(first: BaseLoader | None = None) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([*filter(None, [first]), PackageLoader("isicbench.site")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shorten": shorten, "groups": _groups}
    environment.tests["estimate"] = lambda figure: isinstance(figure, Estimate)
    return environment


def _groups(columns: Iterable[Score]) -> list[tuple[str, int]]:
    return column_groups((one.group or ("lower is better" if one.lower_is_better else ""), "") for one in columns)
