"""An analysis as the papers' tables."""

from collections.abc import Mapping, Sequence

from isicbench.reports.render import Grid, Report
from isicbench.study.analysis import Analysis
from isicbench.study.protocol import Figures
from isicbench.study.studies import study_for


def study_report(analysis: Analysis) -> Report:
    study = study_for(analysis.kind)
    tables = [_table(title, "system", analysis.conditions, formats) for title, formats in study.tables.items()]
    pairs: dict[str, Figures] = {
        f"{pair['first']} against {pair['second']}": {"p": pair["p"]} for pair in analysis.pairs
    }
    if pairs:
        tables.append(_table(f"{study.test_title}, not corrected", "pair", pairs, {"p": ".3g"}))
    kinds = dict.fromkeys(next(iter(analysis.agreement.values()), {}), ".2f")
    tables.append(_table("Spearman's correlation with the ratings, over items", "score", analysis.agreement, kinds))
    parts = {"conditions": analysis.conditions, "pairs": pairs, "agreement": analysis.agreement}
    records: Sequence[dict[str, str | float | None]] = [
        {"part": part, "row": row, "figure": name, "value": value}
        for part, rows in parts.items()
        for row, own in rows.items()
        for name, value in own.items()
    ]
    notes = [f"{analysis.answers:,} answers; {analysis.missing:,} are missing. A dash is a figure that is undefined."]
    return Report(f"{analysis.study} on {analysis.task}", tables, notes, records)


def _table(title: str, label: str, rows: Mapping[str, Figures], formats: Mapping[str, str]) -> Grid:
    headings = [label, *(name.removeprefix("majority_").removeprefix("kappa_").replace("_", " ") for name in formats)]
    cells = [
        [row, *("-" if own[name] is None else format(own[name], form) for name, form in formats.items())]
        for row, own in rows.items()
    ]
    return Grid(title, [("", heading) for heading in headings], [cells])
