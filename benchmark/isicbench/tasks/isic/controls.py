"""Captions made without a model, which show what the ISIC metrics reward."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from isicbench.tasks.base import Control
from isicbench.tasks.isic.split import IsicSplit


def _stating(split: IsicSplit, choose: Callable[[str, str], Sequence[str]]) -> dict[str, str]:
    describe = split.task.describe
    return {item: describe({issue: choose(image, issue)}) for item, image, issue in split.pairs()}


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda value: (-counts[value], value))[:1]


def _value_counts(split: IsicSplit) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {issue: Counter() for issue in split.task.values}
    for labels in split.labels.values():
        for issue, values in labels.items():
            counts[issue].update(values)
    return counts


def blind_template(split: IsicSplit) -> dict[str, str]:
    commonest = {issue: _commonest(counts) for issue, counts in _value_counts(split).items()}
    return _stating(split, lambda image, issue: commonest[issue])


def hedge(split: IsicSplit) -> dict[str, str]:
    return _stating(split, lambda image, issue: split.task.values[issue])


def describe_all(split: IsicSplit) -> dict[str, str]:
    captions = {image: split.task.describe(split.labels.get(image, {})) for image in split.units}
    return {item: captions[image] for item, image, _ in split.pairs()}


def species_prior(split: IsicSplit) -> dict[str, str]:
    overall = _value_counts(split)
    by_species: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for image, labels in split.labels.items():
        for issue, values in labels.items():
            by_species[split.task.species(image), issue].update(values)

    def choose(image: str, issue: str) -> list[str]:
        others = by_species[split.task.species(image), issue] - Counter(split.true_values(image, issue))
        return _commonest(others or overall[issue])

    return _stating(split, choose)


def human(split: IsicSplit) -> dict[str, str]:
    return {item: split.captions(image)[0] for item, image, _ in split.pairs()}


def oracle(split: IsicSplit) -> dict[str, str]:
    return _stating(split, lambda image, issue: list(filter(None, [split.picked_value(image, issue)])))


_NAMED = ("issue-name",)

CONTROLS = {
    "blind_template": Control("The issue's commonest value, without seeing the image.", _NAMED, blind_template),
    "hedge": Control("Every possible value of the issue.", _NAMED, hedge),
    "describe_all": Control("Every true value of the image, whatever the issue.", (), describe_all),
    "species_prior": Control("The commonest value among the species' other images.", _NAMED, species_prior),
    # Its text is one of the references.
    "human": Control("The image's first human caption, whatever the issue.", (), human, without=("references",)),
    "oracle": Control("The true value that the value partition picked.", _NAMED, oracle),
}
