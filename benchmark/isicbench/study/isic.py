"""The ISIC paper's study: raters answer an issue's question from a caption alone."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, ClassVar

import regex
from scipy import stats

from isicbench.errors import InputError
from isicbench.metrics.selection import select
from isicbench.scoring.items import item_scores
from isicbench.study.key import Key
from isicbench.study.protocol import Figures, Form, Judgements, RatingsByItem, Sizes, Study
from isicbench.support import console
from isicbench.tasks import Split
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicTask
from isicbench.tasks.sampling import shuffled

NOT_ANSWERED = "not answered"
_IMAGES, _RATERS, _PER_RATER = 110, 105, 13  # the paper's
_PUNCTUATION = regex.compile(r"(?!(?<=\w)[-']\w|(?<=\d)[.,:/]\d|[%&])[\p{P}`]")  # but not within words and numbers


class IsicStudy(Study):
    kind = IsicTask.kind
    template = "isic.html"
    fields = ("answer",)
    tables: ClassVar = {
        "Captions that answer the question, in % (Table 4)": {
            "answered": ".1f",
            "size": "d",
            "correct": ".1f",
            "labelled": "d",
        },
        "The classifier's agreement with the raters, in % (Table 5)": {"classifier_accuracy": ".1f", "classified": "d"},
    }
    test_title = "Fisher's exact test on answered"

    def forms(
        self, items_of: Mapping[str, Sequence[str]], conditions: list[str], sizes: Sizes, seed: int
    ) -> list[Form]:
        raters = sizes.raters or math.ceil(_RATERS / len(conditions)) * len(conditions)
        return _latin_square(items_of, conditions, sizes.units or _IMAGES, raters, sizes.per_rater or _PER_RATER, seed)

    def choices(self, split: IsicSplit, items: Sequence[str]) -> dict[str, list[str]]:
        titles = {item: _titles(split, item, split.task.values[split.issue_of(item)]) for item in items}
        return {item: [*dict.fromkeys([*own, NOT_ANSWERED])] for item, own in titles.items()}

    def choices_of(self, key: Key, item: str) -> Sequence[str]:
        return (key.choices or {})[item]

    def shown(self, key: Key, split: IsicSplit, item: str) -> dict[str, Any]:
        choices = [choice.replace("_", " ") for choice in self.choices_of(key, item)]
        return {"question": split.task.question(split.issue_of(item)).text, "choices": choices}

    def blinded(self, text: str) -> str:
        """Remove capitals and punctuation, which would tell people's captions from a speaker's."""
        return " ".join(_PUNCTUATION.sub(" ", text.lower().replace("’", "'")).split())

    def judgements(self, by_item: RatingsByItem, split: IsicSplit) -> Judgements:
        choices = {item: own[0].choice for item, own in by_item.items()}  # an item has one rater
        true = {item: _titles(split, item, split.answer_key(item)["values"] or ()) for item in choices}
        return {
            "answered": {item: choice != NOT_ANSWERED for item, choice in choices.items()},
            "correct": {item: choice in true[item] for item, choice in choices.items() if true[item]},
        }

    def figures(self, human: Judgements, by_item: RatingsByItem, texts: Mapping[str, str], split: Split) -> Figures:
        # For one item, these two say whether the task's reader finds its issue addressed.
        score = "alignment_r" if "alignment" in split.task.spec.metrics else "answered"
        read = item_scores(select(split, score).metrics[0], texts)
        agrees = {item: (own[score] > 0) == human["answered"][item] for item, own in read.items()}
        kinds: dict[str, Mapping[str, float]] = {**human, "classifier_accuracy": agrees}
        shares = {kind: 100 * fmean(values.values()) if values else None for kind, values in kinds.items()}
        return {"size": len(texts), **shares, "labelled": len(human["correct"]), "classified": len(agrees)}

    def p_value(self, first: Judgements, second: Judgements) -> float:
        one, other = ((int(sum(side["answered"].values())), len(side["answered"])) for side in (first, second))
        return fisher_p(one, other)


def _titles(split: IsicSplit, item: str, values: Sequence[str]) -> list[str]:
    return [split.task.value_title(split.issue_of(item), value) for value in values]


def fisher_p(first: tuple[int, int], second: tuple[int, int]) -> float:
    """Two-sided, for two counts, each with its total."""
    return float(stats.fisher_exact([[count, total - count] for count, total in (first, second)]).pvalue)


def _latin_square(
    items_of: Mapping[str, Sequence[str]], conditions: list[str], images: int, raters: int, per_rater: int, seed: int
) -> list[Form]:
    """Deal out the forms. As many raters as there are conditions share a block of items, in turns."""
    size = len(conditions)
    total = math.ceil(raters / size) * per_rater
    used = min(images, total)
    rounds = math.ceil(total / used)
    chosen = [items for items in items_of.values() if len(items) >= rounds][:used]
    fault = ""
    if raters % size:
        fault = f"With {size} conditions, --raters must be a multiple of {size}, not {raters}."
    elif per_rater > images:
        fault = f"A rater sees no image twice, so --per-rater can be at most the {images} of --units."
    elif len(chosen) < used:
        fault = f"The forms need {rounds} different items of each of {used} images; {len(chosen)} images have so many."
    if fault:
        raise InputError(f"{fault} {_nearest_sizes(items_of, size, images, raters, per_rater)}")
    if used < images:
        console.warn(f"The forms have room for {used} images, not {images}. For more, raise --raters or --per-rater.")
    items = [chosen[number % used][number // used] for number in range(total)]
    forms = []
    for rater in range(raters):
        order, start = shuffled(conditions, f"{seed}/block/{rater // size}"), rater // size * per_rater
        dealt = {item: order[(place + rater) % size] for place, item in enumerate(items[start : start + per_rater])}
        forms.append([(item, dealt[item]) for item in shuffled(dealt, f"{seed}/rater/{rater}")])
    return forms


def _nearest_sizes(items_of: Mapping[str, Sequence[str]], size: int, images: int, raters: int, per_rater: int) -> str:
    counts = sorted(filter(None, map(len, items_of.values())), reverse=True)[:images]
    per_rater = min(per_rater, len(counts))
    blocks = min(math.ceil(raters / size), len(counts) * counts[-1] // per_rater)
    units = min(len(counts), blocks * per_rater)
    return f"These sizes work: --units {units} --raters {blocks * size} --per-rater {per_rater}"
