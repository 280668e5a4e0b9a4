"""Reading only what a caption asserts of its target."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from isicbench.tasks.isic.language import Claims
from isicbench.tasks.isic.readers.attribution import assertion, layout, sides
from isicbench.tasks.isic.readers.attribution.pieces import Piece, is_one_clause, pieces_of
from isicbench.tasks.isic.readers.attribution.referents import Referents, Side

VERSION = 1  # of this package, for the readers' signatures

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\bvs\.)(?<!e\.g\.)(?<!i\.e\.)[\"*”)]*\s+|[—–(] ?(?=wait|sorry|correction|actually)"
)
_LONGEST_SENTENCE = 2_000  # characters. A model that loops writes longer ones, and the time grows with their square
_NOT_PLAIN = re.compile(r"[^a-z ,.-]|\..|\b(?:ones?|it is|they are|answer)\b")
_BOTH = re.compile(r"\bboth(?= (?:are|look|appear)\b)")
_THEY = re.compile(r"\W*(?:\w+, )?(?:they|their)\b")
_SAME_SUBJECT = re.compile(
    r"\W*(?:\w+, )?(?:all|most|some|many|several|each|one|two|three|both|none|another|bird \d|it is|it's)\b"
)
_TAKES_BACK = re.compile(
    r"\W*(?:(?:no|wait|hmm)\W+)*(?:actually|wait|sorry|correction|scratch that|on (?:a )?(?:closer|second))\b"
)
_THEY_ARE = re.compile(r"\bthey(?: are|'re)\b")
_IT_OR_THEY_ARE = re.compile(r"\b(?:it(?: is|'s)|they(?: are|'re))\b")
_NO_SUBJECT = re.compile(r"^(?:but|yet) (?=(?:is|are|actually|really|in fact|turns?|proves?)\b)")
_ABOUT_THE_WHOLE = re.compile(r"\b(?:has|have|with|bird(?!')|target(?!')|this)\b")  # then a following "it" is no part
_NO_ANSWER = re.compile(r"\b(?:not|no|cannot|\w+n't|un(?:known|clear|determined|able))\b")
_REWRITES = [
    (re.compile(r"\r\n?|[\x85\u2028\u2029]"), "\n"),
    (re.compile(r"(?<=\S)  +"), " "),
    (re.compile(r"~~[^~\n]*~~"), ""),
    (re.compile(r"^(\W*\*\*[\w ]{1,20})\.\*\*", re.MULTILINE), r"\1:**"),  # a bold label that ends in a full stop
    (re.compile(r"\? (?=(?:yes|no)[.,!]|(?:yes|no)$)"), ": "),  # "Smiling? No."
    # "The others lack its orange bill" says that the target has one.
    (
        re.compile(
            r"(\b(?:they|others|birds|group b|distractors)\b[^.;\n]{0,60}? lacks?"
            r"|\b(?:none|neither)\b[^.;\n]{0,30}? ha(?:s|ve)) (?:its|the target's) "
        ),
        r"\1 that; the target has ",
    ),
    (re.compile(r"\bsame ([\w -]{1,30}?) as the others\b"), r"\1"),
    # "The property of Group A and of none in Group B is ..."
    (
        re.compile(r",? (?:and|but) (?:\w+ )?(?:none|not|no)(?: \w+){0,4}? (?:group b|others|distractors)(?= is\b|:)"),
        "",
    ),
]


class TargetReader:
    """Wraps a reader that takes every claim in a text for one about the target."""

    def __init__(
        self,
        read: Callable[[str], Claims],
        topics: Iterable[str],
        subject: str,
        *,
        kinds: Collection[str] = (),
        vocabulary: Collection[str] = (),
    ) -> None:
        """`topics` are the nouns that claims are about. `subject` replaces every name for the target's side.

        `kinds` are nouns such as "crow", and `Referents` explains `vocabulary`.
        """
        nouns = "|".join(map(re.escape, sorted(topics, key=lambda topic: (-len(topic), topic))))
        self._topics = re.compile(rf"\b(?:{nouns or '(?!)'})s?\b")
        self._read, self._subject, self._kinds, self._vocabulary = read, subject, kinds, vocabulary

    def claims(self, caption: str) -> Claims:
        text = caption.lower().replace("’", "'")
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        text = layout.with_plain_json(text)
        referents = Referents(text, self._kinds, self._vocabulary)
        if is_plain(text) and all(
            one.is_pronoun or text[one.start : one.end] == "this bird" for one in referents.all(text)
        ):
            return self._read(text)  # as most people's and speakers' captions are, and at half the cost
        answer = layout.final_answer(text)
        if answer is None:
            return self._claims_in(text, referents)
        topics = [] if self._topics.search(answer) else self._topics.findall(text)
        label = f"{topics[-1]}: " if topics else ""  # "Answer: hooked"
        for part in (answer.partition("\n\n")[0], answer):
            if found := self._claims_in(label + part, referents):
                return found
        if _NO_ANSWER.search(answer):
            return {}
        # "Answer: the belly" leaves the value to the reasoning before it, and "Conclusion: so they differ" all.
        earlier, named = self._claims_in(text, referents), " and ".join(self._topics.findall(answer))
        if not named:
            return earlier
        return {issue: values for issue, values in earlier.items() if issue in self._read(f"{min(values)} {named}")}

    def _claims_in(self, text: str, referents: Referents) -> Claims:
        """What follows "Actually," replaces what was said of the same issue before."""
        stretches, topic, topics, is_about_topic = [""], "", list[str](), False
        last = they = Side.TARGET  # the last sentence's subject, and whom "they" would mean
        for line, section in layout.lines_with_sides(text, referents, self._topics.search):
            last, they = (section, section) if section is Side.OTHERS else (last, they)
            for sentence in _sentences(line):
                if (both := _BOTH.search(sentence)) and len(
                    two := self._topics.findall(sentence[: both.start()]) or topics
                ) == 2:
                    sentence = _BOTH.sub(f"the {' and '.join(two)}", sentence, 1)
                pieces = pieces_of(sentence, referents.all(sentence))
                main = they if _THEY.match(sentence) else last if _SAME_SUBJECT.match(sentence) else section
                last = sides.assign_sides(pieces, main, section, self._topics)
                assertion.mark_unasserted(pieces)
                has_plural = any(one.endswith("s") for one in self._topics.findall(sentence))
                they = Side.OTHERS if not has_plural and sides.they_are_others(pieces, self._topics) else last
                if takes_back := bool(_TAKES_BACK.match(sentence)):
                    stretches.append("")
                stretches[-1] += f"{self._said(pieces, topic, takes_back or is_about_topic)} "
                topics = self._topics.findall(sentence)
                is_about_topic = len(set(topics)) == 1 and not _ABOUT_THE_WHOLE.search(sentence)
                topic = [topic, *topics][-1]
            stretches[-1] += "\n"
        return {issue: values for stretch in stretches for issue, values in self._read(stretch).items()}

    def _said(self, pieces: Sequence[Piece], topic: str, it_is_topic: bool) -> str:
        """The target's pieces. `topic` is the last such noun before them, and `it_is_topic` whether "it" means that."""
        said = ""
        for place, piece in enumerate(pieces):
            if is_kept := piece.side is Side.TARGET and piece.is_asserted:
                text = self._with_subject(piece)
                is_whole = not topic or self._topics.search(text)
                said += text if is_whole else self._with_topic(text, topic, it_is_topic, pieces, place)
            elif piece.kind == "stop" or any(one.kind == "preposition" for one in pieces[place + 1 : place + 2]):
                said += "; "
            topic, it_is_topic = [topic, *self._topics.findall(piece.text)][-1], not is_kept
        return said + ("" if is_kept else ".")

    def _with_topic(self, text: str, topic: str, it_is_topic: bool, pieces: Sequence[Piece], place: int) -> str:
        """A piece with the noun put in that it leaves out."""
        piece, later = pieces[place], pieces[place + 1 :]
        if piece.named and later and later[0].opener == ":" and not any(self._topics.search(one.text) for one in later):
            return f"; {topic}"  # "Group A: black"
        text = sides.ELLIPSIS.sub(f" {topic}", text, 1)
        it_is_topic |= piece.opener == ":" and place == 1 and len(pieces[0].text.split()) <= 2  # "Wings: it is black"
        if piece.named or it_is_topic or piece.opener in (";", ",", "—"):
            pronoun = _THEY_ARE if topic.endswith(("s", "feet")) and not piece.named else _IT_OR_THEY_ARE
            text = pronoun.sub(f"the {topic} is", text, 1)
        if place and not pieces[place - 1].is_asserted:  # "the bill may look black, but is grey"
            text = _NO_SUBJECT.sub(rf"\g<0>the {topic} ", text)
        return text

    def _with_subject(self, piece: Piece) -> str:
        text = piece.text
        for one in reversed(piece.referents):
            if one.side is Side.TARGET and one.end > one.start and not one.is_pronoun:
                head = re.sub(r"\b(?:the|an?|its) \Z", "", text[: one.start])
                text = f"{head}{self._subject}{text[one.end :]}"
        return text


def is_plain(text: str) -> bool:
    """Whether it is one clause, with no layout, comparison or hedge."""
    return not _NOT_PLAIN.search(text) and is_one_clause(text) and assertion.is_all_asserted(text)


def _sentences(line: str) -> Iterator[str]:
    for whole in _SENTENCE_END.split(line):
        yield from (whole[start : start + _LONGEST_SENTENCE] for start in range(0, len(whole), _LONGEST_SENTENCE))
