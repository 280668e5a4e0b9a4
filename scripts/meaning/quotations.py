"""Placeholders for the words that a text takes from MORE, so that the ratings' file holds none of the data set.

`{caption 3-7}` stands for those words of the post's caption, counted from 0, and `{reference 3-7}` likewise.
`{reference of ID}` is the whole reference of another post.
"""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher

from isicbench.tasks.muse.split import Post

SHORTEST_QUOTATION = 4  # words

_WORD = re.compile(r"\w+")
_PLACEHOLDER = re.compile(r"\{(caption|reference) (?:(\d+)-(\d+)|of (\w+))\}")


def with_placeholders(text: str, post: Post, posts: Mapping[str, Post]) -> str:
    """`filled` undoes it, except that quoted words come back in the data set's case."""
    if other := next((other for other in posts.values() if other.explanation == text), None):
        return f"{{reference of {other.id}}}"
    words = list(_WORD.finditer(text))
    left, quoted = [word[0].lower() for word in words], dict[int, tuple[str, int]]()
    for part, source in _parts(post).items():
        theirs = [word.lower() for word in _WORD.findall(source)]
        while (run := SequenceMatcher(None, left, theirs, False).find_longest_match()).size >= SHORTEST_QUOTATION:
            quoted |= {run.a + step: (part, run.b + step) for step in range(run.size)}
            left[run.a : run.a + run.size] = [""] * run.size
    for number, (part, place) in sorted(quoted.items(), reverse=True):
        text = f"{text[: words[number].start()]}{{{part} {place}-{place}}}{text[words[number].end() :]}"
    return re.sub(r"\{(caption|reference) \d+-\d+\}(?: \{\1 \d+-\d+\})+", _joined, text)


def filled(text: str, post: Post, posts: Mapping[str, Post]) -> str:
    def words(placeholder: re.Match[str]) -> str:
        part, first, last, other = placeholder.groups()
        if other:
            return posts[other].explanation
        return " ".join(_WORD.findall(_parts(post)[part])[int(first) : int(last) + 1])

    return _PLACEHOLDER.sub(words, text)


def _parts(post: Post) -> dict[str, str]:
    return {"caption": post.caption, "reference": post.explanation}


def _joined(row: re.Match[str]) -> str:
    """A row of one-word placeholders, with each run of neighbouring words as one."""
    spans: list[list[int]] = []
    for place in map(int, re.findall(r"(\d+)-", row[0])):
        if spans and spans[-1][1] == place - 1:
            spans[-1][1] = place
        else:
            spans.append([place, place])
    return " ".join(f"{{{row[1]} {first}-{last}}}" for first, last in spans)
