"""The figures that `make validity` stores for the site, and their table in docs/metrics.md."""

import json
from pathlib import Path

from isicbench.metrics.registry import metric_class
from isicbench.site.validation import FIGURES

PATH = Path(__file__).parents[2] / FIGURES


def heading(names):
    return f"| texts | rating | {' | '.join(f'`{name}`' for name in names)} |\n| --- | ---: |{' ---: |' * len(names)}"


def line(row, names):
    digits, figures = row["digits"], map(row["scores"].get, names)
    cells = [f"{one[0]:.{digits}f}&nbsp;±{one[1]:.{digits}f}" if one else "–" for one in figures]
    cells.insert(0, "" if row["rating"] is None else str(row["rating"]))
    return f"| {row['label']} | {' | '.join(cells).replace('-', '−')} |"


def store(rows_by_family):
    """A row to a line, so that a diff shows which moved."""
    parts = [
        f'"{family}": {{"version": {metric_class(family).version}, "rows": [\n'
        + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
        + "\n]}"
        for family, rows in rows_by_family.items()
    ]
    PATH.write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


def stored():
    return json.loads(PATH.read_text("utf-8"))
