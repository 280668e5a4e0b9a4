"""An analysis as the papers' tables."""

from collections.abc import Mapping, Sequence

from isicbench.reports.formats import Report, Table
from isicbench.study.analysis import Analysis, Figures
from isicbench.study.key import ADEQUACY

# title -> figure -> its format
_TABLES = {
    "Captions that answer the question, in % (Table 4)": {
        "answered": ".1f",
        "size": "d",
        "correct": ".1f",
        "labelled": "d",
    },
    "The classifier's agreement with the raters, in % (Table 5)": {"classifier_accuracy": ".1f", "classified": "d"},
    "Mean ratings (Table 5a)": {"adequacy": ".2f", "fluency": ".2f", "size": "d"},
    "Majority votes on adequacy, in % (Table 5b)": {f"majority_{name.replace(' ', '_')}": ".1f" for name in ADEQUACY},
    "Fleiss' kappa (Table 5c)": {"kappa_adequacy": ".3f", "kappa_fluency": ".3f", "kappa_size": "d"},
}


def study_report(analysis: Analysis) -> Report:
    figures = next(iter(analysis.conditions.values()))
    tables = [
        _table(title, "system", analysis.conditions, formats)
        for title, formats in _TABLES.items()
        if formats.keys() <= figures.keys()
    ]
    pairs: dict[str, Figures] = {
        f"{pair['first']} against {pair['second']}": {"p": pair["p"]} for pair in analysis.pairs
    }
    test = "Fisher's exact test on answered" if "answered" in figures else "Paired test on adequacy, over posts"
    if pairs:
        tables.append(_table(f"{test}, not corrected", "pair", pairs, {"p": ".3g"}))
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


def _table(title: str, label: str, rows: Mapping[str, Figures], formats: Mapping[str, str]) -> Table:
    headings = [label, *(name.removeprefix("majority_").removeprefix("kappa_").replace("_", " ") for name in formats)]
    cells = [
        [row, *("-" if own[name] is None else format(own[name], form) for name, form in formats.items())]
        for row, own in rows.items()
    ]
    return Table(title, [("", heading) for heading in headings], [cells])
