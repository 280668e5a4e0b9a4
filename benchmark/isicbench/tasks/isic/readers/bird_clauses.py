"""The claim reader's second step: one pass over the words, which gives each value to the part that it is said of.

A value belongs to the first of these that there is. No verb needs to be known.

    black and white wings, tail and back      the parts that it stands before
    white spots on its wings                  the parts that it is placed on
    the wings show a rich black hue           the topic: the clause's subject, or the noun just before
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from isicbench.tasks.isic.readers.bird_lexicon import Word, roles_of

_JOINS = "&|C"
# Values and what may stand between them. An unlisted word after a value and before a conjunction is likely a
# noun ("green leaves and ..."), and one that leads to no adjective or part is likely a verb: both end the run.
_RUN = re.compile("(?:[VAN]|(?!(?<=V)U++[&|C])U++|(?<=[VAU])[&|C]++(?=U*+[VANPMG]))*+")
_NEXT_PART = re.compile("[MGE]*+[&|]*+T?P")
_PREDICATE = re.compile("[MGE]*+(?:R?I|FV|H[VD])")
_NOUNS = re.compile("[MGE]*+")
_SIDE_OF_PART = re.compile("PFT?P")  # "the back of its wings"
_LABEL = re.compile("P[MGE]*+:")
_DETAIL = re.compile("[AVU]*+[MGE]")  # "the wings are black, and the tips are white" stays with the wings
_MARKINGS = re.compile("[AV]++M")  # "red spots and white bars on its wings" are placed together
# "A bill, short and conical", but not "a bill and long, pink legs", where the values lead to another part.
_ASIDE_ON_A_PART = re.compile("P&(?:[AUV]&?)?V(?=[O&X])(?!(?:&?[AUV])++P)")
_ISSUE = re.compile("P[EM]")  # "pattern" is a marking too
_FREE_VALUE = re.compile("V(?![VA&]*+[SKB])")
_UNLISTED = re.compile("U*+")
_UNDERPARTS = frozenset(["breast", "belly"])
_REGIONS = {"above": frozenset(["back"]), "below": _UNDERPARTS, "underneath": _UNDERPARTS, "beneath": _UNDERPARTS}

Statement = tuple[str, str, str]  # part, aspect, value


@dataclass(frozen=True)
class _Noun:
    """The bird, and anything else that answers no issue, has no parts."""

    parts: frozenset[str] = frozenset()
    plural: bool = False


_NO_PART = _Noun()


def statements(words: list[Word]) -> set[Statement]:
    reading = _Reading(words)
    found = reading.run()
    for aside in _ASIDE_ON_A_PART.finditer(reading.roles):  # "a pink bill, hooked at the tip"
        part, *said = words[aside.start() : aside.end()]
        if part.parts == ("bill",):
            found |= {("bill", *word.value) for word in said if word.value and word.value[0] in ("shape", "length")}
    found = found or _of_the_named_issue(words, reading.roles)
    if measured := _bill_lengths(words):  # "a long bill, about the length of its head" is no longer than that
        return {one for one in found if one[:2] != ("bill", "length")} | measured
    return found


def _of_the_named_issue(words: list[Word], roles: str) -> set[Statement]:
    """In "The property is bill color. Its value is black", the one issue that is named takes the values."""
    named = [found.start() for found in _ISSUE.finditer(roles)]
    if len({word.parts for word in words if word.parts}) != 1 or not named:
        return set()
    part, aspect = words[named[0]], words[named[0] + 1].text.replace("colour", "color")
    free = [words[found.start()] for found in _FREE_VALUE.finditer(roles, named[0])]
    return {(one, *word.value) for one in part.parts for word in free if word.value and word.value[0] == aspect}


def _bill_lengths(words: list[Word]) -> set[Statement]:
    """Comparisons with the head, where the last part before them is the bill, or there is none."""
    found, last = set(), tuple[str, ...](["bill"])
    for word in words:
        last = word.parts if word.role == "P" else last
        if word.value and word.value[0] == "length" and "head" in word.text and last == ("bill",):
            found.add(("bill", *word.value))
    return found


class _Reading:
    def __init__(self, words: list[Word]) -> None:
        self.words, self.roles = words, roles_of(words) + "X"
        self.found: set[Statement] = set()
        self.heading = self.earlier_subject = self.last_noun = _NO_PART
        self._start_clause(0)

    def _start_clause(self, position: int) -> None:
        self.start = position
        self.subject: _Noun | None = None
        self.topic = self.heading
        self.loose = False  # the topic is only the nearest noun, so it takes markings and bare values alone
        self.link = ""  # the role of the last verb or preposition
        self.pending: list[Word] = []  # values that wait to see whether they are placed on a part
        self.pending_link, self.has_values = "", False

    def run(self) -> set[Statement]:
        position = 0
        while position < len(self.roles):
            if self.roles[position] in "VANUMGEPBKS":
                position = self._phrase(position)
            else:
                self._function_word(position)
                position += 1
        return self.found

    def _function_word(self, position: int) -> None:
        role, before, after = self.roles[position], self.roles[position - 1], self.roles[position + 1 : position + 2]
        if role in "XJ":
            self._end_clause(position)
        elif role in _JOINS:
            if self.topic.parts or before != "M" or not _MARKINGS.match(self.roles, position + 1):
                self._settle()
            if after != "R" and not (after == "W" and self.link == "I"):
                self._back_to_subject("")
            if after == "T" and not _DETAIL.match(self.roles, position + 2):
                self.subject, self.topic = None, _NO_PART
        elif role in "QZ" and self.link not in ("O", "Y", "F", "W"):
            self._settle()
            meant = self.subject or self.earlier_subject
            if role == "Z" and not meant.plural:
                meant = self.last_noun
            self.subject = self.topic = meant if meant.plural == (role == "Z") else _NO_PART
            self.loose, self.link = role == "Q" and after == "H", ""
        elif role == "R":
            if before in "PBKS&" and not self.pending:
                self.topic, self.loose, self.link = self.last_noun, False, "I"
        elif role in "IH:":
            if role == ":" and self.subject is None and before == "U":  # "Habitat:"
                self.subject = self.heading = _NO_PART
            if before not in "RPQ" and self.subject is not None and self.link in ("", "O", "F", "Y"):
                self._settle()
                self._back_to_subject(role)
            self.link = "H" if role == "H" else "I"
        elif self.words[position].text in _REGIONS and before == "V" and after not in "TDPUM":  # "white below"
            if (self.loose or not self.topic.parts) and self.last_noun.parts != {"bill"}:
                self.topic = _Noun(_REGIONS[self.words[position].text])
            self._settle()
            self._back_to_subject(self.link)
        elif role in "WY":
            is_about_a_part = self.topic.parts and not self.loose
            places_a_marking = role == "Y" and after == "T" and self.pending_link != "I" and self._has_marking()
            if places_a_marking and not is_about_a_part:
                self.pending = []  # "a white stripe above the eye"
            self._settle()
            self.link = role
        elif role in "OF" and self.link != "Y":
            self.link = role

    def _has_marking(self) -> bool:
        return any(word.role == "M" for word in self.pending)

    def _back_to_subject(self, link: str) -> None:
        self.topic, self.loose, self.link = self.subject or self.heading, False, link

    def _end_clause(self, position: int) -> None:
        self._settle()
        ending = self.words[position].text if position < len(self.words) else ""
        if self.subject:
            announces = not self.has_values and (ending in "?\n" or self.roles[position - 1] == ":")
            self.heading = self.subject if announces else _NO_PART
            self.earlier_subject = self.subject
        elif self.roles[self.start : position].strip(":") in ("U", "UU"):  # a heading such as "Habitat"
            self.heading = _NO_PART
        self._start_clause(position + 1)

    def _phrase(self, start: int) -> int:
        """Read adjectives and the nouns after them, and give the position of the next word."""
        end = _end(_RUN, self.roles, start)
        nouns_end = _end(_NOUNS, self.roles, end)
        if self.roles[end:nouns_end] == "G" and not self.topic.parts:  # "black feathers and wings"
            nouns_end += self.roles[nouns_end : nouns_end + 2] == "&P"
        self.has_values |= "V" in self.roles[start:end]
        head = self.roles[nouns_end]
        if _SIDE_OF_PART.match(self.roles, nouns_end) and self.words[nouns_end].parts in ((), ("back",)):
            head, nouns_end = "", nouns_end + 1
        if head and head in "PBKS":
            start = self._split_off_predicate(start, end, nouns_end)
            if head == "P":
                return self._parts(start, end, nouns_end)
            self._other_noun(head)
            return nouns_end + 1
        self._free_values(start, end, nouns_end)
        return max(nouns_end, _end(_UNLISTED, self.roles, end), start + 1)

    def _split_off_predicate(self, start: int, end: int, head: int) -> int:
        """In "the crown is red, white belly", only the words after the last conjunction stand before the noun."""
        before = self.roles[start - 1]
        if before == ":" and _LABEL.match(self.roles, head):  # "Wings: black Belly: white"
            self._say(self.topic, self.words[start:end])
            return end
        if before == "D" and self.link == "I" and self.topic.parts and "&U" in self.roles[start:end]:
            before = "I"  # "the breast is a rich yellow, accented by blue wings"
        last_join = max(self.roles.rfind(join, start, end) for join in _JOINS)
        if last_join < 0 or before not in "I:R" or (before == ":" and not self.topic.parts):
            return start
        self._say(self.topic, self.words[start:last_join])
        self.link = ""
        return last_join + 1

    def _parts(self, start: int, end: int, first: int) -> int:
        said, placed = self.words[start:end], self._placed(start, self.words[first])
        described = bool(placed) or any(word.value for word in said)
        stop = self._end_of_list(first, described, bool(placed))
        parts = [word for word in self.words[first:stop] if word.role == "P"]
        noun = _Noun(frozenset(part for word in parts for part in word.parts), len(parts) > 1 or _is_plural(parts[0]))
        self._say(noun, [*placed, *said])
        if not (noun.parts or self.loose):  # "the bill has a curved body"
            self._say(self.topic, (word for word in said if word.value and word.value[0] == "shape"))

        after, governed = self.roles[stop], self.link in ("O", "Y", "F")
        opens = self.subject is None and self.link in ("", "F", "O", "I") and not (described and after in f"{_JOINS}W")
        if opens or (after in "I:" and not governed):
            self.subject, self.topic, self.loose = noun, noun, False
        elif governed and self.subject and self.subject.parts:
            self.topic = self.subject
        else:
            self.subject, self.topic, self.loose = self.subject or _NO_PART, noun, True
        self.last_noun, self.link = noun, self.link if self.link == "Y" else ""
        return stop

    def _end_of_list(self, first: int, described: bool, placed: bool) -> int:
        """Where a list of parts ends. In "a red crown and the belly is white", the last begins a clause of its own."""
        stop = first + 1
        while following := _NEXT_PART.match(self.roles, stop):
            if _LABEL.match(self.roles, following.end() - 1) and (described or self.subject or "&" not in following[0]):
                break
            is_pair = "T" in following[0] and self.roles.startswith("&P", following.end())  # "the wings and tail are"
            has_predicate = _PREDICATE.match(self.roles, following.end() + 2 * is_pair)
            if "T" in following[0] and (described or self.link or self.subject) and not (placed and not has_predicate):
                break
            if described and has_predicate:
                break
            stop = following.end()
        return _end(_NOUNS, self.roles, stop)

    def _placed(self, start: int, part: Word) -> list[Word]:
        """The pending values, if they are placed on the part whose phrase begins at `start`."""
        pending = self.pending
        if self.topic.parts and not self.loose:
            is_predicate = self.pending_link in ("I", "")
            if self.link not in ("O", "F") or (self.pending_link == "I" and not part.parts):
                pending = []
            elif is_predicate:  # "the crown is red and black on the wings"
                last_join = max((place for place, word in enumerate(pending) if word.role in _JOINS), default=None)
                self._say(self.topic, pending[:last_join])
                pending, self.pending = pending[last_join:], []
        elif self.link not in ("O", "F") and (self.roles[start - 1] != "T" or self.pending_link == "I"):
            pending = []
        if pending:
            self.pending = []
        self._settle()
        return [word for word in pending if word.value and word.value[0] != "length"]

    def _other_noun(self, role: str) -> None:
        if role == "S" or self.link not in ("O", "F"):  # "the wings of the bird" stay the topic
            self._settle()
            self.last_noun = _NO_PART
        if self.link not in ("O", "F", "Y") and (self.subject is None or role != "S"):
            self.subject = _NO_PART
        if self.subject:
            self.topic, self.loose = self.subject, False
        self.link = self.link if self.link == "Y" and role != "S" else "O" if self.link == "Y" else ""

    def _free_values(self, start: int, end: int, nouns_end: int) -> None:
        nouns = self.roles[end:nouns_end]
        before_unlisted = self.roles[end] == "U" or (self.roles[end - 1] == "U" and "V" in self.roles[start:end])
        if self.link == "Y" and self.roles[nouns_end] == "O":  # "contrasting with red on its breast"
            self.topic, self.link = _NO_PART, "W"
        if self.link == "Y" or (self.link == "O" and before_unlisted and not nouns and self.subject):
            return  # "against a blue backdrop", "on a brown stump"
        said = self.words[start:nouns_end]
        if "M" in nouns or "G" in nouns or (before_unlisted and self.roles[start - 1] != "I"):
            said = [word for word in said if not word.value or word.value[0] != "length"]  # "with small teeth"
        said = [word for word in said if word.text != "little"]  # "a little curved"
        if self.loose and self.link != "I" and any(word.value for word in said):
            markings = "M" in nouns or (bool(self.pending) and self.pending[-1].role == "M")
            if not markings and (before_unlisted or "G" in nouns or self.link in ("W", "H")):
                self.topic = _NO_PART  # "a long bill with black feathers"
        elif self.loose and self.link == "W" and nouns == "G":  # "with feathers of black"
            self.topic = _NO_PART
        if not self.pending:
            self.pending_link = self.link
        self.pending += said if any(word.value or word.role == "M" for word in said) else []

    def _settle(self) -> None:
        self._say(self.topic, self.pending)
        self.pending, self.pending_link = [], ""

    def _say(self, noun: _Noun, said: Iterable[Word]) -> None:
        values = {word.value for word in said if word.value}
        self.found.update((part, *value) for part in noun.parts for value in values)


def _is_plural(part: Word) -> bool:
    return part.text in ("feet", "tarsi") or (part.text.endswith("s") and part.text not in ("iris", "tarsus"))


def _end(pattern: re.Pattern[str], roles: str, start: int) -> int:
    match = pattern.match(roles, start)
    return match.end() if match else start
