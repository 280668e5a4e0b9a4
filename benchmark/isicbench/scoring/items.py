"""A metric's rows item by item, where its unit may be an image with several."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isicbench.metrics.base import Floats, Metric


def unit_of(item: str) -> str:
    """The post or image behind an id."""
    return item.rpartition("#")[0] or item


def item_rows(metric: Metric[Any], texts: Mapping[str, str]) -> Floats:
    """A row for each of `texts`, as if it were its unit's only item."""
    rows: dict[str, Floats] = {}
    while waiting := {unit_of(item): item for item in texts if item not in rows}:
        one_per_unit = {item: texts[item] for item in waiting.values()}
        rows.update(zip(one_per_unit, metric.rows(list(waiting), one_per_unit), strict=True))
    return np.array([rows[item] for item in texts])
