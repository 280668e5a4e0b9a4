"""Answers that skip a part of the puzzle, which show that `solved` needs all of it."""

import pkgutil
from collections import Counter
from collections.abc import Callable

import numpy as np

from isicbench.tasks.base import Control
from isicbench.tasks.isic.controls import CONTROLS as ISIC_CONTROLS
from isicbench.tasks.isic.puzzles.split import PuzzleSplit
from isicbench.tasks.sealing import sealed_id

_LISTENER = "isicbench_systems.isic.listener_controls"
_NEIGHBOURS = 15


def oracle(split: PuzzleSplit) -> dict[str, str]:
    return {item: split.model_answer(item) for item in split.ids}


def commonest_answer(split: PuzzleSplit) -> dict[str, str]:
    return dict.fromkeys(split.ids, Counter(oracle(split).values()).most_common(1)[0][0])


def names_only(split: PuzzleSplit) -> dict[str, str]:
    """The commonest answer among the puzzles that look most alike without any pixel.

    It goes by their order, their sizes and how often their images recur, which the files' sizes would tell. A script
    would have to learn from train. This is given the answers of the split's other targets.
    """
    puzzles, answers = [split.puzzles[item] for item in split.ids], list(oracle(split).values())
    shown = Counter(image for one in puzzles for image in (*one.cell, *one.distractors))
    in_a_cell = Counter(image for one in puzzles for image in one.cell)
    order = np.argsort(np.argsort([sealed_id(split.task.name, item) for item in split.ids]))
    features = np.array(
        [
            [place, len(one.cell), len(one.distractors)]
            + [
                sum(counts[image] for image in side)
                for counts in (shown, in_a_cell)
                for side in (one.cell, one.distractors)
            ]
            for place, one in zip(order, puzzles, strict=True)
        ]
    )
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in features.T])
    texts = {}
    for item, puzzle, own in zip(split.ids, puzzles, ranks, strict=True):
        distances = np.square(ranks - own).sum(1)
        nearest = np.argsort(distances, kind="stable")[: _NEIGHBOURS + len(split.units[puzzle.target])]
        votes = Counter(answers[other] for other in nearest if puzzles[other].target != puzzle.target)
        texts[item] = votes.most_common(1)[0][0] if votes else ""
    return texts


def _of_the_listener(name: str) -> Callable[[PuzzleSplit], dict[str, str]]:
    return lambda split: pkgutil.resolve_name(f"{_LISTENER}:{name}")(split)


CONTROLS = {
    "commonest_answer": Control("The commonest answer, whatever the puzzle.", (), commonest_answer),
    "describe_all": ISIC_CONTROLS["describe_all"],
    "no_partition": Control(
        "The listener speaker, shown the target alone.",
        ("image",),
        _of_the_listener("no_partition"),
        runs_a_system=True,
    ),
    "wrong_partition": Control(
        "The listener speaker, shown the target with another puzzle's partition.",
        ("image",),
        _of_the_listener("wrong_partition"),
        runs_a_system=True,
    ),
    "names_only": Control("A guess from the files' names, sizes and order, without any pixel.", (), names_only),
    "oracle": Control("The answer.", ("issue-name",), oracle),
}
