"""An ISIC task from a user's tables: which values are missing, and which spellings are one value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from isicbench.data.catalogue import TaskSpec
from isicbench.data.csv_files import MAYBE_MISSING, MISSING, members, read_columns, texts_in
from isicbench.errors import InputError, unknown
from isicbench.support import console
from isicbench.tasks.folder import FolderTask, image_name
from isicbench.tasks.isic.labelled import Label, LabelledData, LabelledTask, Spellings, issue_text, read_labels
from isicbench.tasks.isic.language import Language, Question
from isicbench.tasks.isic.readers.phrases import spelling
from isicbench.tasks.isic.readers.table_language import TableLanguage
from isicbench.tasks.isic.readers.yes_no import YES_AND_NO, Attribute
from isicbench.tasks.isic.split import IsicSplit, Labels

_YES, _NO = {"yes", "true", "y", "t", "1"}, {"no", "false", "n", "f", "0"}
_NO_ANSWER = MAYBE_MISSING | {"none", "unknown", "missing", "not applicable"}  # beside a yes and a no
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_]{2})[-_](?=[^\W\d_])|(?<=\b[^\W\d_])[-_](?=[^\W\d_]{2})")
_IDLE_ENDING = re.compile(r"(?<=[^\W\d_])\.$")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_QUESTION_MARKS = ("?", "？", "؟")
_ASKS = re.compile(r"(?:how|what|which|who|whose|where|when|why) ", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"^(-?\d+)\.0$")


class TableTask(FolderTask[IsicSplit], LabelledTask):
    @classmethod
    def defaults(cls, spec: TaskSpec) -> dict[str, Any]:
        cider, human = (["cider"], ["human"]) if spec.options["captions"] else ([], [])
        controls = ["blind_template", "hedge", "describe_all", *human, "oracle"]
        return {
            "metrics": ["alignment", "coverage", "claims", *cider, "diversity"],
            "controls": controls,
            "ranking": "resolution",
        }

    @property
    def language(self) -> Language:
        return self._cached("language", lambda: TableLanguage(self.values, self.spec.options["words"]))

    def question(self, issue: str) -> Question:
        text, prompt = self._own_questions.get(issue) or self._neutral_question(issue), self.spec.prompt
        if not prompt:
            return Question(text)
        return Question(text, prompt if "{question}" in prompt else f"{{question}} {prompt}")

    def _neutral_question(self, issue: str) -> str:
        """An issue's name may be any part of speech, so it is quoted unless it is a question already."""
        if issue.endswith(_QUESTION_MARKS):
            return issue_text(issue)
        name = issue_text(self.issue_title(issue))
        if Attribute.of(issue, self.values[issue]):
            return f'Is this true: "{name}"?'
        return f"{name[0].upper()}{name[1:]}?" if _ASKS.match(name) else f'What is the value of "{name}"?'

    @property
    def _own_questions(self) -> Mapping[str, str]:
        return self._cached("questions", self._read_questions)

    def _read_questions(self) -> dict[str, str]:
        """Those of task.toml, where an issue may be spelt as in any table."""
        issues, path = {value_key(issue_text(issue)): issue for issue in self.values}, self.folder / "task.toml"
        found: dict[str, str] = {}
        for name, text in self.spec.questions.items():
            if not (issue := issues.get(value_key(issue_text(name)))):
                raise InputError(f"{path}: [questions]: {unknown('issue', name, map(issue_text, self.values))}")
            if issue in found:
                raise InputError(f"{path}: [questions] has {issue_text(issue)} in two spellings. Keep one.")
            found[issue] = text
        return found

    def value_title(self, issue: str, value: str) -> str:
        attribute = Attribute.of(issue, self.values[issue])
        return ("yes" if value == attribute.yes else "no") if attribute else value

    def training_captions(self, image: str, count: int) -> list[list[str]]:
        """Return the words of the human captions, or else of a sentence for each of the image's issues."""
        labels = next(labels[image] for labels in self.data.splits.values() if image in labels)
        captions = self.data.captions.get(image, ())[:count] or [
            self.describe({issue: labels[issue]}) for issue in labels
        ]
        return [[word.strip(".,;!?") for word in spelling(caption).split()] for caption in captions]

    def read(self) -> LabelledData:
        # Test comes first, so that no edit of train changes its spellings.
        tables = {split: self.table(split) for split in reversed(list(self.spec.splits))}
        splits = read_tables(tables, self.spec.options["words"])
        return LabelledData(splits, captions=self._read_captions([image for one in splits.values() for image in one]))

    def _prepare(self, origin: Path | None, images: bool) -> None:
        super()._prepare(origin, images)
        self._read_questions()
        if isinstance(self.language, TableLanguage):  # a subclass may have its own
            if self.language.attributes:
                console.note(f"Read as yes/no issues: {', '.join(self.language.attributes)}.")
            for warning in self.language.warnings():
                console.warn(warning)

    def _read_captions(self, images: Sequence[str]) -> Mapping[str, Sequence[str]]:
        captions: dict[str, dict[str, None]] = {image: {} for image in images}
        paths, unlabelled = [self.file(name) for name in self.spec.options["captions"]], []
        for path in paths:
            for line, (cell, caption) in read_columns(path, (("image",), ("caption", "text"))):
                if (image := image_name(cell, f"{path}:{line}")) not in captions:
                    unlabelled.append(image)
                else:
                    captions[image] |= dict.fromkeys(texts_in(caption, f"{path}:{line}"))
        if unlabelled:
            count = console.counted(len(unlabelled), "caption")
            console.note(f"Left out {count} of images that no split has, such as {unlabelled[0]}.")
        if paths and (lacking := [image for image in images if not captions[image]]):
            raise InputError(
                f"{paths[0]}: no caption for {console.counted(len(lacking), 'image')}, such as {lacking[0]}. "
                "Give each one, or remove `captions` from task.toml."
            )
        return {image: list(own) for image, own in captions.items() if own}


def read_tables(tables: Mapping[str, Path], declared: Collection[str]) -> dict[str, Labels]:
    """Each split's labels, in the earliest table's spellings. What is `declared` is a value, whatever it looks like."""
    issues, kept = _Issues(), set(map(value_key, declared))
    rows = {split: _rows(path, issues) for split, path in tables.items()}
    firsts: dict[str, dict[str, Label]] = defaultdict(dict)
    for label in (label for own in rows.values() for label in own):
        if (key := value_key(label.value)) in kept or spelling(label.value) not in MISSING:
            firsts[label.issue].setdefault(key, label)
    values = {issue: _values(issue, own, kept) for issue, own in firsts.items()}
    yes_no = {issue for issue, own in values.items() if Attribute.of(issue, list(own.values()))}

    splits: dict[str, Labels] = {}
    for split, own in rows.items():
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for image, issue, cell, place in own:
            if value := values.get(issue, {}).get(value_key(cell)):
                found[image][issue].add(value)
                if issue in yes_no and len(found[image][issue]) > 1:
                    raise InputError(f"{place}: the labels of {image} say both yes and no for {issue}. Keep one row.")
        if not found:
            raise InputError(f"{tables[split]} has no rows with a value. Add some below the header.")
        splits[split] = {image: {issue: sorted(one[issue]) for issue in sorted(one)} for image, one in found.items()}
    return splits


class _Issues(Spellings):
    def first(self, text: str) -> str:
        return self.setdefault(value_key(text), super().first(text))


def _rows(path: Path, issues: Spellings) -> list[Label]:
    labels = read_labels(path, issues, blank_values=True)
    return [label._replace(value=value) for label in labels for value in members(label.value, label.place)]


@lru_cache(1 << 16)
def value_key(text: str) -> str:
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
