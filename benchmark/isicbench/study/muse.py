"""The MuSE paper's study: raters judge each explanation's adequacy and fluency."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from isicbench.data.pictures import Picture
from isicbench.errors import InputError
from isicbench.scoring.statistics import randomisation_p
from isicbench.study.key import Key, Trial
from isicbench.study.protocol import Figures, Form, Judgements, Rating, RatingsByItem, Sizes, Study
from isicbench.support import console
from isicbench.tasks import Split, Task
from isicbench.tasks.muse.task import MuseTask
from isicbench.tasks.sampling import shuffled

ADEQUACY = {"justify": 1.0, "weakly justify": 0.66, "somewhat related": 0.33, "not related": 0.0}
_POSTS, _RATERS = 50, 25  # the paper's
_FLUENCY_BINS = 5


class MuseStudy(Study):
    kind = MuseTask.kind
    fields = ("adequacy", "fluency")
    tables: ClassVar = {
        "Mean ratings (Table 5a)": {"adequacy": ".2f", "fluency": ".2f", "size": "d"},
        "Majority votes on adequacy, in % (Table 5b)": {f"majority_{one.replace(' ', '_')}": ".1f" for one in ADEQUACY},
        "Fleiss' kappa (Table 5c)": {"kappa_adequacy": ".3f", "kappa_fluency": ".3f", "kappa_size": "d"},
    }
    test_title = "Paired test on adequacy, over posts"

    def template(self, task: Task) -> str:
        return "own_explanations.html" if task.spec.folder else "muse.html"

    def forms(
        self, items_of: Mapping[str, Sequence[str]], conditions: list[str], sizes: Sizes, seed: int
    ) -> list[Form]:
        posts = [post for post, items in items_of.items() if items]
        if sizes.per_rater:
            raise InputError("Here every rater sees every post, so leave out --per-rater and set --units.")
        if sizes.units and sizes.units > len(posts):
            raise InputError(f"The files share {len(posts)} posts, so --units can be at most that.")
        if not sizes.units and len(posts) < _POSTS:
            console.warn(f"The files share {len(posts)} posts, so the study has those, and not the paper's {_POSTS}.")
        return [
            [
                (post, condition)
                for post in shuffled(posts[: sizes.units or _POSTS], f"{seed}/rater/{rater}")
                for condition in shuffled(conditions, f"{seed}/rater/{rater}/{post}")
            ]
            for rater in range(sizes.raters or _RATERS)
        ]

    def choices_of(self, key: Key, item: str) -> Sequence[str]:
        return list(ADEQUACY)

    def shown(self, key: Key, split: Split, item: str) -> dict[str, Any]:
        references = split.references(item)
        if split.task.spec.folder:  # a line each, so that a crowd table's columns are the same for every item
            references = [" ".join(reference.split()) for reference in references]
        return {"caption": split.source(item), "reference": "\n".join(references), "choices": list(ADEQUACY)}

    def picture(self, split: Split, item: str) -> Picture:
        return split.picture_of(item)

    def rating(self, trial: Trial, choice: str | None, others: Sequence[str]) -> Rating:
        if not others[0]:
            return Rating(trial, choice)
        with suppress(ValueError):
            if 0 <= (fluency := float(others[0].replace(",", "."))) <= 1:
                return Rating(trial, choice, fluency)
        raise ValueError(f"the fluency {console.shorten(others[0])} of {trial.id} is not a number from 0 to 1.")

    def judgements(self, by_item: RatingsByItem, split: Split) -> Judgements:
        return {
            "adequacy": {
                item: fmean(map(ADEQUACY.__getitem__, own)) for item, own in _given(by_item, "choice").items()
            },
            "fluency": {item: fmean(own) for item, own in _given(by_item, "fluency").items()},
        }

    def figures(self, human: Judgements, by_item: RatingsByItem, texts: Mapping[str, str], split: Split) -> Figures:
        choices, fluencies = (list(_given(by_item, part).values()) for part in ("choice", "fluency"))
        bins = [[min(_FLUENCY_BINS - 1, int(one * _FLUENCY_BINS + 1e-9)) for one in own] for own in fluencies]
        majority = dict.fromkeys(ADEQUACY, 0.0)
        for counts in map(Counter, choices):
            winners = [choice for choice, count in counts.items() if count == max(counts.values())]
            for choice in winners:  # a tie is shared
                majority[choice] += 100 / len(winners) / len(choices)
        return {
            "size": len(by_item),
            **{kind: fmean(values.values()) if values else None for kind, values in human.items()},
            **{
                f"majority_{choice.replace(' ', '_')}": share if choices else None for choice, share in majority.items()
            },
            "kappa_adequacy": fleiss_kappa(choices),
            "kappa_fluency": fleiss_kappa(bins),
            "kappa_size": sum(len(own) == max(map(len, choices)) for own in choices),
        }

    def p_value(self, first: Judgements, second: Judgements) -> float | None:
        if not (posts := sorted(first["adequacy"].keys() & second["adequacy"].keys())):
            return None
        one, other = (np.array([[side["adequacy"][post]] for post in posts]) for side in (first, second))
        return randomisation_p(one, other, lambda sums: {"sum": sums[..., 0]})["sum"]


def _given(by_item: RatingsByItem, part: str) -> dict[str, list[Any]]:
    """One part of each item's ratings, for the items that got it from anyone."""
    found = {item: [rating.parts[part] for rating in own if part in rating.parts] for item, own in by_item.items()}
    return {item: own for item, own in found.items() if own}


def fleiss_kappa(votes: Sequence[Sequence[object]]) -> float | None:
    """Return Fleiss' kappa from each item's votes. Items with fewer votes than the most are left out."""
    from statsmodels.stats import inter_rater

    complete = [Counter(own) for own in votes if len(own) == max(map(len, votes))]
    categories = {category for counts in complete for category in counts}
    if len(categories) < 2 or complete[0].total() < 2:
        return None
    return float(inter_rater.fleiss_kappa([[counts[category] for category in categories] for counts in complete]))
