"""Nouns such as "crow". One that a caption never calls the target by means another image."""

import re
from collections.abc import Callable, Collection, Iterator

_WORD = re.compile(r"[a-z]+")
_PLURAL = re.compile(r"(?:(?<=ch)e|(?<=s[hs])e)?s$")
# These are matched against the text before such a noun.
_CALLED = re.compile(r"(?:\btarget\b[^.;\n]{0,60}|\bthis\b[^.;\n]{0,40}|\b(?:is|'s|like|be) an? [\w*' -]{0,40})\Z")
_COMPARED_WITH = re.compile(
    r"\b(?:from|than|unlike|(?:contrast|compared|confuse \w+) (?:to|with)|whereas|where|while|on the) "
    r"(?:(?!(?:is|has|are|this|target)\b)[\w',-]+ ){0,4}(?:\w+-)?\Z"
)
_NAME = r"(?:[\w'-]+ ){0,3}(?:\w+-)?\Z"
_OPENS_THE_SENTENCE = re.compile(rf"^\W*(?:even )?the {_NAME}")
_SINGLED_OUT = re.compile(rf"(?:\b(?:the|an?|two|three|both|many|most|some|other) |^[\W\d]*){_NAME}")
# And this against the text after it.
_VERB = r"(?:has|have|is|are|shows?|stands?|also|all|lacks?|would)\b"
_IS_SUBJECT = re.compile(
    rf"[*_]*(?:'| ?:|(?: ?[,(]| and)[^;]{{0,120}}? (?!all\b){_VERB}"
    rf"| (?:below |next to it |beside it |in \w+ \d,? )?{_VERB})"
)

Search = Callable[[str], object]


def kinds_of_others(caption: str, kinds: Collection[str], names_target: Search, names_a_side: Search) -> set[str]:
    """The first mention of a kind decides. The kind that opens a caption is the target's, unless it is a foil."""
    is_own, last_end = dict[str, bool](), 0
    for found in _WORD.finditer(caption):
        word = found[0]
        if (kind := word if word in kinds else _PLURAL.sub("", word) if word[-1] == "s" else "") not in kinds:
            continue
        before, after = caption[max(last_end, found.start() - 200) : found.start()], caption[found.end() :][:9]
        is_called = (kind == found[0] and _CALLED.search(before)) or before in (" or ", " or a ", " ", "-")
        opens = not (
            is_own or names_a_side(before) or (after.startswith((" has ", " have ")) and names_target(caption))
        )
        is_compared = _COMPARED_WITH.search(before) or after.startswith(" would ")
        is_own.setdefault(kind, bool(is_called or opens) and not is_compared)
        last_end = found.end()
    return {form for kind, own in is_own.items() if not own for form in (kind, f"{kind}s", f"{kind}es")}


def mentions_of(kinds: Collection[str], sentence: str) -> Iterator[re.Match[str]]:
    """Those that the sentence says something about, or compares with."""
    for word in _WORD.finditer(sentence) if kinds else ():
        if word[0] in kinds:
            before = sentence[max(0, word.start() - 80) : word.start()]
            is_subject = _SINGLED_OUT.search(before) and _IS_SUBJECT.match(sentence, word.end())
            if is_subject or _OPENS_THE_SENTENCE.search(before) or _COMPARED_WITH.search(before):
                yield word
