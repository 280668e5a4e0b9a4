"""`isicbench.reward`: a task's score as a reward function for TRL."""

from collections.abc import Mapping, Sequence
from typing import Any

from isicbench.errors import InputError, unknown
from isicbench.metrics.registry import families_of, family_with
from isicbench.metrics.selection import main_scores
from isicbench.scoring.items import ItemScorer
from isicbench.scoring.training_rewards import REWARD_PREFIX, learned_rewards
from isicbench.submissions.records import submittable_answer
from isicbench.support import console
from isicbench.tasks import Task, TaskArgument, load_task

_SPLITS = ("train", "val")


class Reward:
    """Called as TRL calls a reward function. The data set's column `id` says which item a completion is for."""

    def __init__(self, task: Task, splits: Sequence[str], score: str, device: str) -> None:
        self.__name__ = REWARD_PREFIX + score
        self._task, self._splits, self._score, self._device = task, splits, score, device
        self._ids = {name: frozenset(task.split(name).ids) for name in splits}
        self._scorers: dict[str, ItemScorer] = {}
        column = self._scorer(splits[0]).selection.columns[score]  # a missing model is reported before training starts
        self._scale = -100 if column.lower_is_better else 100

    def __call__(self, prompts: Any = None, completions: Sequence[Any] = (), **columns: Any) -> list[float | None]:
        """Return each completion's score over 100, negated if lower is better. It is None for an item without gold."""
        ids = columns.get("id")
        if isinstance(ids, str) or ids is None:
            raise InputError(
                "The reward needs each completion's item, in a column named id. Keep that column of "
                "`isicbench data export --format messages`, and leave remove_unused_columns off."
            )
        if len(ids) != len(completions):
            raise InputError(f"There are {len(completions):,} completions and {len(ids):,} ids. Give an id for each.")
        named = columns["split"] if "split" in columns else [None] * len(ids)
        splits = [self._split_of(str(item), name) for item, name in zip(ids, named, strict=True)]
        rewards: list[float | None] = [None] * len(ids)
        for split in set(splits):
            places = [place for place, own in enumerate(splits) if own == split]
            scores = self._scorer(split).scores([(str(ids[place]), _answer(completions[place])) for place in places])
            for place, own in zip(places, scores, strict=True):
                rewards[place] = own[self._score] / self._scale + 0.0 if own else None
        return rewards

    def __repr__(self) -> str:
        return f"<Reward {self._score} on {self._task.name} {' and '.join(self._splits)}>"

    def _scorer(self, split: str) -> ItemScorer:
        if split not in self._scorers:
            self._scorers[split] = ItemScorer(self._task.split(split), [self._score], self._device)
        return self._scorers[split]

    def _split_of(self, item: str, named: str | None) -> str:
        if named is not None and named not in self._splits:
            raise _no_reward(self._task, named, self._splits)
        holders = [name for name in self._splits if item in self._ids[name] and named in (None, name)]
        if named is None and item in self._test_ids():  # a user's tables may number each split's rows from 1
            holders.append("test")
        if holders == ["test"]:
            raise _no_reward(self._task, "test", self._splits)
        if not holders:
            raise InputError(f"{item} is no item of {self._task.name} {named or ' or '.join(self._splits)}.")
        if holders[1:] and len(self._splits) > 1:
            raise InputError(f"{item} is an id in {' and '.join(holders)}. Add a column named split to the data set.")
        return holders[0]

    def _test_ids(self) -> frozenset[str]:
        if "test" not in self._ids:
            self._ids["test"] = frozenset(self._task.split("test").ids)
        return self._ids["test"]


def reward(task: TaskArgument, split: str | None = None, *, score: str | None = None, device: str = "auto") -> Reward:
    """Return a reward function for train and val, or for the one `split`. `score` is by default the one that ranks."""
    chosen = load_task(task)
    offered = [name for name in _SPLITS if name in chosen.spec.splits]
    if (split and split not in offered) or not offered:
        raise _no_reward(chosen, split or "test", offered)
    if not (score := score or next(iter(main_scores(chosen)), None)):
        raise InputError(f"No score ranks {chosen.name}. Name the reward's, as in score=NAME.")
    if score not in (scores := _scores_of_one_text(chosen, score)):
        raise unknown(f"score for a reward on {chosen.name}", score, scores)
    function = Reward(chosen, [split] if split else offered, score, device)
    if learned_rewards(chosen, [score]):
        console.note(
            f"{score} is a learned score, which will not rank a model that is trained against it. "
            f"Declare that when you run the model, with --trained-against {score}."
        )
    return function


def _scores_of_one_text(task: Task, asked: str) -> list[str]:
    """Return the scores that say of a single text whether it is better, with the family of the one asked for."""
    families = dict.fromkeys(filter(None, [*families_of(task).values(), family_with(task, asked)]))
    return [
        column.name
        for family in families
        for column in family.columns
        if family.by_item and column.has_best and column.name not in family.of_several_texts
    ]


def _no_reward(task: Task, split: str, offered: Sequence[str]) -> InputError:
    if split != "test":
        return unknown(f"split for a reward on {task.name}", split, offered)
    choices = f"Choose from: {', '.join(offered)}." if offered else f"Give {task.name} a train split."
    return InputError(f"There is no reward on test, since training on it would void its scores. {choices}")


def _answer(completion: Any) -> str:
    """Return the answer in a string or in a conversation's last turn, as `score` would read it."""
    if isinstance(completion, Sequence) and completion and isinstance(completion[-1], Mapping):
        content = completion[-1].get("content") or ""
        completion = content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
    if not isinstance(completion, str):
        raise InputError(f"A completion is a string or a list of messages, not a {type(completion).__name__}.")
    return submittable_answer(completion)
