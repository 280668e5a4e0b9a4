"""What `meaning` reads of an explanation: its own words, and the readings that it offers."""

import re
import unicodedata
from collections.abc import Iterator

_TABLE_LABEL = re.compile(r"^[ \t]*+\|([^|\n]++)\|", re.MULTILINE)
_MARKDOWN = re.compile(r"^[ \t]*+(?:#++ |[-*•+>] |\d++[.)] )++|[*`|]++|(?<!\w)_++|(?<!_)_++(?!\w)", re.MULTILINE)
_QUOTATION = re.compile(
    r'"[^"\n]++"|“[^“”\n]++”|^[ \t]*+>.++' r"|(?<!\w)['‘](?:[^'‘’\n]++|(?<=\w)['’](?=\w))++['’](?!\w)", re.MULTILINE
)
_SHORTEST_QUOTATION = 4  # words; a shorter one is a part of the sentence around it
# What precedes a quotation that is reported. Any other is a part of the sentence: he does not "love the cold soup".
_REPORTING = re.compile(
    r"(?:^|[^\w\s]|\b(?:sa(?:ys?|id|ying)|writ(?:es?|ing)|wrote|read(?:s|ing)|stat(?:es|ing|ement)|claim(?:s|ing)?"
    r"|caption(?:ed)?|text|phrase|words|line|remark|comment|post|tweet|with|like))[ \t]*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_LOOK_BACK = 24  # characters
_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
# How a sentence announces that it gives the literal reading, and where it turns to the intended one.
_LITERAL = re.compile(
    r"\W*+(?:(?:(?:the )?(?:literal|surface|surface-level|stated|apparent)"
    r"(?:[ _](?:meaning|reading|message|interpretation|sense|statement|level|text))?"
    r"|what(?:'s| is) said|what (?:it|they|s?he|the \w+) (?:literally )?says?)"
    r'(?: \([^()]*+\))?(?:"? ?[:.–—]| - | is\b)'
    r"|(?:(?:taken|read) )?literally[,:]|on (?:the surface|its face)\b|(?:taken )?at (?:face value|first glance)\b)",
    re.IGNORECASE,
)
_CONTRAST = re.compile(
    r"\b(?:but|yet|however|whereas|while|when|(?:al)?though|in (?:reality|fact|truth))\b|;|(?<=[,–—] )actually"
    r"|(?<![^\W_])(?:intended|actual|real|implied)[ _]meaning",
    re.IGNORECASE,
)
# Where a text turns to another possibility.
_ALTERNATIVE = re.compile(
    r"(?<=[.!?;:,/] )(?:or|alternatively|otherwise|conversely|maybe|perhaps|possibly|on the other hand|then again"
    r"|(?:but )?(?:it|this|they) (?:could|might|may) (?:also|equally|instead|just as)"
    r"|(?:another|a second|second|an alternative|the other) (?:reading|interpretation|possibility|option)"
    r"|(?:reading|interpretation|possibility|option) (?:2|b|two))\b[:,]?",
    re.IGNORECASE,
)
_MOST_READINGS = 4


def own_words(text: str, caption: str) -> str:
    """One line of the sentences that a text asserts: no Markdown, repeats, quoted caption or literal reading."""
    unquoted = _without_quotations(_normalised(text), _normalised(caption))
    lines = (" ".join(line.split()) for line in _MARKDOWN.sub("", _TABLE_LABEL.sub(r"\1:", unquoted)).splitlines())
    lines_with_words = [line for line in lines if _WORD.search(line)]
    ended = [f"{line}." if line[-1].isalnum() or line[-1] == ")" else line for line in lines_with_words[:-1]]
    said = _SENTENCE_END.split(" ".join([*ended, *lines_with_words[-1:]]))
    # Repeating a wrong sentence makes the model less sure of the contradiction, so each is read once.
    sentences: dict[str, str] = {}
    for sentence in list(_without_literal_readings(said)) or said:
        sentences.setdefault(_spaced_words(sentence), sentence)
    return " ".join(sentences.values())


def readings(text: str) -> list[str]:
    """The parts of a text that offers several explanations. For any other text, none."""
    parts = [part.strip() for part in _ALTERNATIVE.split(text, _MOST_READINGS - 1) if _WORD.search(part)]
    return parts if len(parts) > 1 else []


def repeats(text: str, caption: str) -> bool:
    return _spaced_words(text) == _spaced_words(caption)


def _without_quotations(text: str, caption: str) -> str:
    said = _spaced_words(caption)

    def unless_reported(quotation: re.Match[str]) -> str:
        words, start = _spaced_words(quotation[0]), quotation.start()
        is_long = words.count(" ") > _SHORTEST_QUOTATION
        is_reported = _REPORTING.search(quotation.string, max(0, start - _LOOK_BACK), start)
        return "" if words == said or (is_long and is_reported and words in said) else quotation[0]

    if len(caption.split()) >= _SHORTEST_QUOTATION:  # the whole caption may hold quotes and line breaks of its own
        whole = re.escape(caption.strip(" \n'"))
        text = re.sub(rf"""(?:["“‘']|> )'?{whole}['"”’]*""", "", text) or text
    return _QUOTATION.sub(unless_reported, text)


def _without_literal_readings(sentences: list[str]) -> Iterator[str]:
    under_heading = False
    for sentence in sentences:
        announced = _LITERAL.match(sentence)
        if not (announced or under_heading):
            yield sentence
        elif contrast := _CONTRAST.search(sentence):
            yield sentence[contrast.start() :]
        under_heading = announced is not None and announced.end() == len(sentence)


def _normalised(text: str) -> str:
    """Without the wide letters and invisible characters that the model reads through and `overlap` would not."""
    letters = unicodedata.normalize("NFKC", text)
    return "".join(one for one in letters if one.isspace() or unicodedata.category(one) not in ("Cc", "Cf"))


def _spaced_words(text: str) -> str:
    return f" {' '.join(_WORD.findall(_normalised(text).casefold()))} "
