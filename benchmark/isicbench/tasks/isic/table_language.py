"""Reading and writing captions about the issues and values of any table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from isicbench import files
from isicbench.errors import InputError
from isicbench.tasks.isic.answers import Phrases, singular, spelling, words_of
from isicbench.tasks.isic.language import Claims, join_words
from isicbench.tasks.isic.yes_no import Attribute

_VERSION = 1
_CACHED_CAPTIONS = 1 << 16
_NEGATION = re.compile(r"no|not|non|never|neither|nor|without|lack(?:s|ing)?|(?:is|are|does|do|has|have)nt")
_NEW_CLAUSE = re.compile(r"and|but|while|whereas|with|whose|on|in|against")
_FUNCTION_WORD = re.compile(
    r"it|its|this|there|is|are|has|have|do|does|also|or|of|what|which|who|where|how|many|kind|type|a|an|the"
)
_SENTENCE_END = re.compile(r"[.;!?\n。]")

_Claim = tuple[str, str]  # an issue and a value


@dataclass
class _Clause:
    """Its values, each with every issue that has it, and the other words."""

    starts_sentence: bool
    values: list[list[_Claim]] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    ends_in_value: bool = False
    negated: bool = False


class TableLanguage:
    """A caption claims each value that it holds and does not negate.

    Where several issues share values, as "wing color" and "tail color" do, the clause's other words choose the issue.
    """

    def __init__(self, values: Mapping[str, Sequence[str]], words: Mapping[str, Sequence[str]]) -> None:
        """`words` gives further wordings for a value, or for the attribute of a yes/no issue."""
        self.mentions_signature = self.claims_signature = f"table-{_VERSION}-{files.digest([values, words])[:8]}"
        self.attributes = {issue: found for issue, own in values.items() if (found := Attribute.of(issue, own))}
        self._values = {issue: frozenset(own) for issue, own in values.items() if issue not in self.attributes}
        self._topics = {issue: frozenset(map(_stem, _topic(issue))) for issue in self._values}
        self._issues_with: dict[str, set[str]] = defaultdict(set)
        for issue, topic in self._topics.items():
            for word in topic:
                self._issues_with[word].add(issue)
        self._phrases = Phrases(dict.fromkeys(self._wordings(words)))
        self._claims = lru_cache(_CACHED_CAPTIONS)(self._read)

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
                topic = " ".join(_topic(issue))
                sentences.append(f"{f'the {topic}' if topic else 'it'} is {join_words(own).replace('_', ' ')}")
        return "; ".join(sentences) or "this is a picture"

    def _wordings(self, words: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, _Claim]]:
        names = Counter(attribute.name for attribute in self.attributes.values())
        meanings: dict[str, list[_Claim]] = defaultdict(list)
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
        for meanings, words in _with_topics(self._clauses(caption)):
            for issue, value in self._choose(meanings, words):
                found[issue].add(value)
        return {issue: frozenset(values) for issue, values in found.items()}

    def _clauses(self, caption: str) -> list[_Clause]:
        words = words_of(caption)
        phrases = {start: (end, meanings) for start, end, meanings in self._phrases.find(words)}
        clauses, position = [_Clause(True)], 0
        while position < len(words):
            (word, gap), (end, meanings) = words[position], phrases.get(position, (position + 1, []))
            is_conjunction = not meanings and _NEW_CLAUSE.fullmatch(word)
            if is_conjunction or "," in gap or _SENTENCE_END.search(gap):
                clauses.append(_Clause(bool(_SENTENCE_END.search(gap))))
            clause = clauses[-1]
            if meanings:
                clause.values.append(self._negated(meanings) if clause.negated else meanings)
            elif not (is_conjunction or _FUNCTION_WORD.fullmatch(word)):
                clause.words.add(_stem(word))
            clause.ends_in_value = bool(meanings)
            clause.negated |= end == position + 1 and bool(_NEGATION.fullmatch(word))
            position = end
        return clauses

    def _negated(self, meanings: Sequence[_Claim]) -> list[_Claim]:
        """ "Not striped" answers its issue, and "not red" does not."""
        denied = ((issue, value) for issue, value in meanings if issue in self.attributes)
        return [(issue, self.attributes[issue].opposite(value)) for issue, value in denied]

    def _choose(self, meanings: Sequence[_Claim], words: set[str]) -> Iterator[_Claim]:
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


def _with_topics(clauses: Sequence[_Clause]) -> Iterator[tuple[list[_Claim], set[str]]]:
    """Each value with its clause's words. A clause of values alone takes those of the clause that it belongs to."""
    waiting: list[list[_Claim]] = []  # "red" in "red and white wings"
    subject: set[str] = set()  # "wings" in "the wings are red and white"
    for clause in [*clauses, _Clause(True)]:
        if clause.starts_sentence:
            yield from ((meanings, set()) for meanings in waiting)
            waiting, subject = [], set()
        waiting += clause.values
        if words := clause.words or subject:
            yield from ((meanings, words) for meanings in waiting)
            waiting, subject = [], words if clause.ends_in_value or not clause.words else set()


def _topic(issue: str) -> list[str]:
    skipped = (_FUNCTION_WORD, _NEW_CLAUSE, _NEGATION)
    return [word for word, _ in words_of(issue) if not any(pattern.fullmatch(word) for pattern in skipped)]


def _stem(word: str) -> str:
    return singular(word).replace("colour", "color")
