"""The tokens of `rewrite`: lower-case words, with contractions undone so that their spelling does not count."""

import re

_CONTRACTIONS = [
    (re.compile(pattern), expansion)
    for pattern, expansion in (
        (r"\b(cannot|ca ?n't)\b", "can not"),
        (r"\bwo ?n't\b", "will not"),
        (r" ?n't\b", " not"),
        (r"\b(it|that|there|he|she) ?'s\b", r"\1 is"),
        (r" 's\b", "'s"),
    )
]
_TOKEN = re.compile(r"[a-z0-9]+(?:'[a-z]+)?")


def tokenise(text: str) -> list[str]:
    text = text.lower().replace("’", "'")
    for pattern, expansion in _CONTRACTIONS:
        text = pattern.sub(expansion, text)
    return _TOKEN.findall(text)
