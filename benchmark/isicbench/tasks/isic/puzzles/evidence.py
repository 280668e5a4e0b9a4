"""What the puzzle builder knows of each image: which properties it surely has, surely lacks, or may have.

Shapes: I images, P properties. A property is an issue with one of its values.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from isicbench.tasks.isic.split import Labels

Property = tuple[str, str]
Mask = NDArray[np.bool_]

_RARE_IN_SPECIES = 15  # percent


@dataclass(frozen=True)
class Evidence:
    images: Sequence[str]
    properties: Sequence[Property]
    belief: NDArray[np.int8]  # (I, P) in whole percent, so that every machine builds the same puzzles
    has: Mask  # (I, P)
    lacks: Mask  # (I, P)
    askable: Mask  # (I, P) it may be the answer where the image is the target
    species: NDArray[np.int64]  # (I,) images with one number look alike


def from_labels(labels: Labels) -> Evidence:
    """Labels that are taken at their word. An image without one for an issue may have any of its values."""
    images, properties = sorted(labels), _shared_properties(labels)
    labelled, known = _matrices(images, properties, labels)
    belief = np.where(known, 100 * labelled, _percent(labelled, known)).astype(np.int8)
    return Evidence(images, properties, belief, labelled, known & ~labelled, labelled, np.arange(len(images)))


def from_agreement(images: Sequence[str], labels: Labels, claimed: Labels, species: Mapping[str, str]) -> Evidence:
    """Noisy labels, which count where an image's species and its captions agree with them.

    `labels` may hold further images, which give better rates for the species.
    """
    everyone, properties = sorted(labels), _shared_properties(labels)
    numbers = np.unique([species[image] for image in everyone], return_inverse=True)[1]
    labelled, known = _matrices(everyone, properties, labels)
    rates = np.stack([_percent(labelled[numbers == one], known[numbers == one]) for one in range(numbers.max() + 1)])

    rows = np.searchsorted(everyone, images)
    labelled, known, rate = labelled[rows], known[rows], rates[numbers[rows]]
    in_caption, _ = _matrices(images, properties, claimed)
    has = labelled & (rate > 50) & in_caption
    lacks = known & ~labelled & (rate <= _RARE_IN_SPECIES) & ~in_caption
    belief = np.where(known, (100 * labelled + rate) // 2, rate).astype(np.int8)
    # A caption would name an image's most striking property without any partition, so that one is never asked.
    surprise = len(images) * belief.astype(int) - belief.sum(0, dtype=int)
    askable = has & (np.arange(len(properties)) != surprise.argmax(1)[:, None])
    return Evidence(images, properties, belief, has, lacks, askable, numbers[rows])


def _shared_properties(labels: Labels) -> list[Property]:
    """One that a single image has can be neither an answer nor a rival."""
    counts = Counter((issue, value) for own in labels.values() for issue in own for value in own[issue])
    return sorted(one for one, count in counts.items() if count > 1)


def _matrices(images: Sequence[str], properties: Sequence[Property], labels: Labels) -> tuple[Mask, Mask]:
    """Whether an image has each property, and whether it has any value for that property's issue."""
    shape = len(images), len(properties)
    given = [labels[image] for image in images]
    labelled = np.fromiter((value in own.get(issue, ()) for own in given for issue, value in properties), bool)
    known = np.fromiter((bool(own.get(issue)) for own in given for issue, _ in properties), bool)
    return labelled.reshape(shape), known.reshape(shape)


def _percent(labelled: Mask, known: Mask) -> NDArray[np.int64]:
    return np.asarray(100 * labelled.sum(0) // np.maximum(1, known.sum(0)))
