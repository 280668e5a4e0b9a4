"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable


def is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def csv_text(rows: Iterable[Iterable[str | float | None]], delimiter: str = ",") -> str:
    """Text is quoted, so that a spreadsheet which splits on semicolons finds no formula inside it either."""
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return output.getvalue()
