"""Choosing the items, and dealing them out to raters. Every draw comes from the seed."""

from collections import Counter
from collections.abc import Sequence

from isicbench.errors import InputError
from isicbench.scoring.comparison import check_pair
from isicbench.scoring.scorer import control_submission
from isicbench.study.key import Key, Trial
from isicbench.study.protocol import Sizes
from isicbench.study.studies import study_for
from isicbench.submissions.submission import Submission
from isicbench.tasks.sampling import shuffled


def design(systems: Sequence[Submission], controls: Sequence[str], sizes: Sizes, seed: int) -> Key:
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
    if not any(shared.values()):
        raise InputError("The files have no item in common. Run the systems on the same items.")
    study = study_for(split.task.kind)
    forms = study.forms(shared, conditions, sizes, seed)
    trials = [
        Trial(f"r{rater:03d}-{place:03d}", f"r{rater:03d}", item, condition)
        for rater, form in enumerate(forms, 1)
        for place, (item, condition) in enumerate(form, 1)
    ]
    items = sorted({trial.item for trial in trials})
    texts = {one.system: {item: one.texts[item] for item in items} for one in submissions}
    choices = study.choices(split, items)
    return Key(split.task.name, split.name, split.digest, seed, texts, choices, trials, list(controls), study.kind)
