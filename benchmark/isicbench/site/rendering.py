"""The templates, in which every value is escaped."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from isicbench.reports.formats import column_groups
from isicbench.reports.rows import number
from isicbench.scoring.results import Estimate
from isicbench.submissions.records import shorten

STATIC = Path(__file__).with_name("static")


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("isicbench.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "shorten": shorten, "groups": column_groups}
    environment.tests["estimate"] = lambda figure: isinstance(figure, Estimate)
    return environment
