"""The scores that a system was trained against. A learned one no longer ranks it."""

from collections.abc import Sequence

from isicbench.errors import unknown
from isicbench.metrics.registry import families_of, family_with
from isicbench.tasks import Task

REWARD_PREFIX = "isicbench_"  # with a score's name, it names a reward function in a trainer's logs


def learned_rewards(task: Task, declared: Sequence[str] | None) -> list[str]:
    """Return those of the declared scores that a model gives. A name that is no score is refused."""
    learned = []
    for score in declared or ():
        if not (family := family_with(task, score)):
            choices = [column.name for one in families_of(task).values() for column in one.columns]
            raise unknown("score in trained_against", score, choices)
        learned += [] if family.lexical else [score]
    return learned
