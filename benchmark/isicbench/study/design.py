"""Choosing the items, and dealing them out to raters. Every draw comes from the seed."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from isicbench.errors import InputError
from isicbench.scoring.comparison import check_pair
from isicbench.scoring.controls import control_submission
from isicbench.study.key import NOT_ANSWERED, Key, Trial
from isicbench.submissions.submission import Submission
from isicbench.tasks.drawing import shuffled
from isicbench.tasks.isic.split import IsicSplit

# The papers' sizes.
_IMAGES, _ISIC_RATERS, _PER_RATER = 110, 105, 13
_POSTS, _MUSE_RATERS = 50, 25

_Form = list[tuple[str, str]]  # (item, condition), in the order shown


def design(
    systems: Sequence[Submission],
    controls: Sequence[str],
    units: int | None,
    raters: int | None,
    per_rater: int | None,
    seed: int,
) -> Key:
    submissions = [*systems, *(control_submission(systems[0].split, name) for name in controls)]
    split, conditions = submissions[0].split, [submission.system for submission in submissions]
    for other in submissions[1:]:
        check_pair(submissions[0], other)
    if repeated := [name for name, count in Counter(conditions).items() if count > 1]:
        raise InputError(f"Two conditions are named {repeated[0]}. Set `system` in each file's header.")
    shared = {
        unit: shuffled([item for item in split.units[unit] if all(item in s.texts for s in submissions)], str(seed))
        for unit in shuffled(split.units, str(seed))
    }
    choices = None
    if isinstance(split, IsicSplit):
        raters = raters or math.ceil(_ISIC_RATERS / len(conditions)) * len(conditions)
        forms = _latin_square(shared, conditions, units or _IMAGES, raters, per_rater or _PER_RATER, seed)
        values = {item: split.task.values[item.rpartition("#")[2]] for form in forms for item, _ in form}
        choices = {item: [*dict.fromkeys([*own, NOT_ANSWERED])] for item, own in values.items()}
    elif per_rater:
        raise InputError("For MuSE every rater sees every post, so leave out --per-rater and set --units.")
    else:
        forms = _everyone_rates_all([post for post, ids in shared.items() if ids], conditions, units, raters, seed)

    trials = [
        Trial(f"r{rater:03d}-{place:03d}", f"r{rater:03d}", item, condition)
        for rater, form in enumerate(forms, 1)
        for place, (item, condition) in enumerate(form, 1)
    ]
    items = sorted({trial.item for trial in trials})
    texts = {one.system: {item: one.texts[item] for item in items} for one in submissions}
    return Key(split.task.name, split.name, split.digest, seed, texts, choices, trials, list(controls))


def _latin_square(
    items_of: Mapping[str, Sequence[str]], conditions: list[str], images: int, raters: int, per_rater: int, seed: int
) -> list[_Form]:
    """As many raters as there are conditions share a block of items, and each item goes round them."""
    size = len(conditions)
    if raters % size:
        raise InputError(f"With {size} conditions, --raters must be a multiple of {size}, not {raters}.")
    if per_rater > images:
        raise InputError(f"A rater sees no image twice, so --per-rater can be at most the {images} of --units.")
    total = raters // size * per_rater
    images = min(images, total)
    rounds = math.ceil(total / images)
    chosen = [items for items in items_of.values() if len(items) >= rounds][:images]
    if len(chosen) < images:
        raise InputError(
            f"The design needs {images} images with {rounds} items each, and the files share {len(chosen)} such. "
            "Change --units, or lower --raters or --per-rater."
        )
    items = [chosen[number % images][number // images] for number in range(total)]
    forms = []
    for rater in range(raters):
        order, start = shuffled(conditions, f"{seed}/block/{rater // size}"), rater // size * per_rater
        dealt = {item: order[(place + rater) % size] for place, item in enumerate(items[start : start + per_rater])}
        forms.append([(item, dealt[item]) for item in shuffled(dealt, f"{seed}/rater/{rater}")])
    return forms


def _everyone_rates_all(
    posts: list[str], conditions: list[str], count: int | None, raters: int | None, seed: int
) -> list[_Form]:
    if count and count > len(posts):
        raise InputError(f"The files share {len(posts)} posts, so --units can be at most that.")
    return [
        [
            (post, condition)
            for post in shuffled(posts[: count or _POSTS], f"{seed}/rater/{rater}")
            for condition in shuffled(conditions, f"{seed}/rater/{rater}/{post}")
        ]
        for rater in range(raters or _MUSE_RATERS)
    ]
