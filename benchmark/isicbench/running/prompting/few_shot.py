"""Few-shot examples, from the train split."""

from collections.abc import Sequence
from typing import Any

from isicbench.errors import InputError
from isicbench.tasks import Item, Task
from isicbench.tasks.item import pictures_of


def draw_examples(task: Task[Any], uses: Sequence[str], shots: int, seed: int) -> list[tuple[Item, str]]:
    """Items of different images or posts, with their answers. There is one to spare, for a run on train itself."""
    if "train" not in task.spec.splits:
        raise InputError(f"Examples come from the train split, which {task.name} lacks. Set shots to 0.")
    train = task.split("train")
    available = {item.id: item for item in train.items(uses)}
    pairs: list[tuple[Item, str]] = []
    for unit in train.sample_order(seed):
        answered = [
            (item, text) for item in train.units[unit] if item in available and (text := train.model_answer(item))
        ]
        if answered:
            item, answer = answered[len(pairs) % len(answered)]  # so that the issues vary
            pairs.append((available[item], answer))
        if len(pairs) > shots:
            break
    if len(pairs) < shots:
        raise InputError(
            f"The train split of {task.name} has only {len(pairs):,} examples to choose from. Set fewer shots."
        )
    task.image_files.require(pictures_of(item for item, _ in pairs))
    return pairs
