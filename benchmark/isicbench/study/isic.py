"""The ISIC paper's study: raters answer an issue's question from a caption alone."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from operator import neg
from statistics import fmean
from typing import Any, ClassVar

from scipy import stats

from isicbench.errors import InputError
from isicbench.metrics.selection import select
from isicbench.scoring.items import item_scores
from isicbench.study.blinding import blinded
from isicbench.study.choices import labels, meant
from isicbench.study.key import Key
from isicbench.study.protocol import Figures, Form, Judgements, RatingsByItem, Sizes, Study
from isicbench.support import console
from isicbench.tasks import Split, Task
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicTask
from isicbench.tasks.sampling import shuffled

NOT_ANSWERED = "not answered"
_IMAGES, _RATERS, _PER_RATER = 110, 105, 13  # the paper's


class IsicStudy(Study):
    kind = IsicTask.kind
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

    def template(self, task: Task) -> str:
        return "isic.html"

    def forms(
        self, items_of: Mapping[str, Sequence[str]], conditions: list[str], sizes: Sizes, seed: int
    ) -> list[Form]:
        counts = sorted(filter(None, map(len, items_of.values())), reverse=True)
        return _latin_square(items_of, conditions, *_fitted(counts, len(conditions), sizes), seed)

    def choices(self, split: IsicSplit, items: Sequence[str]) -> dict[str, list[str]]:
        titles = {item: _titles(split, item, split.task.values[split.issue_of(item)]) for item in items}
        return {item: [*dict.fromkeys([*own, NOT_ANSWERED])] for item, own in titles.items()}

    def choices_of(self, key: Key, item: str) -> Sequence[str]:
        return (key.choices or {})[item]

    def shown(self, key: Key, split: IsicSplit, item: str) -> dict[str, Any]:
        choices = labels(self.choices_of(key, item))
        return {"question": split.task.question(split.issue_of(item)).text, "choices": choices}

    def blinded(self, key: Key, split: IsicSplit, item: str, text: str) -> str:
        def reading(caption: str) -> frozenset[str] | None:
            with suppress(InputError):  # the task has no caption reader
                return split.task.language.claims(caption).get(split.issue_of(item))
            return None

        return blinded(text, labels(self.choices_of(key, item)), reading)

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
    """The values as choices. One may have the words of the choice for a caption that does not answer."""
    titles = (split.task.value_title(split.issue_of(item), value) for value in values)
    return [f"{title} (the caption says so)" if meant(title, [NOT_ANSWERED]) else title for title in titles]


def fisher_p(first: tuple[int, int], second: tuple[int, int]) -> float:
    """Two-sided, for two counts, each with its total."""
    return float(stats.fisher_exact([[count, total - count] for count, total in (first, second)]).pvalue)


def _fitted(counts: Sequence[int], size: int, given: Sizes) -> tuple[int, int, int]:
    """The images, the raters and the items on a form. `counts` has each image's items, the most first.

    A size that is not given is the paper's, or smaller if no other way fits.
    """
    wanted = given.units or _IMAGES, given.raters or math.ceil(_RATERS / size) * size, given.per_rater or _PER_RATER
    if not (fault := _fault(counts, size, *wanted)):
        return wanted
    # Full forms matter most, and then the number of ratings.
    options = product(
        [given.per_rater] if given.per_rater else range(_PER_RATER, 0, -1),
        [given.raters] if given.raters else range(wanted[1], 0, -size),
        [given.units] if given.units else range(min(max(_IMAGES, wanted[2]), len(counts)), 0, -1),
    )
    for per_rater, raters, images in options:
        if images * size <= raters * per_rater and not _fault(counts, size, images, raters, per_rater):
            console.warn(
                "The items are too few for the paper's sizes, so the study has "
                f"--units {images} --raters {raters} --per-rater {per_rater}."
            )
            return images, raters, per_rater
    raise InputError(f"{fault} {_nearest_sizes(counts, size, *wanted)}")


def _fault(counts: Sequence[int], size: int, images: int, raters: int, per_rater: int) -> str:
    total = math.ceil(raters / size) * per_rater
    used = min(images, total)
    rounds = math.ceil(total / used)
    if raters % size:
        return f"With {size} conditions, --raters must be a multiple of {size}, not {raters}."
    if per_rater > images:
        return f"A rater sees no image twice, so --per-rater can be at most the {images} of --units."
    if (enough := bisect_right(counts, -rounds, key=neg)) < used:
        return f"The forms need {rounds} different items of each of {used} images; {enough} images have so many."
    return ""


def _latin_square(
    items_of: Mapping[str, Sequence[str]], conditions: list[str], images: int, raters: int, per_rater: int, seed: int
) -> list[Form]:
    """Deal out the forms. As many raters as there are conditions share a block of items, in turns."""
    size = len(conditions)
    total = math.ceil(raters / size) * per_rater
    used = min(images, total)
    rounds = math.ceil(total / used)
    chosen = [items for items in items_of.values() if len(items) >= rounds][:used]
    if used < images:
        console.warn(f"The forms have room for {used} images, not {images}. For more, raise --raters or --per-rater.")
    items = [chosen[number % used][number // used] for number in range(total)]
    forms = []
    for rater in range(raters):
        order, start = shuffled(conditions, f"{seed}/block/{rater // size}"), rater // size * per_rater
        dealt = {item: order[(place + rater) % size] for place, item in enumerate(items[start : start + per_rater])}
        forms.append([(item, dealt[item]) for item in shuffled(dealt, f"{seed}/rater/{rater}")])
    return forms


def _nearest_sizes(counts: Sequence[int], size: int, images: int, raters: int, per_rater: int) -> str:
    counts = counts[:images]
    per_rater = min(per_rater, len(counts))
    blocks = min(math.ceil(raters / size), len(counts) * counts[-1] // per_rater)
    units = min(len(counts), blocks * per_rater)
    return f"These sizes work: --units {units} --raters {blocks * size} --per-rater {per_rater}"
