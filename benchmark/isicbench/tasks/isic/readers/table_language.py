"""Reading and writing captions about the issues and values of any table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from isicbench.errors import InputError
from isicbench.support import console, files
from isicbench.tasks.isic.language import Claims, join_words
from isicbench.tasks.isic.readers import table_clauses
from isicbench.tasks.isic.readers.attribution import target
from isicbench.tasks.isic.readers.phrases import Phrases, singular, spelling, words_of
from isicbench.tasks.isic.readers.table_clauses import Claim, Mention, mentions, stem
from isicbench.tasks.isic.readers.yes_no import Attribute

_VERSION = 3
_CACHED_CAPTIONS = 1 << 16
# An issue with one of these is about a property that other things in the picture have too.
_ASPECTS = {"color", "size", "shape", "pattern", "material", "texture", "state", "length", "height", "width"}
# A value that stands before one of these is still the subject's.
_ANY_THING = {
    *("object", "thing", "item", "1", "image", "picture", "photo", "subject", "answer", "value", "feature", "property"),
    *("shade", "hue", "tone", "paint", "painted", "colored", "overall", "throughout", "all", "too", "here", "now"),
}
_NAMES_THE_ISSUE = re.compile(r"\b(?:property|feature|attribute)(?: is\b|:)")
# What may stand between an issue and its value, as in "door color, which for it is red".
_LINK = r"[?'\"*]*[,;.:\n]\s*(?:and |which |for it,? )*(?:it |(?:the |its )?value ?)?(?:for it )?(?:is |: )"
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ASPECT_FIRST = re.compile(r"^wh(?:at|ich) (\w+) (?:is|are) the (.+)", re.IGNORECASE)  # "What colour is the bird?"
_COMPOUND_NUMBER = re.compile(rf"\b({'|'.join(_TENS)})(?:[- ](one|two|three|four|five|six|seven|eight|nine))?\b")


class TableLanguage:
    """A caption claims each value that it holds and does not negate.

    Where several issues share values, as "wing color" and "tail color" do, the clause's other words choose the issue.
    """

    def __init__(self, values: Mapping[str, Sequence[str]], words: Mapping[str, Sequence[str]]) -> None:
        """`words` gives further wordings for a value, or for the attribute of a yes/no issue."""
        self.claims_signature = f"table-{_VERSION}-{files.digest([values, words])[:8]}-target-{target.VERSION}"
        self.mentions_signature = self.claims_signature
        self.attributes = {issue: found for issue, own in values.items() if (found := Attribute.of(issue, own))}
        self._values = {issue: frozenset(own) for issue, own in values.items() if issue not in self.attributes}
        self._topics = {issue: frozenset(map(stem, _topic(issue))) for issue in self._values}
        self._issues_with: dict[str, set[str]] = defaultdict(set)
        for issue, topic in self._topics.items():
            for word in topic:
                self._issues_with[word].add(issue)
        self._owners = {issue: topic - _ASPECTS for issue, topic in self._topics.items() if topic & _ASPECTS}
        titles = {spelling(issue.replace("_", " ")).strip("? ") for issue in values}
        longest_first = sorted(titles, key=lambda one: (-len(one), one))
        self._titles = re.compile(rf"\b({'|'.join(map(re.escape, longest_first))}){_LINK}")
        wordings = dict.fromkeys((_with_digits(text), claim) for text, claim in self._wordings(words))
        self._phrases = Phrases(wordings)
        # One that says "female" or "group b" is a value, and no name for the other images.
        vocabulary = {spelling(text) for text, _ in wordings} | {word for issue in values for word in _topic(issue)}
        topics = {word for issue in self._values for word in _topic(issue) if stem(word) not in _ASPECTS}
        reader = target.TargetReader(self._read, topics, "it", vocabulary=vocabulary)
        self._claims = lru_cache(_CACHED_CAPTIONS)(reader.claims)

    def addressed(self, caption: str) -> frozenset[str]:
        return frozenset(self._claims(caption))

    def claims(self, caption: str) -> Claims:
        return self._claims(caption)

    def part(self, issue: str) -> str:
        return issue

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        sentences: list[str] = []
        for issue, own in values.items():
            if issue in self.attributes:
                sentences += map(self.attributes[issue].sentence, own)
            elif own:
                topic = " ".join(_topic(_ASPECT_FIRST.sub(r"\2 \1", issue))).replace("number ", "number of ")
                sentences.append(f"{f'the {topic}' if topic else 'it'} is {join_words(own).replace('_', ' ')}")
        return "; ".join(sentences) or "this is a picture"

    def warnings(self) -> Iterator[str]:
        """About values that captions cannot claim as their author would expect."""
        claims = ((issue, value) for issue, own in self._values.items() for value in sorted(own))
        if unread := [claim for claim in claims if not self._is_read_back(*claim)]:
            example = f"{unread[0][1]!r} of {unread[0][0]}"
            count = console.counted(len(unread), "value")
            yield f"The caption reader cannot tell {count} from others, such as {example}. Rename them."

    def _is_read_back(self, issue: str, value: str) -> bool:
        return self._claims(self.describe({issue: [value]})).get(issue) == frozenset([value])

    def _wordings(self, words: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, Claim]]:
        names = Counter(attribute.name for attribute in self.attributes.values())
        meanings: dict[str, list[Claim]] = defaultdict(list)
        for issue, attribute in self.attributes.items():
            meanings[spelling(issue)].append((issue, attribute.yes))
            for phrase, value in attribute.wordings(with_subject=names[attribute.name] > 1):
                yield phrase, (issue, value)
        for issue, own in self._values.items():
            for value in own:
                meanings[spelling(value)].append((issue, value))
                yield value, (issue, value)
        for name, others in words.items():
            if spelling(name) not in meanings:
                raise InputError(f"[words] in task.toml has {name}, which is no value and no yes/no issue. Remove it.")
            yield from ((other, claim) for other in others for claim in meanings[spelling(name)])

    def _read(self, caption: str) -> Claims:
        found: dict[str, set[str]] = defaultdict(set)
        words = words_of(_with_digits(self._titles.sub(r"\1: ", caption)))
        phrases = {start: (end, claims) for start, end, claims in self._phrases.find(words)}
        for mention in mentions(words, phrases, self._issues_with):
            claims = self._negated(mention.claims) if mention.negated else mention.claims
            for issue, value in self._choose(claims, mention.words):
                if issue in self.attributes and _NAMES_THE_ISSUE.search(caption):
                    found[issue] = {value}  # "The property is the hat: it has no hat."
                elif not self._is_of_another(issue, mention):
                    found[issue].add(value)
        return {issue: frozenset(values) for issue, values in found.items()}

    def _is_of_another(self, issue: str, mention: Mention) -> bool:
        """Whether a value of "door color" is said of something else, as in "a blue sky" or "the sky is blue"."""
        owner = self._owners.get(issue, frozenset()) - _ANY_THING
        return bool(owner and owner.isdisjoint(mention.nouns) and mention.nouns - _ASPECTS - _ANY_THING)

    def _negated(self, meanings: Sequence[Claim]) -> list[Claim]:
        """Only a yes/no issue is answered by a negation."""
        denied = ((issue, value) for issue, value in meanings if issue in self.attributes)
        return [(issue, self.attributes[issue].opposite(value)) for issue, value in denied]

    def _choose(self, meanings: Sequence[Claim], words: set[str]) -> Iterator[Claim]:
        yield from (claim for claim in meanings if claim[0] in self.attributes)
        having = {issue for issue, _ in meanings if issue in self._values}
        # "Green wings" is no claim on the tail, even if only tails are ever green.
        named = {issue for word in words for issue in self._issues_with.get(word, ())}
        rivals = {one for one in named if any(not self._values[one].isdisjoint(self._values[own]) for own in having)}
        fit = {
            issue: (len(self._topics[issue] & words), -len(self._topics[issue] - words)) for issue in having | rivals
        }
        best = [issue for issue in fit if fit[issue] == max(fit.values())]
        if len(best) == 1:
            yield from (claim for claim in meanings if claim[0] == best[0])


def _topic(issue: str) -> list[str]:
    skipped = (table_clauses.FUNCTION_WORD, table_clauses.CONJUNCTION, table_clauses.NEGATION)
    return [word for word, _ in words_of(issue) if not any(pattern.fullmatch(word) for pattern in skipped)]


def _with_digits(text: str) -> str:
    """Whole numbers in one form: "twenty-one" and "21.0" become "21"."""

    def digits(number: re.Match[str]) -> str:
        return f"{_TENS.index(number[1]) + 2}{singular(number[2] or '0')}"

    return re.sub(r"(?<![\w.])(\d+)\.0+(?!\w|\.\d)", r"\1", _COMPOUND_NUMBER.sub(digits, text.lower()))
