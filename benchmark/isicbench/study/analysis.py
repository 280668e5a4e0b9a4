"""The papers' tables from a study's ratings, and how well the automatic metrics agree with them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from scipy import stats

from isicbench.errors import InputError
from isicbench.metrics.registry import families_of
from isicbench.metrics.selection import select
from isicbench.reports.render import Grid, Report
from isicbench.scoring.items import item_scores
from isicbench.study.key import Key
from isicbench.study.protocol import Figures, Rating
from isicbench.study.studies import study_for
from isicbench.support import console
from isicbench.tasks import TaskArgument, load_task, named_task

FORMAT = 1


@dataclass(frozen=True)
class Analysis:
    study: str
    task: str
    answers: int
    missing: int
    conditions: dict[str, Figures]
    pairs: list[dict[str, Any]]  # first, second, and p
    agreement: dict[str, Figures]  # score -> rating -> Spearman's ρ
    kind: str  # of the task

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def analyse(
    key: Key, ratings: Sequence[Rating], metrics: str = "all", device: str = "auto", task: TaskArgument | None = None
) -> Analysis:
    """Compute a study's figures. A task from a folder must be given."""
    study, split = study_for(key.kind), (load_task(task) if task else named_task(key.task)).split(key.split)
    if split.digest != key.split_digest:
        raise InputError(f"The study is for another copy of {key.task}. Prepare it from the files used then.")
    rated: dict[str, dict[str, list[Rating]]] = {condition: defaultdict(list) for condition in key.texts}
    for rating in ratings:
        rated[rating.trial.condition][rating.trial.item].append(rating)
    rated = {condition: by_item for condition, by_item in rated.items() if by_item}
    texts = {condition: {item: key.texts[condition][item] for item in by_item} for condition, by_item in rated.items()}

    human = {condition: study.judgements(by_item, split) for condition, by_item in rated.items()}
    conditions = {name: study.figures(human[name], rated[name], texts[name], split) for name in rated}
    for name in (name for name in key.texts if name not in rated):
        console.warn(f"No text of {name} was rated, so it has no figures and is in no test.")
        conditions[name] = dict.fromkeys(next(iter(conditions.values()))) | {"size": 0}
    pairs = [{"first": a, "second": b, "p": study.p_value(human[a], human[b])} for a, b in combinations(rated, 2)]

    agreement: dict[str, Figures] = {}
    of_whole_units = [name for name, family in families_of(split.task).items() if not family.by_item]
    selection = select(split, metrics, device, without=of_whole_units)
    for metric in selection.metrics:
        barred = [name for name in key.controls if metric.is_among(split.task.control(name).without)]
        scored = {condition: item_scores(metric, own) for condition, own in texts.items() if condition not in barred}
        for name in (name for name in metric.names if name in selection.names):
            agreement[name] = {
                kind: _spearman(
                    [
                        (own[item][name], rating)
                        for condition, own in scored.items()
                        for item, rating in human[condition][kind].items()
                        if item in own
                    ]
                )
                for kind in next(iter(human.values()))
            }
    whole = sum(map(study.is_whole, ratings))
    return Analysis(key.study, key.task, whole, len(key.trials) - whole, conditions, pairs, agreement, key.kind)


def _spearman(pairs: Sequence[tuple[float, float]]) -> float | None:
    sides = list(zip(*pairs, strict=True))
    return float(stats.spearmanr(*sides).statistic) if pairs and all(len(set(side)) > 1 for side in sides) else None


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
