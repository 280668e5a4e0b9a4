"""The claim reader's first step: a caption as words and phrases, each with a one-letter role."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_LETTERS = {
    "other_part": "P",
    "subject": "B",
    "kind": "K",
    "scenery": "S",
    "marking": "M",
    "covering": "G",
    "aspect": "E",
    "neutral": "A",
    "conjunction": "&",
    "alternative": "|",
    "contrast": "C",
    "article": "D",
    "possessive": "T",
    "it": "Q",
    "they": "Z",
    "copula": "I",
    "have": "H",
    "relative": "R",
    "of": "F",
    "place": "O",
    "including": "L",
    "elsewhere": "Y",
    "with": "W",
    "negation": "N",
    "label": ":",
    "new_clause": "J",
    "stop": "X",
}  # and V for a value, P for a part, U for a word in no list

_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|[,.;:!?&/=\n]")
_MARKED = "(?:border|wash|streak|mottl|fleck|edg|speckl|spott|barr|mark|smudg|dott|strip|band|ting)ed"
_MARKINGS = "streaks|streaking|lines|spots|bars|barring"
# Wordings that the reader knows in another form. A pattern is tried only on a text that holds its cue.
_REWRITES = [
    (cue, re.compile(pattern), replacement)
    for cue, pattern, replacement in [
        ("", r"\b(is|are|was|were|do|does|has|have)n'?t\b", r"\1 not"),
        ("", r"(?<=\s)[-–•](?=\s)|—|[()]", ","),
        ("<br", r"<br ?/?>", "\n"),
        ("'", r"\bthat (?:species|bird)'s?", "the"),
        ("almost", r"(?:that |which )?(?:looks?|appears?) almost \w+ (?=in|at|where)|, almost \w+(?=[,.;])", ""),
        # A bill against the head.
        ("their", r"\btheir heads?\b", "its head"),
        ("length", r"\bthan the length of\b", "than"),
        ("head", r"\b(?:twice|times|double) (?:the length of|as long as)\b", "longer than"),
        ("head", r"\b(?:beyond|exceed\w*) the length of\b", "longer than"),
        ("head", r"\b(?:third|quarter|fraction)s? (?:of )?(?:the length of|(?=\w+ head))", "shorter than "),
        # Where a colour is.
        (" so ", r"\b(\w+),? and so (?:is|are) (its|the) ", r"\1; \1 on \2 "),
        (" as ", r"\b(\w+),? as (?:is|are) (its|the) ", r"\1; \1 on \2 "),
        ("extend", r"\b(cap|crown|throat|breast) (?:that )?extend\w* (?:down |to |onto )+(?:the|its) ", r"\1 and "),
        (" ring", r"\b((?:bill|beak) with an? \w+) ring\b", r"\1 band"),
        ("on top", r"\bon top\b(?! of)", "above"),
        (" tail", r"\b(?:under|beneath|underneath) (?:the|its) tail\b", "on the undertail"),
        ("from", r"\bfrom (?:its |the )?(?:\w+ )?(\w+) (?:down )?to (?:its |the )?(\w+)", r"including the \1 and \2"),
        ("to ", r"\b(?:that |which )?(?:(?:fad|blend|shad|merg)(?:es?|ing) (?:in)?|giv(?:es?|ing) way )to\b", ", with"),
        ("ground", rf"\b({_MARKINGS}) (?:on|over|running \w+) an? (\w+) (?:back)?ground", r"\1 and \2"),
        ("ed with", rf",? (?:\w+ly )?({_MARKED}) with\b", r" with \1 markings of"),
        ("ed in", rf",? (?:\w+ly )?({_MARKED}) in\b", r" with \1 markings of"),
        ("ed ", r",? (?:en)?(?:circled|crossed|ringed) (?:by|with) an? (\w+) (?:ring|band|v)\b", r" with a \1 band"),
    ]
]
_INCLUDING = re.compile(r"(?:(?P<whole>(?<=V)[BKGAU]*+)|(?<=P))&?L(?=[TD]?P)")
_VALUE_AS_LABEL = re.compile(r"(?:^|(?<=[X&]))V:(?=P(?:&P)*+(?:X|$))")
# A negation reaches to the end of its noun phrase or predicate, and on through "or".
_NEGATED = re.compile(r"N[IHWDTU]*(?:[VAU]|&+(?=[VA]))*[MGEP]*(?:&?\|D?[VAU]*[MGEP]*)*")


class Word(NamedTuple):
    role: str
    text: str = ""
    parts: tuple[str, ...] = ()
    value: tuple[str, str] | None = None  # (aspect, value)


class Lexicon:
    def __init__(self, lists: Mapping[str, Any]) -> None:
        self._words = {" ".join(_TOKEN.findall(word.text)): word for word in _entries(lists)}
        self._openings = {phrase[:end] for phrase in self._words for end in range(len(phrase)) if phrase[end] == " "}

    def words(self, caption: str) -> list[Word]:
        """What is negated, or part of a species' name, has lost its part or its value."""
        text = caption.lower().replace("’", "'")
        for cue, pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text) if cue in text else text
        words = _without_names(list(self._phrases(self._tokens(text))))
        if "L" in (roles := roles_of(words)) or "V:" in roles:
            roles = roles_of(words := _placed_on_parts(words))
        for scope in _NEGATED.finditer(roles):
            for position in range(*scope.span()):
                words[position] = Word(words[position].role)
        return words

    def _tokens(self, text: str) -> list[str]:
        tokens = []
        for token in _TOKEN.findall(text):
            if token.endswith("'s") and token not in self._words:
                token = token[:-2]
                if token not in self._words or self._words[token].role in "BK":
                    token = "bird's"  # "the blue jay's wing"; but "the wing's color" is about the wing
            tokens.append(token)
        return tokens

    def _phrases(self, tokens: list[str]) -> Iterator[Word]:
        start = 0
        while start < len(tokens):
            # The longest listed phrase that starts here.
            phrase, end = tokens[start], start + 1
            word, start = self._words.get(phrase) or Word("U", phrase), end
            while phrase in self._openings and end < len(tokens):
                phrase, end = f"{phrase} {tokens[end]}", end + 1
                if phrase in self._words:
                    word, start = self._words[phrase], end
            yield word


def roles_of(words: list[Word]) -> str:
    return "".join(word.role for word in words)


def _placed_on_parts(words: list[Word]) -> list[Word]:
    """Turns "all black, including the bill" into "black on the bill", and "Black: bill" into "black bill"."""
    for found in reversed(list(_INCLUDING.finditer(roles_of(words)))):
        if found["whole"] is None:  # "brown upperparts, especially the wings" is a list of parts
            words[found.start() : found.end() + (words[found.end()].role == "T")] = [Word("&", "and")]
        else:
            words[found.start() : found.end()] = [Word("O", "on")]
    for found in reversed(list(_VALUE_AS_LABEL.finditer(roles_of(words)))):
        del words[found.end() - 1]
    return [Word("A") if word.role == "L" else word for word in words]


def _without_names(words: list[Word]) -> list[Word]:
    """The "winged" of a red-winged blackbird is no part, and the "medium" of medium brown no length."""
    in_name = False
    for position in reversed(range(len(words))):
        word = words[position]
        if word.role == "K" and position + 1 < len(words) and words[position + 1].parts == ("bill",):
            words[position] = Word("A")  # "a conical finch bill"
        elif in_name and (word.role == "V" or (word.role == "P" and word.text.endswith("ed"))):
            words[position] = Word("A")
        else:
            in_name = word.role == "K" or word.text == "bird's"
            following = words[position + 1].value if position + 1 < len(words) else None
            if word.text == "medium" and following and following[0] == "color":
                words[position] = Word("A")
    return words


def _entries(lists: Mapping[str, Any]) -> Iterator[Word]:
    for role, phrases in lists["roles"].items():
        yield from (Word(_LETTERS[role], phrase) for phrase in phrases)
    for part, phrases in lists["parts"].items():
        parts = tuple(lists["regions"].get(part, [part]))
        yield from (Word("P", phrase, parts) for phrase in phrases)
    for aspect, values in lists["values"].items():
        for value, phrases in values.items():
            yield from (Word("V", phrase, value=(aspect, value)) for phrase in phrases)
    for value, phrases in lists["pattern_markings"].items():
        yield from (Word("M", phrase, value=("pattern", value)) for phrase in phrases)
