"""How far a text shares a reference's topic, for `meaning`."""

import re
import unicodedata
from difflib import get_close_matches

from isicbench.tasks.muse.tokens import tokenise

_WORD = re.compile(r"[^\W_]+")
_FUNCTION_WORDS = (
    "a an the this that these those such so and or but as because since if when than of to in on at by for from with "
    "about is are was were be been being am do does did has have had will would can could should not no it its i my me "
    "you your he his him she her we our they their them there what which who very really just all any some"
)
_STOCK_WORDS = frozenset([*_FUNCTION_WORDS.split(), "author", "author's", "user", "num"])
_STEM = 5  # letters
_LEAST_LIKENESS = 0.75  # difflib's ratio for one slip in a word of four letters
_SHORTEST_MISSPELT = 4  # letters; a shorter word is close to too many others


def overlap(text: str, reference: str) -> float:
    """The share of the reference's content words that the text has."""
    ours, theirs = ({word[:_STEM] for word in _content_words(one)} for one in (text, reference))
    return len(ours & theirs) / len(theirs) if theirs else 1.0


def fuzzy_overlap(text: str, reference: str) -> float:
    """The same, counting words that are misspelt, split or run together. The model reads those too."""
    ours, theirs = (_content_words(_without_accents(one)) for one in (text, reference))
    stems, letters = {word[:_STEM] for word in ours}, "".join(_WORD.findall(text.casefold()))

    def is_misspelt(word: str) -> bool:
        if len(word) < _SHORTEST_MISSPELT:
            return False
        return word[:_STEM] in letters or bool(get_close_matches(word, ours, cutoff=_LEAST_LIKENESS))

    found = {word[:_STEM] for word in theirs if word[:_STEM] in stems or is_misspelt(word)}
    return len(found) / len({word[:_STEM] for word in theirs}) if theirs else 1.0


def _content_words(text: str) -> set[str]:
    return set(tokenise(text)) - _STOCK_WORDS


def _without_accents(text: str) -> str:
    return "".join(one for one in unicodedata.normalize("NFD", text) if not unicodedata.combining(one))
