"""The labels in a user's tables: which values are missing, and which spellings are one value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path

from isicbench.data.cells import MAYBE_MISSING, MISSING, members
from isicbench.errors import InputError
from isicbench.tasks.isic.labelled import Label, Spellings, read_labels
from isicbench.tasks.isic.readers.phrases import spelling
from isicbench.tasks.isic.readers.yes_no import YES_AND_NO, Attribute
from isicbench.tasks.isic.split import Labels

_YES, _NO = {"yes", "true", "y", "t", "1"}, {"no", "false", "n", "f", "0"}
_NO_ANSWER = MAYBE_MISSING | {"none", "unknown", "missing", "not applicable"}  # beside a yes and a no
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_]{2})[-_](?=[^\W\d_])|(?<=\b[^\W\d_])[-_](?=[^\W\d_]{2})")
_IDLE_ENDING = re.compile(r"(?<=[^\W\d_])\.$")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_WHOLE_NUMBER = re.compile(r"^(-?\d+)\.0$")


def read_tables(tables: Mapping[str, Path], declared: Collection[str]) -> dict[str, Labels]:
    """Each split's labels, in the earliest table's spellings. What is `declared` is a value, whatever it looks like."""
    issues, kept = _Issues(), set(map(_key, declared))
    rows = {split: _rows(path, issues) for split, path in tables.items()}
    firsts: dict[str, dict[str, Label]] = defaultdict(dict)
    for label in (label for own in rows.values() for label in own):
        if (key := _key(label.value)) in kept or spelling(label.value) not in MISSING:
            firsts[label.issue].setdefault(key, label)
    values = {issue: _values(issue, own, kept) for issue, own in firsts.items()}
    yes_no = {issue for issue, own in values.items() if Attribute.of(issue, list(own.values()))}

    splits: dict[str, Labels] = {}
    for split, own in rows.items():
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for image, issue, cell, place in own:
            if value := values.get(issue, {}).get(_key(cell)):
                found[image][issue].add(value)
                if issue in yes_no and len(found[image][issue]) > 1:
                    raise InputError(f"{place}: the labels of {image} say both yes and no for {issue}. Keep one row.")
        if not found:
            raise InputError(f"{tables[split]} has no rows with a value. Add some below the header.")
        splits[split] = {image: {issue: sorted(one[issue]) for issue in sorted(one)} for image, one in found.items()}
    return splits


class _Issues(Spellings):
    def first(self, text: str) -> str:
        return self.setdefault(_key(text), super().first(text))


def _rows(path: Path, issues: Spellings) -> list[Label]:
    labels = read_labels(path, issues, blank_values=True)
    return [label._replace(value=value) for label in labels for value in members(label.value, label.place)]


@lru_cache(1 << 16)
def _key(text: str) -> str:
    """What a text's spellings share. No caption could tell `light_blue` from `Light blue.`, or 2.0 from 2."""
    words = _BETWEEN_WORDS.sub(" ", spelling(text).translate(_FULL_WIDTH))
    return _WHOLE_NUMBER.sub(r"\1", _IDLE_ENDING.sub("", words))


def _values(issue: str, firsts: Mapping[str, Label], declared: Collection[str]) -> dict[str, str]:
    """The value that each of an issue's keys stands for. One that marks a missing value is left out."""
    spelt = {key: " ".join(unicodedata.normalize("NFC", label.value).split()) for key, label in firsts.items()}
    answers = {key: value for key, value in spelt.items() if key in declared or key not in _NO_ANSWER}
    if merged := _as_yes_and_no(issue, answers):
        return merged
    has_both = not ({"yes", "true"}.isdisjoint(answers) or {"no", "false"}.isdisjoint(answers))
    if has_both and (others := [key for key in answers if key not in {*_YES, *_NO}]):
        if strays := [key for key in others if key not in declared]:
            raise _doubt(firsts[strays[0]], "which is otherwise answered by yes or no")
        return spelt
    has_signs = "+" in spelt
    if marks := [key for key in spelt if key in MAYBE_MISSING and key not in declared and not has_signs]:
        raise _doubt(firsts[marks[0]], "and may mean that the value is missing")
    return spelt


def _as_yes_and_no(issue: str, spelt: Mapping[str, str]) -> dict[str, str] | None:
    """One spelling for every yes and one for every no. None unless the issue has both, and nothing else."""
    noes = _NO | {"-1"} if "1" in spelt and "0" not in spelt else _NO
    yeses, nos = ([value for key, value in spelt.items() if key in side] for side in (_YES, noes))
    if not (yeses and nos) or len(yeses) + len(nos) < len(spelt):
        return None
    if spelt.keys() <= {"1", "0", "-1"} and not Attribute.of(issue, ["1", "0"]):  # a count
        return None
    yes, no = _pair(next(iter(spelt.values())), yeses[0], nos[0])
    return {key: yes if key in _YES else no for key in spelt}


def _pair(first: str, yes: str, no: str) -> tuple[str, str]:
    """A yes and a no that the caption reader knows as a pair: as near to these as the `first` of them allows."""
    known = {spelling(yes): yes, spelling(no): no}
    pairs = [pair for pair in YES_AND_NO if spelling(first) in pair] or YES_AND_NO[:1]
    yes, no = max(pairs, key=lambda pair: len(known.keys() & pair))
    return known.get(yes, yes), known.get(no, no)


def _doubt(label: Label, why: str) -> InputError:
    return InputError(
        f"{label.place}: {label.value} is given for {label.issue}, {why}. Correct it, or leave the cell empty. "
        f'If it is a value, put "{label.value}" = [] under [words] in task.toml.'
    )
