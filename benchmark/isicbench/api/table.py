"""`isicbench.table`: many systems in one table, for a paper."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench.api.baselines import baseline_runs, is_name
from isicbench.api.score import judges, load_runs, slicing_by
from isicbench.errors import InputError, unknown
from isicbench.metrics.columns import Columns
from isicbench.metrics.selection import Selection, select, words_of
from isicbench.reports import papers, plots
from isicbench.reports.render import FORMATS, Report, as_html, render
from isicbench.reports.systems_table import table_report
from isicbench.scoring.comparison import check_pair
from isicbench.scoring.results import FORMAT, WHOLE
from isicbench.scoring.runs import SystemRun, group_runs
from isicbench.scoring.tabulating import ScoreTable, tabulate
from isicbench.submissions.fields import Fields
from isicbench.submissions.loading import Predictions
from isicbench.support import console, notebooks
from isicbench.tasks import Split, TaskArgument

if TYPE_CHECKING:
    from pandas import DataFrame

# Files, each perhaps as NAME=FILE; or for each system's name, a list of its runs.
Systems = Sequence[str | os.PathLike[str]] | Mapping[str, Sequence[Predictions]]


@dataclass(frozen=True, repr=False)
class Table:
    scores: ScoreTable | None  # None for a paper's table of the data's statistics
    paper: papers.PaperTable | None = None

    def render(
        self,
        table_format: str = "text",
        *,
        digits: int | None = None,
        caption: str = "",
        label: str = "",
        transpose: bool = False,
        latex_caption: str = "",
    ) -> str:
        """Return the table as text, markdown, latex, csv or json. Unlike `caption`, `latex_caption` is not escaped."""
        if latex_caption and (caption or table_format != "latex" or not self.scores):
            raise InputError("--latex-caption takes the place of --caption, in a table of scores with --format latex.")
        if table_format not in (*FORMATS, "json"):
            raise unknown("format", table_format, (*FORMATS, "json"))
        if table_format == "json":
            return json.dumps(self.to_json(), indent=1) + "\n"
        if not re.fullmatch(r"[\w:.-]*", label, re.ASCII):
            raise InputError("A label has only letters, digits and the signs `: . - _`, as in tab:results.")
        shown = self if digits is None or not self.scores else replace(self, scores=_with_digits(self.scores, digits))
        return render(
            shown._report(table_format, caption, label or "tab:results", transpose, latex_caption), table_format
        )

    def to_json(self) -> dict[str, Any]:
        return self.scores.to_json() if self.scores else {"format": FORMAT, "figures": self._report().records}

    def to_pandas(self) -> "DataFrame":
        """A row for each figure, with the columns of the CSV."""
        return notebooks.data_frame(self._report().records)

    def plot(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Draw the intervals, as PDF, PNG or SVG by the file's name."""
        if not self.scores:
            raise InputError("This table describes the data, and has no intervals to draw. Leave out --plot.")
        plots.check_plot_output(Path(path), force=force)
        plots.plot_intervals(self.scores, Path(path), force=force)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        if not (scores := self.scores):
            return f"<Table {self._report().tables[0].title[:60]!r}>"
        sizes = f"{console.counted(len(scores.rows), 'row')}, {console.counted(len(scores.columns), 'score')}"
        return f"<Table on {scores.task} {scores.split}: {sizes}>"

    def _repr_html_(self) -> str:
        return as_html(self._report())

    def _report(
        self, table_format: str = "html", caption: str = "", label: str = "", transpose: bool = False, latex: str = ""
    ) -> Report:
        if not self.scores:
            assert self.paper
            return papers.statistics_report(self.paper, caption, label)
        if self.paper:
            caption, transpose = caption or self.paper.title, transpose != self.paper.transpose
        return table_report(self.scores, table_format, caption, label, transpose, latex)


def _with_digits(scores: ScoreTable, digits: int) -> ScoreTable:
    """Set the decimals of the scores from 0 to 100. A score on a smaller scale keeps its extra ones."""
    columns = {
        name: replace(score, digits=min(6, digits + max(0, score.digits - 2))) for name, score in scores.columns.items()
    }
    return replace(scores, columns=Columns(columns))


def table(
    systems: Systems = (),
    task: TaskArgument | None = None,
    split: str | None = None,
    *,
    metrics: str | Sequence[str] | None = None,
    subsets: str | Sequence[str] | None = None,
    baseline: str | None = None,
    paper: str | None = None,
    partial: bool = False,
    device: str = "auto",
    id_field: str | None = None,
    text_field: str | None = None,
    order: str | os.PathLike[str] | None = None,
    judge: str | os.PathLike[str] | None = None,
    by: str | Sequence[str] | None = None,
) -> Table:
    """Runs of one system are grouped. A system, or the `baseline`, may be the name of a stored baseline.

    `paper`, such as isic-1, adds its reported rows, and needs no files.
    """
    layout = papers.paper_table(paper) if paper else None
    if layout and (metrics or subsets or judge or by):
        raise InputError(
            "A paper's table has its own columns and subsets. Leave out --metrics, --subsets, --by and --judge."
        )
    if layout and layout.statistics:
        if systems:
            raise InputError(f"{paper} describes the data, and has no rows for systems. Leave out the files.")
        return Table(None, layout)
    if not systems:
        if not layout or baseline:
            raise InputError("Name some predictions files. Only --paper, without --baseline, needs none.")
        return Table(papers.with_reported(papers.from_stored(layout), layout), layout)

    given, runs = _runs_in(systems, baseline), []
    loaded = load_runs([one for _, one in given], task, split, partial, Fields(id_field, text_field, order))
    for (name, predictions), own in zip(given, loaded, strict=True):
        file = Path(predictions) if isinstance(predictions, str | os.PathLike) and not is_name(predictions) else None
        runs += [SystemRun(submission, file, name) for submission in own]
        check_pair(runs[0].submission, runs[-1].submission)
    grouped, frozen = group_runs(runs), runs[0].submission.split
    baseline = baseline and (_row_of(baseline, grouped) or baseline)
    if baseline and baseline not in grouped:
        grouped = {baseline: list(map(SystemRun, baseline_runs(baseline, frozen, grouped))), **grouped}
    slicing = slicing_by(by, frozen)
    if layout:
        metrics, subsets = layout.scores, layout.subsets
        papers.check_fits(layout, frozen.task.name, frozen.name)
    wanted = [*dict.fromkeys(words_of(subsets or WHOLE))]
    scores = tabulate(grouped, columns_for(frozen, metrics, device, judge), wanted, baseline, slicing)
    return Table(papers.with_reported(scores, layout) if layout else scores, layout)


def columns_for(
    split: Split, metrics: str | Sequence[str] | None, device: str, judge: str | os.PathLike[str] | None = None
) -> Selection:
    """Select the columns in the order asked for. A breakdown, such as by issue, comes only if it is named."""
    also = judges(judge, split)
    asked = [*words_of(metrics or split.task.spec.summary or "all"), *(metric.family for metric in also)]
    selection = select(split, asked, device, also=also)
    columns, names = selection.columns, []
    for word in asked:
        of_family = [name for metric in selection.metrics if metric.family == word for name in metric.names]
        meant = [word] if word in columns else of_family or list(columns)
        names += [name for name in meant if not columns[name].section.breakdown] or meant
    needed = [metric for metric in selection.metrics if not set(names).isdisjoint(metric.names)]
    return replace(selection, metrics=needed, names=list(dict.fromkeys(names)))


def _runs_in(systems: Systems, baseline: str | None) -> list[tuple[str | None, Predictions]]:
    """Return each run with its given name, if any. A baseline's file is added unless it is listed."""
    runs: list[tuple[str | None, Predictions]] = []
    if isinstance(systems, Mapping):
        for name, own in systems.items():
            runs += [(name, own)] if isinstance(own, str | os.PathLike | Mapping) else [(name, run) for run in own]
        return runs
    for given in [systems] if isinstance(systems, str | os.PathLike) else systems:
        name, pattern = _name_and_pattern(os.fspath(given))
        if not pattern or os.path.exists(given):  # noqa: PTH110 (pathlib raises on a long text)
            runs.append((None, given))
        else:  # the shell expands no pattern that follows a name
            runs += [(name, file) for file in ([] if Path(pattern).exists() else sorted(glob(pattern))) or [pattern]]  # noqa: PTH207
    files = {Path(str(file)).resolve() for _, file in runs}
    is_new_file = baseline and os.path.isfile(baseline) and Path(baseline).resolve() not in files  # noqa: PTH113
    return [(None, str(baseline)), *runs] if is_new_file else runs


def _name_and_pattern(given: str) -> tuple[str, str]:
    """Split NAME=PATTERN. Both may hold `=`, so the split is where existing files follow."""
    splits = [(given[:place], given[place + 1 :]) for place, sign in enumerate(given) if sign == "="]
    found = [pair for pair in splits if os.path.exists(pair[1]) or glob(pair[1])]  # noqa: PTH110, PTH207
    return (found or splits or [(given, "")])[0]


def _row_of(baseline: str, systems: Mapping[str, Sequence[SystemRun]]) -> str | None:
    """Return the name of the system that has this name, or this file."""
    if baseline in systems:
        return baseline
    for name, runs in systems.items():
        if any(run.file and run.file.resolve() == Path(baseline).resolve() for run in runs):
            return name
    return None
