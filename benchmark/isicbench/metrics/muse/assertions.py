"""What `meaning` reads of an explanation: its own words, the readings that it offers, and its topic."""

import re

from isicbench.tasks.muse.tokens import tokenise

_MARKDOWN = re.compile(r"^[ \t]*+(?:#++ |[-*•+>] |\d++[.)] )++|[*`|]++|(?<!\w)_++|(?<!_)_++(?!\w)", re.MULTILINE)
_QUOTATION = re.compile(r'"[^"\n]++"|“[^“”\n]++”|^[ \t]*+>.++', re.MULTILINE)
_SHORTEST_QUOTATION = 4  # words; a shorter one is a part of the sentence around it
_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
# Where a text turns to another possibility.
_ALTERNATIVE = re.compile(
    r"(?<=[.!?;:,/] )(?:or|alternatively|otherwise|conversely|maybe|perhaps|possibly|on the other hand|then again"
    r"|(?:but )?(?:it|this|they) (?:could|might|may) (?:also|equally|instead|just as)"
    r"|(?:another|a second|second|an alternative|the other) (?:reading|interpretation|possibility|option)"
    r"|(?:reading|interpretation|possibility|option) (?:2|b|two))\b[:,]?",
    re.IGNORECASE,
)
_MOST_READINGS = 4
_FUNCTION_WORDS = (
    "a an the this that these those such so and or but as because since if when than of to in on at by for from with "
    "about is are was were be been being am do does did has have had will would can could should not no it its i my me "
    "you your he his him she her we our they their them there what which who very really just all any some"
)
_STOCK_WORDS = frozenset([*_FUNCTION_WORDS.split(), "author", "author's", "user", "num"])
_STEM = 5  # letters


def own_words(text: str, caption: str) -> str:
    """One line of sentences, without Markdown, repeats or quotations of the caption, which are not asserted."""
    said = _spaced_words(caption)

    def unless_quoted(quotation: re.Match[str]) -> str:
        words = _spaced_words(quotation[0])
        is_long = words.count(" ") > _SHORTEST_QUOTATION
        return "" if words == said or (is_long and words in said) else quotation[0]

    if len(caption.split()) >= _SHORTEST_QUOTATION:  # the whole caption may hold quotes and line breaks of its own
        text = re.sub(rf'(?:["“]|> ){re.escape(caption.strip())}["”]?', "", text) or text
    lines = (" ".join(line.split()) for line in _MARKDOWN.sub("", _QUOTATION.sub(unless_quoted, text)).splitlines())
    lines_with_words = [line for line in lines if _WORD.search(line)]
    ended = [f"{line}." if line[-1].isalnum() else line for line in lines_with_words[:-1]]
    # Repeating a wrong sentence makes the model less sure of the contradiction, so each is read once.
    sentences: dict[str, str] = {}
    for sentence in _SENTENCE_END.split(" ".join([*ended, *lines_with_words[-1:]])):
        sentences.setdefault(_spaced_words(sentence), sentence)
    return " ".join(sentences.values())


def readings(text: str) -> list[str]:
    """The parts of a text that offers several explanations. For any other text, none."""
    parts = [part.strip() for part in _ALTERNATIVE.split(text, _MOST_READINGS - 1) if _WORD.search(part)]
    return parts if len(parts) > 1 else []


def repeats(text: str, caption: str) -> bool:
    return _spaced_words(text) == _spaced_words(caption)


def overlap(text: str, reference: str) -> float:
    """The share of the reference's content words that the text has."""
    ours, theirs = ({word[:_STEM] for word in tokenise(one) if word not in _STOCK_WORDS} for one in (text, reference))
    return len(ours & theirs) / len(theirs) if theirs else 1.0


def _spaced_words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
