"""A result beside the controls and the papers' rows, laid out as the papers lay theirs out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from isicbench.data.catalogue import task_specs
from isicbench.reports.formats import Report, Table
from isicbench.scoring.results import Estimate, Result, reported_rows, stored_controls
from isicbench.submissions.records import shorten

_WHOLE = "all"
_PRF = {"p": "P", "r": "R", "f1": "F1"}

# A table with a row per system: its title, and score -> (group, heading).
_ISIC = {
    **{f"alignment_{key}": ("alignment", heading) for key, heading in _PRF.items()},
    **{f"coverage_{key}": ("coverage", heading) for key, heading in _PRF.items()},
    "cider": ("", "CIDEr"),
    **{name: ("", name) for name in ("resolution", "accuracy", "answered", "false_claims")},
}
_MUSE_PAPER = {
    **{f"bleu{n}": ("BLEU", f"B{n}") for n in range(1, 5)},
    **{f"rouge{n}": ("ROUGE", f"R{n}") for n in "12L"},
    "meteor": ("", "METEOR"),
    **{f"bertscore_{key}": ("BERTScore", heading) for key, heading in _PRF.items()},
    "sentbert": ("", "SentBERT"),
}
_MUSE_ADDED = {
    **{name: ("", name) for name in ("rewrite", "copy_rate", "entailment", "contradiction")},
    **{f"corpus_bleu{n}": ("corpus BLEU", f"B{n}") for n in range(1, 5)},
}
_SYSTEM_TABLES = {"Scores": _ISIC, "The paper's metrics": _MUSE_PAPER, "Added metrics": _MUSE_ADDED}

# A table with a row per score: its title, and the start of its scores' names.
_SCORE_TABLES = {
    "Coverage F1 by issue": "coverage_f1_",
    **{f"{word.capitalize()}s per explanation": f"pos_{word}_" for word in ("noun", "verb", "adjective", "adverb")},
}


@dataclass(frozen=True)
class _Row:
    system: str
    kind: str  # entry, control or reported
    scores: Mapping[str, Mapping[str, Estimate | float]]  # subset -> score -> figure
    provenance: str

    @property
    def label(self) -> str:
        return shorten(self.system, 40) + ("" if self.kind == "entry" else f" ({self.kind})")

    def cell(self, subset: str, name: str, part: str = "value") -> str:
        figure = self.scores.get(subset, {}).get(name)
        if isinstance(figure, Estimate):
            return number(getattr(figure, part), name)
        return "-" if figure is None else str(figure)  # a paper's figure keeps the digits that it was given


def number(value: float, score: str) -> str:
    digits = 3 if score == "cider" else 2
    return f"{round(value, digits) + 0.0:.{digits}f}"


def score_report(result: Result) -> Report:
    spec = task_specs()[result.task]
    controls = {name: stored for name, stored in stored_controls(result.task).items() if stored.split == result.split}
    comparable = [name for name in spec.controls if name in controls and controls[name].comparable_with(result)]
    papers = reported_rows(result.task, result.split)
    entry = _measured(result, "entry")
    control_rows = [_measured(controls[name], "control") for name in comparable]
    paper_rows = [_Row(row.system, "reported", {_WHOLE: row.scores, **row.subsets}, row.source) for row in papers]

    sizes = {_WHOLE: result.items, **{name: subset.items for name, subset in result.subsets.items()}}
    tables = [
        _system_table(f"{title}: {subset}, {items:,} items", subset, shown, [[entry], control_rows, paper_rows])
        for title, columns in _SYSTEM_TABLES.items()
        if (shown := {name: column for name, column in columns.items() if name in result.scores})
        for subset, items in sizes.items()
    ]
    tables += [
        _score_table(title, start, names, entry, paper_rows)
        for title, start in _SCORE_TABLES.items()
        if (names := [name for name in result.scores if name.startswith(start)])
    ]
    notes = list(_notes(result, spec.ranking))
    if len(comparable) < len(controls):
        notes.append("Some controls are not shown: their stored results have other signatures.")
    notes += dict.fromkeys(f"Reported, not recomputed: {row.source}. {row.note}" for row in papers)
    notes.append(f"Signature: {result.signature}")
    records = [record for row in (entry, *control_rows, *paper_rows) for record in _records(row, result)]
    title = f"{result.system} on {result.task} {result.split}" + (" (partial)" if result.partial else "")
    return Report(title, tables, notes, records)


def _measured(result: Result, kind: str) -> _Row:
    scores = {_WHOLE: result.scores, **{name: subset.scores for name, subset in result.subsets.items()}}
    return _Row(result.system, "partial entry" if result.partial else kind, scores, result.signature)


def _system_table(
    title: str, subset: str, columns: Mapping[str, tuple[str, str]], groups: Sequence[Sequence[_Row]]
) -> Table:
    blocks = [
        [
            [row.label, *(row.cell(subset, name) for name in columns)]
            for row in rows
            if not columns.keys().isdisjoint(row.scores.get(subset, {}))
        ]
        for rows in groups
    ]
    entry = groups[0][0]
    blocks[0] += [[f"  95% {end}", *(entry.cell(subset, name, end) for name in columns)] for end in ("low", "high")]
    return Table(title, [("", "system"), *columns.values()], blocks)


def _score_table(title: str, start: str, names: Sequence[str], entry: _Row, papers: Sequence[_Row]) -> Table:
    columns, cells = [("", "")], [[name.removeprefix(start) for name in names]]
    for subset in entry.scores:
        group = subset if len(entry.scores) > 1 else ""
        columns.append((group, shorten(entry.system, 20)))
        cells.append([entry.cell(subset, name) for name in names])
        if subset == _WHOLE:
            columns.append((group, "95% interval"))
            cells.append([f"{entry.cell(subset, n, 'low')} to {entry.cell(subset, n, 'high')}" for n in names])
        for row in (row for row in papers if names[0] in row.scores.get(subset, {})):
            columns.append((group, f"{row.system}*"))
            cells.append([row.cell(subset, name) for name in names])
    marked = any(heading.endswith("*") for _, heading in columns[2:])
    return Table(f"{title} (* reported)" if marked else title, columns, [list(zip(*cells, strict=True))])


def _notes(result: Result, ranking: Mapping[str, str]) -> Iterator[str]:
    if result.partial:
        yield "Partial, so not rankable. The other rows are for the whole split."
    elif not result.rankable:
        yield f"{result.task} {result.split} is never ranked."
    else:
        track = f"Track: {result.track}, ranked" if len(ranking) > 1 else "Ranked"
        yield f"{track} by {ranking[result.track]}."
    if lower := [name for name in ("false_claims", "contradiction") if name in result.scores]:
        yield f"Lower is better for {lower[0]}."
    for family, count in result.labelled_units.items():
        yield f"{family} uses the {count:,} of {result.units:,} images that have labels."
    for family, reason in result.left_out.items():
        yield f"{family} is left out: {reason}"


def _records(row: _Row, result: Result) -> Iterator[dict[str, str | float | None]]:
    for subset, scores in row.scores.items():
        for name in (name for name in result.scores if name in scores):
            figure = scores[name]
            figures = vars(figure) if isinstance(figure, Estimate) else {"value": figure, "low": None, "high": None}
            place = {"system": row.system, "kind": row.kind, "subset": subset, "score": name}
            yield {**place, **figures, "provenance": row.provenance}
