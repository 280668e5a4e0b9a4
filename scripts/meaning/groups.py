"""The unit of training: texts about one post, with the credit that each should get."""

from collections.abc import Sequence
from typing import NamedTuple

from isicbench.metrics.muse.judge import CREDIT
from meaning.ratings import RatedText

_SHORT = 35  # words. Made-up texts are built from short ones, which cost less and teach the same


class Group(NamedTuple):
    """Texts about one post that are alike but for what matters. They share a step, so that their style cancels."""

    reference: str
    texts: Sequence[str]
    credits: Sequence[float]
    edits: int = 0  # how many texts, at the end, are edits of the first


def rated_group(reference: str, texts: Sequence[RatedText], edits: int = 0) -> Group:
    return Group(reference, [one.text for one in texts], [CREDIT[one.rating] for one in texts], edits)


def is_short(one: RatedText) -> bool:
    return len(one.text.split()) <= _SHORT


def is_middling(one: RatedText) -> bool:
    """Boilerplate makes such a text look like a strong model's."""
    return one.writer.startswith("bart") or one.rating == 2


def is_literal(one: RatedText) -> bool:
    """A stock complaint makes such a text look as if it had the author's attitude."""
    return one.flaw.endswith("stance") and one.rating == 1
